"""However a sweep is launched it gives the same bits, and bad input is refused once."""

import os
import pty
import time
from pathlib import Path

import pytest
from runs import DAWDLING, MIXED, Results, rank_pids


@pytest.fixture(scope="module")
def whole(module_learnsweep):
    module_learnsweep("run", module_learnsweep.write("mixed.yaml", MIXED), "--threads", 1)
    return Results(module_learnsweep.folder / "mixed.h5")


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (None, "--threads 2"),
        (None, "--threads 3 --memory 40K"),
        (1, ""),
        (2, "--writers ranks --threads 2"),
        (2, "--writers master --checkpoint-every 1ms"),
        (5, "--writers ranks"),
        (5, "--writers master --threads 2"),
        pytest.param(64, "--writers ranks", marks=pytest.mark.slow),
    ],
)
def test_the_bits_do_not_depend_on_the_launch(learnsweep, whole, ranks, options):
    result = learnsweep("run", learnsweep.write("mixed.yaml", MIXED), *options.split(), ranks=ranks)
    Results(learnsweep.folder / "mixed.h5").assert_equals(whole)
    assert result.stdout == ""
    assert result.stderr.count("672 of 672 trajectories done") == 1
    assert sorted(path.name for path in learnsweep.folder.iterdir()) == ["mixed.h5", "mixed.yaml"]


@pytest.mark.parametrize("engine", ["full", "reduced"])
def test_a_point_alone_equals_the_point_in_a_grid(learnsweep, whole, engine):
    keys = ["learner=adatron", f"engine={engine}", "N=500", "noise=0.3", "eta=1", "replicas=3"]
    learnsweep("run", learnsweep.write("mixed.yaml", MIXED), *(f"--set={key}" for key in keys))
    alone = Results(learnsweep.folder / "mixed.h5")
    assert len(alone.finished()) == 3
    alone.assert_agrees_with(whole)


def test_histories_larger_than_a_message_reach_the_master(learnsweep):
    sweep = learnsweep.write(
        "wide.yaml",
        "replicas: 3\nalpha: {from: 0, to: 0.002, points: 30}\nrecord: [weights]\n"
        "sweep: {task: perceptron, learner: hebb, N: 1e5}",
    )
    learnsweep("run", sweep, "-o", "one.h5")
    learnsweep("run", sweep, "--writers", "master", ranks=3)
    Results(learnsweep.folder / "wide.h5").assert_equals(Results(learnsweep.folder / "one.h5"))


def test_a_complete_file_is_left_as_it_is_unless_overwritten(learnsweep):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    assert learnsweep("run", sweep, "--quiet", "--set", "engine=full").stderr == ""
    before = (learnsweep.folder / "mixed.h5").read_bytes()
    assert "nothing to compute" in learnsweep("run", sweep, "--set", "engine=full", ranks=2).stderr
    assert (learnsweep.folder / "mixed.h5").read_bytes() == before
    learnsweep("run", sweep, "--overwrite", "--set", "replicas=1")
    assert learnsweep.status("mixed.h5")["total"] == 32


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_bad_sweep_is_refused_once_and_nothing_is_written(learnsweep, ranks):
    learnsweep.write("bad.yaml", MIXED.replace("noise:", "nosie:"))
    errors = learnsweep("run", "bad.yaml", ranks=ranks, expect=2).stderr
    assert errors.count("bad.yaml:10") == 1
    assert "nosie" in errors
    assert "noise" in errors
    assert [path.name for path in learnsweep.folder.iterdir()] == ["bad.yaml"]


@pytest.mark.parametrize(
    ("option", "ranks"),
    [
        ("--threads=0", 2),
        ("--threads=2.5", None),
        ("--time-limit=soon", None),
        ("--memory=-1G", None),
        ("--checkpoint-every=0", None),
        ("--writers=all", None),
    ],
)
def test_a_bad_option_is_refused_once(learnsweep, option, ranks):
    sweep = learnsweep.write("mixed.yaml", MIXED)
    errors = learnsweep("run", sweep, "--overwrite", option, ranks=ranks, expect=2).stderr
    assert errors.count(option.partition("=")[0] + ": cannot use") == 1
    assert list(learnsweep.folder.iterdir()) == [sweep]
    assert sweep.read_text() == MIXED


def test_every_rank_has_the_exit_code(learnsweep):
    learnsweep.write("mixed.yaml", MIXED)
    program, learnsweep.path = learnsweep.path, "sh"
    command = '"$0" run mixed.yaml --memory 1B; echo $?'
    assert learnsweep("-c", command, program, ranks=3).stdout.split() == ["3"] * 3


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_terminal_gets_a_bar(learnsweep, ranks):
    ours, theirs = pty.openpty()
    sweep = learnsweep.write("mixed.yaml", MIXED)
    learnsweep("run", sweep, ranks=ranks, stderr=theirs, env={"TERM": "xterm"})
    screen = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "\r\x1b[K[" in screen
    assert "of 672 trajectories" in screen


@pytest.mark.slow
def test_waiting_ranks_do_not_spin_and_a_log_gets_plain_lines(faulty):
    sweep = faulty.write("slow.yaml", DAWDLING.replace("replicas: 2", "replicas: 1"))
    process = faulty.start("run", sweep, ranks=3)
    assert "starting" in process.stderr.readline()

    def cpu_seconds():
        stats = (Path(f"/proc/{pid}/stat").read_text() for pid in rank_pids(process).values())
        ticks = (stat.rpartition(")")[2].split()[11:13] for stat in stats)
        return [sum(map(int, pair)) / os.sysconf("SC_CLK_TCK") for pair in ticks]

    start, before = time.monotonic(), cpu_seconds()
    line = process.stderr.readline()
    shares = [
        (b - a) / (time.monotonic() - start) for a, b in zip(before, cpu_seconds(), strict=True)
    ]
    assert "0 of 1 trajectories" in line
    assert "left" in line
    assert "\x1b" not in line
    assert len(shares) == 3
    assert max(shares) < 0.05
