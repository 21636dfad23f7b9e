"""Paths mean the same to all functions of the package."""

import h5py
import pytest
import xarray as xr

import learnsweep
from learnsweep.report import write_report


def test_a_data_file_can_be_written_to_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    learnsweep.write_data("~/data.h5", [[1.0], [2.0]], [0, 1])
    with h5py.File(tmp_path / "data.h5") as file:
        assert file["y"][:].tolist() == [-1, 1]


def test_the_report_asks_for_the_path_of_a_dataset(tmp_path):
    with pytest.raises(learnsweep.InputError, match=r'ds.encoding\["source"\]'):
        write_report(xr.Dataset({"q": 1.0}), tmp_path)
