"""The choice between the two programs of the default x86-64 build, and LEARNSWEEP_ISA."""

import contextlib
import shutil

import pytest
from conftest import Program
from processors import WIDE, has_avx512

FRONT = "x86-64-v3"
SWEEP = """
replicas: 9
alpha: [0, 2]
sweep: {task: perceptron, learner: [adatron, bayes], engine: full, N: [20, 50]}
"""


@pytest.fixture
def wide(program_path):
    path = program_path.with_name(f"{program_path.name}-{WIDE}")
    if not path.exists():
        pytest.skip("this build is one program")
    return path


def test_the_widest_level_is_used_unless_it_is_held_lower(learnsweep, wide):
    widest = WIDE if has_avx512() else FRONT
    assert learnsweep.level() == widest
    for level, expected in (("", widest), (widest, widest), (FRONT, FRONT)):
        assert learnsweep.level(env={"LEARNSWEEP_ISA": level}) == expected
    assert "Usage: learnsweep [" in learnsweep("--help").stdout


def test_the_log_of_runs_names_the_level(learnsweep):
    learnsweep("run", learnsweep.write("a.yaml", SWEEP))
    assert learnsweep.status("a.h5")["runs"][0]["instruction_set"] == learnsweep.level()


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_name_that_is_no_level_is_refused(learnsweep, ranks):
    sweep = learnsweep.write("a.yaml", SWEEP)
    error = learnsweep("run", sweep, env={"LEARNSWEEP_ISA": "avx2"}, ranks=ranks, expect=2).stderr
    assert "LEARNSWEEP_ISA=avx2 names no level" in error
    assert not (learnsweep.folder / "a.h5").exists()


def test_a_level_that_the_build_lacks_is_refused(learnsweep, wide):
    error = learnsweep("--version", env={"LEARNSWEEP_ISA": "x86-64-v2"}, expect=2).stderr
    assert f"not available: this program was built for {FRONT}" in error


@pytest.mark.parametrize("neighbour", [None, "#!/bin/sh\necho another build\n"])
def test_the_front_program_works_without_its_own_wide_one(program_path, wide, tmp_path, neighbour):
    front = shutil.copy(program_path, tmp_path / program_path.name)
    if neighbour:
        (tmp_path / wide.name).write_text(neighbour)
        (tmp_path / wide.name).chmod(0o755)
    with contextlib.closing(Program(front, tmp_path)) as alone:
        assert alone.level() == FRONT
        error = alone("--version", env={"LEARNSWEEP_ISA": WIDE}, expect=2).stderr
    assert ("is from another build" if has_avx512() else "lacks AVX-512") in error


@pytest.mark.skipif(has_avx512(), reason="needs a processor without AVX-512")
def test_the_wide_program_says_what_the_processor_lacks(wide, tmp_path):
    with contextlib.closing(Program(wide, tmp_path)) as program:
        assert "AVX-512F instructions" in program("--version", expect=1).stderr


def test_ranks_at_different_levels_work_together(learnsweep, wide):
    """They differ only where the processor has AVX-512."""
    sweep = learnsweep.write("a.yaml", SWEEP)
    learnsweep("run", sweep, "-o", "held.h5", env={"LEARNSWEEP_ISA": FRONT})
    run = ["run", sweep, "-o", "mixed.h5"]
    held = ["-n", 2, "env", f"LEARNSWEEP_ISA={FRONT}", learnsweep.path, *run]
    learnsweep(*run, ":", *held, ranks=2)
    assert learnsweep("summary", "mixed.h5").stdout == learnsweep("summary", "held.h5").stdout
