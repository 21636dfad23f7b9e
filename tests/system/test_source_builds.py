"""The ways to build from source that docs/installing.md gives, each used away from the checkout."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import MPI_ENVIRONMENT, ROOT
from installing import call, make_environment

PROJECT_FILES = (ROOT / "pyproject.toml", ROOT / "tools/python/pyproject.toml")
CONDA = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
JOBS = {"CMAKE_BUILD_PARALLEL_LEVEL": "2"}


def run_demo(commands, folder, launcher=(), **settings):
    """A newcomer's first steps, with only the `commands` and the system's own on PATH."""
    environment = {"PATH": f"{commands}:{os.defpath}", "HOME": str(folder)} | settings
    options = {"cwd": folder, "env": environment | MPI_ENVIRONMENT}
    (folder / "demo.yaml").write_text(call("learnsweep", "example", "demo", **options))
    ended = subprocess.run(
        [*launcher, "learnsweep", "run", "demo.yaml", "--overwrite"],
        capture_output=True,
        text=True,
        check=False,
        **options,
    )
    assert ended.returncode == 0, ended.stderr
    assert not launcher or "on 2 ranks" in ended.stderr
    status = json.loads(call("learnsweep", "status", "demo.h5", "--json", **options))
    assert status["done"] > 0 == status["pending"] == status["failed"]
    return options


def test_both_distributions_have_the_same_requirements():
    pattern = re.compile(r"^requires-python = .*?^]", re.MULTILINE | re.DOTALL)
    whole, alone = (pattern.search(path.read_text())[0] for path in PROJECT_FILES)
    assert "xarray" in whole
    assert whole == alone


@pytest.mark.slow
def test_pip_builds_everything_from_a_git_url(tmp_path, monkeypatch):
    monkeypatch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", "2")
    commands = make_environment(tmp_path / "venv", f"git+file://{ROOT}")
    options = run_demo(commands, tmp_path, ["mpirun", "--oversubscribe", "-n", "2"])
    call("python", "-c", "import learnsweep; learnsweep.run('demo.yaml', 'again.h5')", **options)
    call("learnsweep-report", "again.h5", **options)


@pytest.mark.slow
@pytest.mark.skipif(not CONDA, reason="needs micromamba, mamba or conda")
def test_the_conda_environment_builds_and_runs(tmp_path):
    prefix = tmp_path / "conda"
    call(CONDA, "env", "create", "--yes", "--prefix", prefix, "--file", ROOT / "environment.yml")
    shutil.copytree(ROOT / "tools/python", tmp_path / "python")
    script = f"""
        export CMAKE_PREFIX_PATH=$CONDA_PREFIX
        cmake -S '{ROOT}' -B build -DLEARNSWEEP_TESTS=OFF
        cmake --build build
        cmake --install build --prefix "$CONDA_PREFIX"
        pip install ./python
    """
    call(CONDA, "run", "--prefix", prefix, "sh", "-ec", script, cwd=tmp_path, env=os.environ | JOBS)
    options = run_demo(prefix / "bin", tmp_path, ["mpirun", "--oversubscribe", "-n", "2"])
    call("learnsweep-report", "demo.h5", **options)


@pytest.mark.slow
def test_a_build_serves_an_mpi_with_another_interface(tmp_path):
    """MPICH's second library has the interface of MPI 5.0, which the program does not know."""
    mpi = make_environment(tmp_path / "mpich", "mpich>=5")
    given = [
        f"-DMPI_C_COMPILER={mpi / 'mpicc_abi'}",
        "-DLEARNSWEEP_ARCH=",
        "-DLEARNSWEEP_TESTS=OFF",
    ]
    call("cmake", "-S", ROOT, "-B", tmp_path / "build", *given)
    call("cmake", "--build", tmp_path / "build", env=os.environ | JOBS)
    assert b"libmpi_abi.so" in (tmp_path / "build/learnsweep").read_bytes()
    run_demo(tmp_path / "build", tmp_path, [mpi / "mpiexec", "-n", "2"])
