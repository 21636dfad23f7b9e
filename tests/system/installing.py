"""Installs copies of the project, and compiles programs against them."""

import re
import subprocess
import sys


def call(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def cached(build, name):
    """A variable of a CMake build."""
    return re.search(rf"^{name}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)[1]


def build_against(prefix, source, folder, original, *targets):
    """Builds the CMake project `source` with the compilers of the build `original`."""
    names = ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_GENERATOR")
    same = [f"-D{name}={cached(original, name)}" for name in names]
    call("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *same)
    assert cached(folder, "learnsweep_DIR").startswith(str(prefix))
    call("cmake", "--build", folder, "--parallel", "2", "--target", *(targets or ["all"]))


def make_environment(folder, *requirements):
    """A virtual environment with these packages. Returns its folder of commands."""
    call(sys.executable, "-m", "venv", folder)
    call(folder / "bin/pip", "install", "--quiet", *requirements)
    return folder / "bin"
