"""Which MPI library the program loads, and what it says without one. See also test_wheel.py."""

import re

import pytest
from installing import call
from runs import MIXED, Results

HYDRA = {"PMI_RANK": "0", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"}


@pytest.fixture
def sweep(learnsweep):
    return learnsweep.write("sweep.yaml", MIXED)


def stand_in(folder, name, source, *options):
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", folder / name, *options]
    call(*command, input=source)
    return str(folder / name)


@pytest.fixture(autouse=True)
def _skip_with_parallel_hdf5(program_path):
    for library in re.findall(r"libhdf5\S* => (\S+)", call("ldd", program_path)):
        if "libmpi" in call("ldd", library):
            pytest.skip("a parallel HDF5 brings its own MPI")


def test_the_program_links_no_mpi(program_path):
    assert "libmpi" not in call("ldd", program_path)


@pytest.mark.parametrize("ranks", [None, 1])
def test_one_process_needs_no_library(learnsweep, sweep, ranks):
    learnsweep("run", sweep, ranks=ranks, env={"LEARNSWEEP_MPI": "/nowhere/libmpi.so"})
    assert learnsweep.status("sweep.h5")["pending"] == 0


def test_the_library_may_be_named(learnsweep, sweep):
    named = learnsweep("run", sweep, ranks=2, env={"LEARNSWEEP_MPI": "libmpi.so.40"})
    assert "on 2 ranks" in named.stderr
    learnsweep("run", sweep, "-o", "alone.h5")
    Results(learnsweep.folder / "sweep.h5").assert_equals(Results(learnsweep.folder / "alone.h5"))


@pytest.mark.parametrize(
    ("named", "cause"),
    [("/nowhere/libmpi.so", "cannot be loaded: /nowhere"), ("libm.so.6", "another library")],
)
def test_a_wrong_library_ends_the_run_with_one_message(learnsweep, sweep, named, cause):
    result = learnsweep("run", sweep, ranks=3, env={"LEARNSWEEP_MPI": named}, expect=2)
    assert result.stderr.count("needs the library of Open MPI") == 1
    assert cause in result.stderr
    assert "module load" in result.stderr
    assert not (learnsweep.folder / "sweep.h5").exists()


def test_a_rank_speaks_if_it_alone_lacks_the_library(learnsweep, sweep):
    breaking = '[ "$OMPI_COMM_WORLD_RANK" = 1 ] && export LEARNSWEEP_MPI=/nowhere; exec "$@"'
    script = learnsweep.write(
        "start", f"#!/bin/sh\nset -- '{learnsweep.path}' \"$@\"\n{breaking}\n"
    )
    script.chmod(0o755)
    learnsweep.path = script
    assert "/nowhere" in learnsweep("run", sweep, ranks=2, expect=2).stderr
    assert not (learnsweep.folder / "sweep.h5").exists()


def test_open_mpi_does_not_serve_mpichs_launcher(learnsweep, sweep):
    result = learnsweep("run", sweep, env=HYDRA | {"LEARNSWEEP_MPI": "libmpi.so.40"}, expect=2)
    assert "needs the library of MPICH" in result.stderr


def test_a_library_that_is_too_old_is_named(learnsweep, sweep):
    stand_in(learnsweep.folder, "libmpi.so.12", "int MPIR_Dup_fn; void PMPI_Init(void) {}")
    result = learnsweep("run", sweep, env=HYDRA | {"LD_LIBRARY_PATH": learnsweep.folder}, expect=2)
    assert "libmpi.so.12 lacks MPI_Init_thread" in result.stderr


def test_a_broken_library_is_not_passed_over(learnsweep, sweep):
    folder = learnsweep.folder
    needed = stand_in(folder, "libnetwork.so", "int network;")
    stand_in(folder, "libmpi.so.12", "extern int network; int *p = &network;", "-xnone", needed)
    (folder / "libnetwork.so").unlink()
    result = learnsweep("run", sweep, env=HYDRA | {"LD_LIBRARY_PATH": folder}, expect=2)
    assert re.search("libmpi.so.12 cannot be loaded: .*libnetwork.so", result.stderr)
