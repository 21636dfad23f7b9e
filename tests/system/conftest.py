"""Fixtures that run the real program, plainly or under the real mpirun.

LEARNSWEEP_PROGRAM names the program under test; the default is build/learnsweep.
"""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# So that two runs give the same estimates, and deal out the same blocks.
NOMINAL_RATES = {"LEARNSWEEP_NOMINAL_RATES": "1"}
os.environ.update(NOMINAL_RATES)

# Open MPI 5 will not start if told to use only `lo`. On one node it sends nothing elsewhere.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    # For the sanitizers: Open MPI would patch the functions that they intercept, and it leaks.
    "OMPI_MCA_memory": "^patcher",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_mca_base_env_list": "LSAN_OPTIONS=detect_leaks=0",
}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: belongs to the slow tier")


def session_members(session):
    """The live processes of a session. mpirun gives each rank a process group of its own."""
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            fields = stat.read_text().rpartition(")")[2].split()
            if int(fields[3]) == session and fields[0] != "Z":
                members.append(int(stat.parent.name))
    return members


class Program:
    """Runs learnsweep in a test's own folder. `ranks=None` means no launcher."""

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder
        settings = ("SLURM_", "LEARNSWEEP_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
        self.environment = inherited | MPI_ENVIRONMENT | NOMINAL_RATES
        self._started = []

    def level(self, **options):
        """The level of instructions that it uses."""
        return self("--version", **options).stdout.partition("instruction set: ")[2].strip()

    def command(self, *arguments, ranks=None):
        launcher = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks)]
        return [*(launcher if ranks else []), str(self.path), *map(str, arguments)]

    def start(self, *arguments, ranks=None, env=None, **options):
        """Returns the Popen at once. Whatever still runs when the test ends is killed."""
        defaults = {
            "cwd": self.folder,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        process = subprocess.Popen(
            self.command(*arguments, ranks=ranks),
            env=self.environment | (env or {}),
            start_new_session=True,
            **(defaults | options),
        )
        self._started.append(process)
        return process

    def __call__(self, *arguments, expect=0, timeout=300, **options):
        """Runs to the end and checks the exit code, unless `expect` is None."""
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=timeout)
        self._started.remove(process)
        assert expect in (None, process.returncode), f"exit {process.returncode}\n{err}"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def status(self, results):
        return json.loads(self("status", results, "--json").stdout)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        return path

    def kill(self, process):
        """SIGKILL for a started process and all its ranks. Returns once they are gone."""
        while members := session_members(process.pid):
            for pid in members:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.005)
        process.wait()

    @staticmethod
    def wait_until(condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return value

    def close(self):
        for process in self._started:
            self.kill(process)
            for pipe in (process.stdout, process.stderr):
                if pipe:
                    pipe.close()


@pytest.fixture(scope="session")
def program_path():
    path = Path(os.environ.get("LEARNSWEEP_PROGRAM", ROOT / "build" / "learnsweep")).resolve()
    if not path.is_file():
        pytest.exit(f"{path} does not exist: build it, or set LEARNSWEEP_PROGRAM", returncode=2)
    return path


@pytest.fixture(scope="session")
def prefix(program_path, tmp_path_factory):
    """The build under test, installed and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    install = ["cmake", "--install", program_path.parent, "--prefix", folder / "first"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "my prefix")


@pytest.fixture
def learnsweep(program_path, tmp_path):
    """learnsweep("run", sweep, ranks=2, expect=75), working in tmp_path."""
    with contextlib.closing(Program(program_path, tmp_path)) as program:
        yield program


@pytest.fixture(scope="module")
def module_learnsweep(program_path, tmp_path_factory):
    """The same, for results that a module's tests share."""
    with contextlib.closing(Program(program_path, tmp_path_factory.mktemp("shared"))) as program:
        yield program


@pytest.fixture
def faulty(program_path, tmp_path):
    """The program of faulty_program.cpp, with its faults armed."""
    (tmp_path / "armed").touch()
    path = program_path.with_name("faulty_learnsweep")
    with contextlib.closing(Program(path, tmp_path)) as program:
        yield program
