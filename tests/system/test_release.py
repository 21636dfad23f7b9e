"""Released numbers keep their bits or get a new revision, and released files stay usable."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest
from conftest import ROOT
from runs import DONE, PENDING, Results, checkpoints, planned

FIXTURES = ROOT / "tests" / "fixtures"
FIRST = "150285d"
RELEASES = [FIRST, "cff785e"]
LONGER = "--set=alpha=[0, 2, 7, 9]"
ROUNDED = (
    r"learner=(bayes|batch-|natural-gradient)|constraint=(spherical|projected)|momentum=0\.5"
    r"|r0=0\.[1-9]|^(?!K=).*engine=reduced.*start=random"
)
REDRAWN = r"inputs=(binary|student-t)|start=\{"
TWO_MODELS = """
replicas: 2
alpha: [0, 1]
sweep: {task: perceptron, learner: [hebb, adatron], engine: [full, reduced], N: 10}
"""


@pytest.fixture
def folder(learnsweep, release):
    """A copy of the release's files, for a build that should round as it did."""
    shutil.copytree(FIXTURES / release, learnsweep.folder, dirs_exist_ok=True)
    if learnsweep.level() not in ("x86-64-v3", "x86-64-v4"):
        pytest.skip("another instruction set, or another processor's C library, has other bits")
    return learnsweep.folder


def revisions_in(path):
    """The first release stored none, and had only the first."""
    with h5py.File(path) as file:
        return file["revision"][:] if "revision" in file else np.ones(len(file["status"]))


def unrevised(path, reference):
    pinned = revisions_in(path) == revisions_in(reference)
    assert pinned.any()
    return pinned


def recorded_by(results, point):
    """No theory, and no copies of q and r, which test_single_overlaps.py checks."""
    copies = () if "K=" in results.points[point] else ("Q", "R")
    return [
        (name, values)
        for name, values in results.values.items()
        if not name.startswith("theory_") and name not in copies
    ]


def assert_same_trajectories(path, reference, points):
    """Bit for bit, as far as the reference goes. The theory is no part of a trajectory."""
    new, old = Results(path), Results(reference)
    assert len(new.points) == len(old.points)
    changed = set()
    for point in np.flatnonzero(points):
        # Later releases store the defaults of later keys.
        fewer, more = sorted((set(file.points[point].split()) for file in (old, new)), key=len)
        assert fewer <= more
        assert (new.status[point] == old.status[point]).all(), old.points[point]
        for name, values in recorded_by(old, point):
            corner = (point, *map(slice, values.shape[1:]))
            if new.values[name][corner].tobytes() != values[point].tobytes():
                changed.add(f"{name} at {old.points[point]}")
    assert not changed, "restore these bits, or call Catalog::revise:\n" + "\n".join(
        sorted(changed)
    )


def assert_same_to_rounding(path, reference, fresh=None):
    """For the points whose revisions changed only a quadrature, a table or the order of a sum."""
    new, old = Results(path), Results(reference)
    change = revisions_in(fresh or path) - revisions_in(reference)
    rounded = [
        point
        for point, text in enumerate(old.points)
        if 0 < change[point] < 100 and re.search(ROUNDED, text) and not re.search(REDRAWN, text)
    ]
    assert rounded
    for point in rounded:
        assert (new.status[point] == old.status[point]).all(), old.points[point]
        for name, values in recorded_by(old, point):
            found = new.values[name][(point, *map(slice, values.shape[1:]))]
            message = f"{name} at {old.points[point]}"
            expected = values[point]
            if name == "r" and "K=1.0 M=1.0 " in old.points[point]:
                # These had only R, and the times that a release computed still do.
                expected = np.where(np.isnan(found), np.nan, old.values["R"][point][..., 0, 0])
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-8, err_msg=message)


def assert_takes_up(result, saved, pinned):
    """The run goes on from each saved state. Only a revised point may be computed afresh."""
    to_compute, from_states = planned(result)
    assert saved[pinned].sum() <= from_states <= saved.sum() <= to_compute
    assert to_compute - from_states <= saved[~pinned].size


@pytest.mark.parametrize(
    ("release", "name"), [*((each, "finished") for each in RELEASES), (FIRST, "long-inputs")]
)
def test_bits_change_only_with_the_revision(learnsweep, folder, name):
    learnsweep("run", f"{name}.yaml", "-o", "new.h5", "--no-theory")
    new, old = folder / "new.h5", folder / f"{name}.h5"
    assert_same_trajectories(new, old, unrevised(new, old))


@pytest.mark.parametrize("release", RELEASES)
def test_points_that_round_differently_keep_their_values(learnsweep, folder):
    learnsweep("run", "finished.yaml", "-o", "new.h5", "--no-theory")
    assert_same_to_rounding(folder / "new.h5", folder / "finished.h5")


@pytest.mark.parametrize("release", RELEASES)
def test_the_pinned_file_has_every_released_model(release):
    """models.json is what that release's `learnsweep models --json` lists."""
    models = json.loads((FIXTURES / release / "models.json").read_text())
    points = Results(FIXTURES / release / "finished.h5").points
    pinned = {word for point in points for word in point.split()}
    listed = {"engine=full", "engine=reduced"}
    for key, section in (("task", "tasks"), ("learner", "learners"), ("inputs", "inputs")):
        listed |= {f"{key}={entry['name']}" for entry in models[section]}
    assert not listed - pinned
    assert not {key["name"] for key in models.get("keys", [])} - {
        word.partition("=")[0] for word in pinned
    }


@pytest.mark.parametrize("release", RELEASES)
def test_released_checkpoints_resume_to_the_released_bits(learnsweep, release, folder):
    learnsweep("run", "stopped.yaml", "-o", "new.h5", "--no-theory")
    pinned = unrevised(folder / "new.h5", folder / "resumed.h5")
    pending = Results(folder / "stopped.h5").status == PENDING
    result = learnsweep("rerun", "stopped.h5", ranks=2)
    assert_takes_up(result, pending, pinned)
    assert ("warning" in result.stderr) == (not pinned.all())
    assert_same_trajectories(folder / "stopped.h5", folder / "resumed.h5", pinned)
    if release != FIRST:
        assert_same_to_rounding(folder / "stopped.h5", folder / "resumed.h5", folder / "new.h5")
    assert not checkpoints(folder / "stopped.h5")


@pytest.mark.parametrize("release", RELEASES)
def test_released_states_go_on_to_later_times(learnsweep, release, folder):
    released = FIXTURES / release / "finished.h5"
    run = ["run", "finished.yaml", LONGER, "--no-theory"]
    result = learnsweep(*run)
    learnsweep(*run, "-o", "new.h5")
    pinned = unrevised(folder / "new.h5", released)
    assert_takes_up(result, Results(released).status == DONE, pinned)
    assert_same_trajectories(folder / "finished.h5", folder / "new.h5", pinned)
    assert_same_trajectories(folder / "finished.h5", released, pinned)
    report = learnsweep("status", "finished.h5", "--verify").stdout
    assert ("cannot be fully checked" in report) == (release == FIRST)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_file_is_checked_as_far_as_it_can_be(learnsweep, release, folder):
    released = FIXTURES / release / "finished.h5"
    status = Results(released).status
    report = learnsweep("status", "finished.h5", "--verify").stdout
    assert ("cannot be fully checked" in report) == (release == FIRST)
    assert f"Verified {np.count_nonzero(status == DONE)} trajectories" in report
    with h5py.File(folder / "finished.h5", "r+") as file:
        file["eg"][3, 1, 1] = 8133
    assert "point 3 " in learnsweep("status", "finished.h5", "--verify", expect=1).stderr
    assert planned(learnsweep("rerun", "finished.h5", "--verify")) == (1, 0)
    assert_same_trajectories(folder / "finished.h5", released, np.ones(len(status)))


def test_a_revision_warns_only_those_whom_it_touches(faulty):
    sweep = faulty.write("sweep.yaml", TWO_MODELS)
    untouched = ["-o", "untouched.h5", "--set=engine=reduced"]
    faulty("run", sweep)
    faulty("run", sweep, *untouched)
    (faulty.folder / "revised").touch()
    assert "warning" not in faulty("run", sweep, *untouched, "--set=replicas=3").stderr

    def revisions():
        with h5py.File(faulty.folder / "sweep.h5") as file:
            return list(file["revision"])

    warning = faulty("run", sweep, "--set=replicas=3").stderr
    for part in ("for 1 point: point 0 ", "has revision 1", "has revision 2"):
        assert part in warning
    assert revisions() == [0, 1, 1, 1]
    assert "mixed" in faulty("run", sweep, "--set=replicas=4").stderr
    assert "warning" not in faulty("rerun", "sweep.h5", "--points=0").stderr
    assert revisions() == [2, 1, 1, 1]
