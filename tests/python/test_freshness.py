"""What the package reads is neither stale nor damaged."""

import json
import subprocess
import sys

import h5py
import netCDF4
import numpy as np
import pytest

import learnsweep
from learnsweep.report import write_report

SWEEP = """
replicas: 4
alpha: [0, 1]
sweep: {task: perceptron, learner: hebb, N: [10, 20]}
"""


@pytest.fixture
def path(program, tmp_path):
    program("run", program.write("fresh.yaml", SWEEP), "-o", tmp_path / "fresh.h5")
    return tmp_path / "fresh.h5"


@pytest.mark.parametrize("opener", [h5py.File, netCDF4.Dataset, learnsweep.open])
def test_an_older_handle_makes_no_value_stale(program, path, opener):
    with h5py.File(path, "r+") as file:
        expected = file["eg"][...]
        file["eg"][...], file["status"][...] = np.nan, 0
    with opener(path) as older:
        held = [older[name] for name in ("status", "eg")]
        assert not np.any(held[0][0])
        assert np.isnan(np.asarray(held[1][0])).all()
        program("rerun", path)
        with learnsweep.open(path) as ds:
            np.testing.assert_array_equal(ds.eg, expected)


def test_python_ends_well_with_a_dataset_left_open(path):
    script = "import learnsweep, sys; ds = learnsweep.open(sys.argv[1]); ds.eg.values"
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_what_users_have_linked_from_other_files_is_read(path):
    with h5py.File(path.with_name("other.h5"), "w") as other:
        other["N"] = [7.0, 8.0]
    with h5py.File(path, "r+") as file:
        layout = h5py.VirtualLayout((2,), float)
        layout[:] = h5py.VirtualSource("other.h5", "N", (2,))
        file.create_virtual_dataset("borrowed", layout).dims[0].attach_scale(file["point"])
        file["linked"] = h5py.ExternalLink("other.h5", "/N")
    with learnsweep.open(path) as ds:
        assert ds.borrowed.values.tolist() == ds.linked.values.tolist() == [7, 8]


def test_the_report_has_the_values_checked_or_says_so(program, path, monkeypatch):
    def unchecked(name):
        page = write_report(path, path.with_name(name), quiet=True, workers=1)
        found = json.loads(page.with_name("findings.json").read_text())["provenance"]["unchecked"]
        assert ("be checked for damage" in page.read_text()) == bool(found)
        return found

    monkeypatch.setenv("LEARNSWEEP", str(program.path))
    assert not unchecked("sound")
    with h5py.File(path, "r+") as file:
        file["eg"][1, 0, 1] += 0.01
    with pytest.raises(learnsweep.InputError, match="first at point 1"):
        unchecked("damaged")
    assert not path.with_name("damaged").exists()
    monkeypatch.setenv("LEARNSWEEP", "no-such-program")
    assert "no-such-program" in unchecked("unchecked")[0]
