# The program's too: CMake and both pyproject.toml files read this line.
__version__ = "0.2.0"
