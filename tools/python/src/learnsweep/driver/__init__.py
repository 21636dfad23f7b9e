"""The program's commands as functions. Each starts the program as a subprocess."""
