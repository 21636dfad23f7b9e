"""`precision` doubles each point's replicas just as far as it needs, however the run is done."""

import json
import os
import shutil
import signal

import h5py
import numpy as np
import pytest
from conftest import ROOT
from runs import DONE, Results, mock_commands, rank_pids

SWEEP = """
seed: 3
replicas: 16
precision: 0.015
alpha: [0, 2, 5]
sweep:
  - {task: perceptron, learner: [hebb, perceptron], N: [10, 40, 150], engine: [full, reduced]}
  - {task: perceptron, learner: adatron, N: 20, precision: none}
  - {task: perceptron, learner: adatron, N: 30, precision: 0.1, alpha_max: 2}
  - {task: linear, learner: sgd, N: 20, eta: 0.5, max_replicas: 100}
"""

# Its error is out of reach, and each round is long enough to be stopped.
SLOW = """
replicas: 32
precision: 1e-6
max_replicas: 256
alpha: [0, 1, 10]
sweep: {task: perceptron, learner: [perceptron, adatron], N: 2e4}
"""


def column(path, name):
    with h5py.File(path, locking=False) as file:
        return file[name][:]


def relative_error(values):
    values = values[np.isfinite(values)]
    return values.std(ddof=1) / np.sqrt(values.size) / values.mean()


def needed(values, first, precision, most):
    """The replicas at which the doubling should end, for these values of the first `most`."""
    while first < most and not relative_error(values[:first]) <= precision:
        first = min(2 * first, most)
    return first


def assert_same_file(path, other):
    assert list(column(path, "replicas")) == list(column(other, "replicas"))
    Results(path).assert_equals(Results(other))


@pytest.fixture(scope="module")
def whole(module_learnsweep):
    result = module_learnsweep("run", module_learnsweep.write("whole.yaml", SWEEP))
    assert "the precision was not reached at 1 point" in result.stderr
    return module_learnsweep.folder / "whole.h5"


@pytest.fixture(scope="module")
def slow_whole(module_learnsweep):
    module_learnsweep("run", module_learnsweep.write("slow.yaml", SLOW))
    return module_learnsweep.folder / "slow.h5"


def test_replicas_double_until_the_error_is_reached(learnsweep, whole):
    plain = ["--set=precision=null", "--set=max_replicas=null", "--set=replicas=1024"]
    learnsweep("run", learnsweep.write("plain.yaml", SWEEP), *plain)
    many = Results(learnsweep.folder / "plain.h5")
    eg = many.values["eg"]
    expected = [needed(eg[point, :, 2], 16, 0.015, 1024) for point in range(12)]
    expected += [16, needed(eg[13, :, 1], 16, 0.1, 1024), 100]
    assert len(set(expected)) >= 5
    assert list(column(whole, "replicas")) == expected
    assert list(column(whole, "max_replicas")[11:]) == [1024, 16, 1024, 100]
    Results(whole).assert_agrees_with(many)
    assert (Results(whole).status == DONE).sum() == sum(expected)


def test_status_names_the_points_that_are_short(learnsweep, whole):
    status = learnsweep.status(whole)
    [short] = status["short"]
    assert (short["point"], short["state"], short["replicas"]) == (14, "at_limit", 100)
    assert short["error"] == pytest.approx(relative_error(column(whole, "eg")[14, :, 2]))
    assert status["complete"]
    assert [run["outcome"] for run in status["runs"]] == ["complete"]
    text = learnsweep("status", whole, "--verify").stdout
    assert "Short of their precision:\n  point 14: " in text
    assert "should be 0.015, after 100 of at most 100 replicas" in text


@pytest.mark.parametrize(("ranks", "writers"), [(2, "master"), (4, "ranks")])
def test_any_ranks_give_the_same_file(learnsweep, whole, ranks, writers):
    learnsweep("run", learnsweep.write("s.yaml", SWEEP), f"--writers={writers}", ranks=ranks)
    assert_same_file(learnsweep.folder / "s.h5", whole)
    assert {path.name for path in learnsweep.folder.iterdir()} == {"s.yaml", "s.h5"}


def test_a_stricter_precision_extends_and_the_same_computes_nothing(learnsweep, whole):
    loose = learnsweep.write("s.yaml", SWEEP.replace("0.015", "0.04"))
    learnsweep("run", loose)
    sweep = learnsweep.write("s.yaml", SWEEP)
    learnsweep("run", sweep)
    assert_same_file(learnsweep.folder / "s.h5", whole)
    inode = (learnsweep.folder / "s.h5").stat().st_ino
    assert "nothing to compute" in learnsweep("run", sweep, ranks=2).stderr
    assert (learnsweep.folder / "s.h5").stat().st_ino == inode
    learnsweep("run", sweep, "--set=precision=null")
    assert learnsweep.status("s.h5")["short"] == []


def test_requeued_jobs_carry_the_doubling_on(learnsweep, slow_whole):
    sweep = learnsweep.write("s.yaml", SLOW)
    mock_commands(learnsweep, scontrol='echo "$@" >> requeues')
    job = {"SLURM_JOB_ID": "42", "SLURM_JOB_END_TIME": "9" * 10}
    for allocation, ranks in enumerate((2, 3), start=1):
        process = learnsweep.start("run", sweep, "--requeue", ranks=ranks, env=job)
        while "doubling the replicas" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGUSR1)
        if process.wait(timeout=120) == 0:
            break
        assert process.returncode == 75
        assert (learnsweep.folder / "requeues").read_text() == "requeue 42\n" * allocation
        status = learnsweep.status("s.h5")
        assert not status["complete"]
        assert len(status["short"]) == 2
    assert (learnsweep.folder / "requeues").exists()
    learnsweep("rerun", "s.h5")
    assert_same_file(learnsweep.folder / "s.h5", slow_whole)


def test_kills_between_and_within_rounds_lose_nothing(learnsweep, slow_whole):
    sweep = learnsweep.write("s.yaml", SLOW)
    results = learnsweep.folder / "s.h5"
    draft = learnsweep.folder / "s.h5.draft"
    for replicas in (32, 64, 128):
        process = learnsweep.start("run", sweep, ranks=2)
        learnsweep.wait_until(results.exists)
        while column(results, "replicas")[0] <= replicas and not draft.exists():
            assert process.poll() is None
        learnsweep.kill(process)
        learnsweep("status", results, "--verify")
    learnsweep("run", sweep)
    assert_same_file(results, slow_whole)


@pytest.mark.slow
def test_a_silent_rank_ends_the_run_after_the_round(learnsweep):
    sweep = learnsweep.write("s.yaml", SLOW.replace("2e4", "5e5").replace("256", "64"))
    process = learnsweep.start("run", sweep, ranks=3)
    assert "to compute" in process.stderr.readline()
    learnsweep.wait_until(lambda: learnsweep.status("s.h5")["theory_pending"] == 0)
    os.kill(rank_pids(process)[2], signal.SIGSTOP)
    assert process.wait(timeout=200) == 75
    status = learnsweep.status("s.h5")
    assert (status["pending"], status["complete"]) == (0, False)
    assert {short["state"] for short in status["short"]} == {"doubling"}
    learnsweep("run", sweep)
    assert learnsweep.status("s.h5")["done"] == 2 * 64


def test_check_gives_the_least_and_the_greatest_cost(learnsweep):
    sweep = learnsweep.write("s.yaml", SLOW)

    def check(*overrides):
        return json.loads(learnsweep("check", sweep, "--json", *overrides).stdout)

    both = check()
    least = check("--set=precision=null")
    most = check("--set=precision=null", "--set=replicas=256")
    assert (both["trajectories"], both["max_trajectories"]) == (64, 512)
    assert (both["core_hours"], both["max_core_hours"]) == (least["core_hours"], most["core_hours"])
    assert both["max_file_bytes"] == pytest.approx(most["file_bytes"], rel=0.02)
    assert least["warnings"] == ["max_replicas has no effect without precision."]
    assert check("--set=max_replicas=null")["points"][0]["max_replicas"] == 64 * 32
    assert "by chance" in check("--set=replicas=2")["warnings"][0]
    assert "32 to 256" in learnsweep("check", sweep).stdout
    assert "max_replicas: 512 trajectories" in learnsweep("submit", sweep, "--dry-run").stderr


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("precision=0", "precision"),
        ("precision=2", "precision"),
        ("precision=[0.1, 0.2]", "precision"),
        ("max_replicas=8", "8 is fewer than the 32 replicas"),
        ("precison=0.1", "Did you mean precision?"),
    ],
)
def test_bad_wishes_are_refused(learnsweep, setting, cause):
    sweep = learnsweep.write("s.yaml", SLOW)
    assert cause in learnsweep("run", sweep, "--set", setting, expect=2).stderr
    assert list(learnsweep.folder.iterdir()) == [sweep]


def test_a_point_without_values_is_not_doubled(learnsweep):
    grid = "{task: linear, learner: sgd, N: 20, eta: 100}"
    sweep = learnsweep.write("s.yaml", f"replicas: 4\nprecision: 0.1\nalpha: [5]\nsweep: {grid}")
    assert "none of its 4 replicas has a value of eg" in learnsweep("run", sweep).stderr
    assert [short["state"] for short in learnsweep.status("s.h5")["short"]] == ["no_values"]


def test_doubling_keeps_what_users_added_and_all_attributes(learnsweep):
    sweep = learnsweep.write("s.yaml", SWEEP + "measure: {length: sqrt(q)}\n")
    learnsweep("run", sweep, "--set=precision=null")

    def attributes():
        with h5py.File(learnsweep.folder / "s.h5") as file:
            return {
                (name, key, str(value))
                for name, item in file.items()
                for key, value in item.attrs.items()
                if not key.endswith("_LIST")
            }

    with h5py.File(learnsweep.folder / "s.h5", "r+") as file:
        file["notes"] = [1, 2, 3]
        file["eg"].attrs["units"] = "per example"
    before = attributes()
    assert "doubling" in learnsweep("run", sweep).stderr
    assert {name for name, *_ in before - attributes()} <= {"state_word"}
    assert list(column(learnsweep.folder / "s.h5", "notes")) == [1, 2, 3]


def test_a_released_file_takes_a_precision(learnsweep):
    release = ROOT / "tests" / "fixtures" / "150285d"
    results = shutil.copy(release / "stopped.h5", learnsweep.folder)
    shutil.copytree(release / "stopped.h5.checkpoints", f"{results}.checkpoints")
    replicas = column(results, "replicas")
    wishes = ["--set=precision=1e-9", f"--set=max_replicas={2 * replicas.max()}"]
    learnsweep("run", release / "stopped.yaml", *wishes)
    assert (column(results, "replicas") > replicas).all()
    assert learnsweep.status(results)["complete"]
    learnsweep("status", results, "--verify")


@pytest.mark.parametrize(
    ("grid", "state", "replicas", "advice"),
    [
        (
            "task: perceptron, learner: perceptron, N: 30, until: eg < 0.1",
            "lost_runs",
            64,
            "longer",
        ),
        ("task: linear, learner: sgd, N: 2, eta: 150, noise: 1", "lost_runs", 64, "Lower the rate"),
        ("task: linear, learner: sgd, N: 4, eta: 1.6", "at_limit", 256, "A few runs carry"),
    ],
)
def test_a_mean_that_cannot_be_trusted_is_never_precise(learnsweep, grid, state, replicas, advice):
    text = f"replicas: 64\nprecision: 0.5\nmax_replicas: 256\nalpha: [15]\nsweep: {{{grid}}}"
    assert advice in learnsweep("run", learnsweep.write("s.yaml", text)).stderr
    [short] = learnsweep.status("s.h5")["short"]
    assert (short["state"], short["replicas"], short["error"]) == (state, replicas, None)


def test_too_few_replicas_to_show_a_tail_are_not_enough(learnsweep):
    grid = "{task: perceptron, learner: hebb, N: 1000}"
    learnsweep(
        "run", learnsweep.write("s.yaml", f"replicas: 2\nprecision: 0.5\nalpha: [1]\nsweep: {grid}")
    )
    assert list(column(learnsweep.folder / "s.h5", "replicas")) == [8]
