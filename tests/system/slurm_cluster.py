"""A real two-node SLURM, which tests/slurm/cluster starts and stops."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from conftest import ROOT
from runs import Results

SETTINGS = {
    "LEARNSWEEP_SITE": str(ROOT / "jobs/slurm/site.sh"),
    # The nodes share a host, but no memory that Open MPI knows of.
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}


class Cluster(NamedTuple):
    folder: Path
    entrance: list  # the words that run a command in its network


def running_cluster():
    """The body of a fixture."""
    if os.geteuid() != 0 or not shutil.which("slurmctld", path=f"{os.defpath}:/usr/sbin"):
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client and munge")
    if subprocess.run(["unshare", "--net", "--pid", "--fork", "true"], check=False).returncode != 0:
        pytest.skip("needs the right to create namespaces")
    # Not under pytest's folder, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        command = [ROOT / "tests" / "slurm" / "cluster", folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemon:
            assert daemon.stdout.readline() == b"ready\n"
            network = f"--net=/proc/{daemon.pid}/ns/net"
            entrance = ["nsenter", network, "env", f"SLURM_CONF={folder}/slurm.conf"]
            yield Cluster(Path(folder), entrance)


class LoginNode:
    def __init__(self, cluster, program):
        self.cluster = cluster
        self.program = program
        self.folder = program.folder

    def __call__(self, *words, expect=0):
        result = subprocess.run(
            [*self.cluster.entrance, *map(str, words)],
            cwd=self.folder,
            env=self.program.environment | SETTINGS,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert expect in (None, result.returncode), result.stdout + result.stderr
        return result

    def submit(self, *arguments):
        return self(self.program.path, "submit", *arguments).stdout.strip()

    def line(self, *arguments):
        """A call of the program, for a shell."""
        return shlex.join(map(str, [self.program.path, *arguments]))

    def interactively(self, start, *lines):
        """Runs the lines in the shell, with a terminal, that `start` opens."""
        # Of a step's tasks, only the first has the terminal. The others' shells end at once.
        text = "\n".join(["#!/bin/bash", "[[ -t 0 ]] || exit 0", *lines, "exit"])
        shell = self.program.write("shell", text)
        shell.chmod(0o755)
        print(
            self("script", "-qec", f"SHELL={shlex.quote(str(shell))}; {start}", "/dev/null").stdout
        )

    def state(self, job):
        return self("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").stdout.strip()

    def log(self, job):
        return "".join(path.read_text() for path in self.folder.glob(f"*-{job}.log"))

    def finish(self, job):
        ends = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")
        self.program.wait_until(lambda: self.state(job) in ends, timeout=400)
        print(self.log(job))
        return self.state(job)

    def assert_whole(self, sweep):
        self.program("run", sweep, "-o", "whole.h5")
        Results(sweep.with_suffix(".h5")).assert_equals(Results(self.folder / "whole.h5"))
