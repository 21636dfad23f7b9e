"""Lets the package find the program under test, as it would a user's."""

import os

import pytest
from system.conftest import Program


@pytest.fixture
def shell(program_path, tmp_path, monkeypatch):
    """Makes an empty folder the current one, and returns the command line that works in it."""
    program = Program(program_path, tmp_path)
    program.environment |= {
        "LEARNSWEEP": str(program_path),
        "LEARNSWEEP_LAUNCHER": "mpirun --oversubscribe --bind-to none",
        "XDG_CONFIG_HOME": str(tmp_path),
    }
    for name in os.environ.keys() - program.environment.keys():
        monkeypatch.delenv(name)
    for name, value in program.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield program
    program.close()
