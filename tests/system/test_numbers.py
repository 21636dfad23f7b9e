"""Rounding against an existing file, and `omit`."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

HEBB = {"task": "perceptron", "learner": "hebb", "N": 10}
COMMITTEE = {"task": "committee", "learner": "sgd", "N": 40}
NEAR = 0.1 + 0.2


def run(learnsweep, *options, expect=0, command="run", **sweep):
    path = learnsweep.write("s.yaml", json.dumps({"replicas": 3, **sweep}))
    return learnsweep(command, path, *options, expect=expect)


def read(learnsweep, *names, file="s.h5"):
    with h5py.File(learnsweep.folder / file) as results:
        return [results[name][:] for name in names]


def test_times_from_numpy_extend_a_range(learnsweep):
    run(learnsweep, alpha={"from": 0, "to": 1, "points": 11}, sweep=HEBB | {"N": 5})
    before = read(learnsweep, "alpha", "step", "eg")
    run(learnsweep, alpha=np.linspace(0, 2, 21).tolist(), sweep=HEBB | {"N": 5})
    for old, new in zip(before, read(learnsweep, "alpha", "step", "eg"), strict=True):
        assert new.shape[-1] == 21
        assert np.isfinite(new).all()
        np.testing.assert_array_equal(new[..., :11], old)


def test_the_steps_of_a_file_stay_where_rounding_would_move_them(learnsweep):
    run(learnsweep, alpha=[0.24999999999999997], sweep=HEBB)
    run(learnsweep, alpha=[0.25, 1], sweep=HEBB)
    assert read(learnsweep, "step")[0].tolist() == [[2, 10]]


def test_alpha_max_reaches_the_files_spelling_of_a_time(learnsweep):
    run(learnsweep, alpha=[0, NEAR, 1], sweep=HEBB)
    run(learnsweep, alpha=[0, 0.3, 1], sweep=HEBB | {"N": 20, "alpha_max": 0.3})
    assert np.isfinite(read(learnsweep, "eg")[0][1, 0]).tolist() == [True, True, False]


def test_a_time_that_really_differs_is_refused_in_full(learnsweep):
    run(learnsweep, alpha=[0, 0.3000000001], sweep=HEBB)
    errors = run(learnsweep, alpha=[0, 0.3, 1], sweep=HEBB, expect=2).stderr
    assert "time number 2 is 0.3000000001 in the file and 0.3 in the sweep" in errors


def test_a_retyped_log_range_gains_no_twin(learnsweep):
    rates = {"from": 0.01, "to": 1, "points": 7, "spacing": "log"}
    run(learnsweep, alpha=[1], sweep=HEBB | {"eta": rates})
    eta, eg = read(learnsweep, "eta", "eg")
    retyped = np.logspace(-2, 0, 7).tolist()
    run(learnsweep, alpha=[1], replicas=5, sweep=HEBB | {"N": [10, 20], "eta": retyped})
    new_eta, new_eg, status = read(learnsweep, "eta", "eg", "status")
    assert new_eta.tolist() == 2 * eta.tolist()
    assert (status == 1).all()
    np.testing.assert_array_equal(new_eg[:7, :3], eg)
    learnsweep("rerun", "s.h5", "--where", f"eta={retyped[1]}", "--where", "N=20.000000000000004")
    assert (
        "0.0215443469003" in learnsweep("rerun", "s.h5", "--where", "eta=0.0215", expect=2).stderr
    )


def test_where_takes_matrices_to_within_rounding(learnsweep):
    start = {"Q": [[0.3]], "R": [[-0.1]]}
    run(learnsweep, alpha=[1], sweep=COMMITTEE | {"K": 1, "M": 1, "start": start})
    learnsweep("rerun", "s.h5", "--where", f"start={{Q: [[{NEAR}]], R: [[-0.1]]}}")
    learnsweep("rerun", "s.h5", "--where", "start={Q: [[0.3]], R: [[0.1]]}", expect=2)


def test_twins_of_a_released_file_are_kept_and_continued(learnsweep):
    fixtures = Path(__file__).parents[1] / "fixtures"
    shutil.copy(fixtures / "twins.h5", learnsweep.folder / "s.h5")
    (before,) = read(learnsweep, "eg")
    run(learnsweep, alpha=[0, 0.3, NEAR, 1], replicas=4, sweep=HEBB | {"eta": [0.3, NEAR]})
    alpha, eta, status, eg = read(learnsweep, "alpha", "eta", "status", "eg")
    assert (alpha.tolist(), eta.tolist()) == ([0, 0.3, NEAR, 1], [0.3, NEAR])
    assert status.tolist() == [[1] * 4] * 2
    np.testing.assert_array_equal(eg[:, :2, :3], before)


@pytest.mark.parametrize("ranks", [None, 2])
def test_omit_drops_matrices_and_changes_nothing_else(learnsweep, ranks):
    sweep = {"alpha": [0, 1], "sweep": COMMITTEE | {"engine": ["full", "reduced"]}}
    run(learnsweep, "-o", "all.h5", **sweep)
    learnsweep("run", "s.yaml", "--set", "omit=[Q]", ranks=ranks)
    with h5py.File(learnsweep.folder / "s.h5") as file:
        assert not {"Q", "theory_Q"} & set(file)
    assert "omit: Q in the file, nothing in" in run(learnsweep, expect=2, **sweep).stderr
    learnsweep("run", "s.yaml", "--set", "omit=Q", "--set", "alpha=[0, 1, 2]", ranks=ranks)
    learnsweep("run", "s.yaml", "-o", "all.h5", "--set", "alpha=[0, 1, 2]")
    names = ("q", "eg", "R", "theory_eg", "theory_R")
    np.testing.assert_equal(read(learnsweep, *names), read(learnsweep, *names, file="all.h5"))


def test_check_gives_the_theory_note(learnsweep):
    sweep = {"alpha": [1], "sweep": [HEBB | {"eta": [1, 2]}, COMMITTEE | {"eta": [1, 2]}]}
    points = json.loads(run(learnsweep, "--json", command="check", **sweep).stdout)["points"]
    notes = [point["theory_note"] for point in points]
    assert [bool(note) for note in notes] == [False, False, True, True]
    assert run(learnsweep, command="check", **sweep).stdout.count(notes[2]) == 1
