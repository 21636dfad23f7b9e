"""Data files that other programs wrote, and the names under which they are known."""

import os
import shutil
import struct

import h5py
import netCDF4
import numpy as np
import pytest
from runs import Results

from learnsweep import write_data

X = np.random.default_rng(1).normal(size=(40, 3)).round(2)
Y = np.sign(X[:, 0] + 0.001)


def sweep_on(program, file="d.h5", more=""):
    grid = f"{{task: data, file: {file}, learner: hebb{more}}}"
    return program.write("s.yaml", f"replicas: 2\nalpha: [1]\nsweep: {grid}\n")


def complaint(program):
    return program("check", sweep_on(program), expect=2).stderr


def assert_reads_as(program, x):
    """The same checksum makes the two files one point."""
    write_data(program.folder / "plain.h5", x, Y)
    program("run", sweep_on(program, "[plain.h5, d.h5]"), "--overwrite")
    assert len(Results(program.folder / "s.h5").points) == 1


@pytest.fixture
def create(learnsweep):
    def opened(**options):
        file = h5py.File(learnsweep.folder / "d.h5", "w", **options)
        file["y"] = Y
        return file

    return opened


@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("_FillValue", np.float32(-999.9), "x[7, 1] is -999.9"),
        ("missing_value", [1e20, -999.9], "missing_value marks as missing"),
        ("missing_value", "-999.9", "missing_value marks as missing"),
        ("valid_range", [-10, 10], "outside its valid range"),
    ],
)
def test_marked_values_are_refused_if_there_are_any(learnsweep, create, attribute, value, cause):
    with create() as file:
        file["x"] = X.astype("f4")
        file["x"].attrs[attribute] = value
    assert_reads_as(learnsweep, X.astype("f4"))
    with h5py.File(learnsweep.folder / "d.h5", "r+") as file:
        file["x"][7, 1] = -999.9
    assert cause in complaint(learnsweep)


@pytest.mark.parametrize("name", ["x", "y"])
@pytest.mark.parametrize(("attribute", "neutral"), [("scale_factor", 1), ("add_offset", 0)])
def test_packed_values_are_refused(learnsweep, create, name, attribute, neutral):
    with create() as file:
        file["x"] = X
        file[name].attrs.update({attribute: neutral, "_FillValue": np.nan})
    assert_reads_as(learnsweep, X)
    with h5py.File(learnsweep.folder / "d.h5", "r+") as file:
        file[name].attrs[attribute] = 0.01
    assert f"{name} is packed, with {attribute} = 0.01" in complaint(learnsweep)


def test_what_netcdf_masks_without_an_attribute_is_refused(learnsweep):
    with netCDF4.Dataset(learnsweep.folder / "d.h5", "w") as file:
        file.createDimension("row", 40)
        file.createDimension("column", 3)
        file.createVariable("x", "f8", ("row", "column"))[:30] = X[:30]
        file.createVariable("y", "f8", ("row",))[:] = Y
    assert "x[30, 0]" in complaint(learnsweep)


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_unwritten_storage_is_refused(learnsweep, create, compression):
    with create() as file:
        file.create_dataset("x", X.shape, "f8", compression=compression)
    assert "never written" in complaint(learnsweep)
    with create() as file:
        file.create_dataset("x", X.shape, "f8", chunks=(7, 2), compression=compression)[:35] = X[
            :35
        ]
    assert "10 of its 12 chunks" in complaint(learnsweep)
    with h5py.File(learnsweep.folder / "d.h5", "r+") as file:
        file["x"][35:] = X[35:]
    assert_reads_as(learnsweep, X)


def test_a_virtual_dataset_needs_all_its_sources(learnsweep, create):
    def gather(*parts):
        layout = h5py.VirtualLayout(X.shape, "f8")
        for i, part in enumerate(parts):
            layout[20 * i : 20 * i + 20] = h5py.VirtualSource(*part, shape=(20, 3))
        with create() as file:
            file["top"] = X[:20]
            file.create_virtual_dataset("x", layout)

    gather((".", "top"), ("rest.h5", "bottom"))
    assert "source file rest.h5 is missing" in complaint(learnsweep)
    with h5py.File(learnsweep.folder / "rest.h5", "w") as file:
        file["bottom"] = X[20:]
    assert_reads_as(learnsweep, X)
    gather((".", "top"), ("rest.h5", "other"))
    assert "source other in rest.h5" in complaint(learnsweep)
    gather((".", "top"))
    assert "60 of its values have no source" in complaint(learnsweep)


def test_a_huge_file_is_judged_by_its_shape(learnsweep, create):
    with create() as file:
        file.create_dataset("x", (40, 10**12), "f8", chunks=(1, 1000))
    assert "TiB of memory" in complaint(learnsweep)


@pytest.mark.parametrize("size", [4, 16, 264, 2**24 + 8])
def test_a_damaged_element_size_is_named(learnsweep, create, size):
    with create() as file:
        del file["y"]
        file["y"] = Y.astype("i1")
        file.create_dataset("x", data=X, compression="gzip")
    path, float64 = learnsweep.folder / "d.h5", b"\x11\x20\x3f\x00"
    whole = path.read_bytes()
    path.write_bytes(
        whole.replace(float64 + struct.pack("<I", 8), float64 + struct.pack("<I", size))
    )
    assert "d.h5" in complaint(learnsweep)


@pytest.mark.parametrize("shape", [(20, 259), (21, 3), (40, 3)])
def test_a_damaged_chunk_shape_is_named(learnsweep, create, shape):
    with create() as file:
        file.create_dataset("x", data=X, chunks=(20, 3), compression="gzip")
    path = learnsweep.folder / "d.h5"
    whole, damaged = struct.pack("<3I", 20, 3, 8), struct.pack("<3I", *shape, 8)
    path.write_bytes(path.read_bytes().replace(whole, damaged))
    assert "x is damaged" in complaint(learnsweep)


@pytest.mark.parametrize("chunks", [(16000, 500), (16000, 4)])
def test_large_chunks_are_unpacked_once(learnsweep, chunks):
    """Unpacking them for each piece that is read would take 30 times as long as h5py does."""
    x = np.random.default_rng(1).integers(0, 16, (16000, 500), dtype="u1")
    with h5py.File(learnsweep.folder / "d.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=chunks, compression=1)
        file["y"] = np.resize(Y, len(x))
    write_data(learnsweep.folder / "plain.h5", x, np.resize(Y, len(x)))

    def processor_time(action):
        before = sum(os.times()[:4])
        action()
        return sum(os.times()[:4]) - before

    with h5py.File(learnsweep.folder / "d.h5") as file:
        unpacking = processor_time(lambda: file["x"][:])
    plain = processor_time(lambda: learnsweep("check", sweep_on(learnsweep, "plain.h5")))
    packed = processor_time(lambda: learnsweep("check", sweep_on(learnsweep)))
    assert packed < 2 * plain + 10 * unpacking


def test_a_missing_filter_is_named(learnsweep, create):
    with create() as file:
        file.create_dataset("x", data=np.ones((40, 100)), compression="lzf")
    message = complaint(learnsweep)
    assert "lzf" in message
    assert "gzip" in message


def test_a_newer_format_is_named(learnsweep):
    path = learnsweep.folder / "d.h5"
    write_data(path, X, Y)
    whole = path.read_bytes()
    path.write_bytes(whole[:8] + b"\x09" + whole[9:])
    assert "format is too new" in complaint(learnsweep)


def test_a_user_block_changes_nothing(learnsweep, create):
    with create(userblock_size=512) as file:
        file["x"] = X
    assert_reads_as(learnsweep, X)


def test_a_pool_that_is_too_large_is_called_so(learnsweep):
    write_data(learnsweep.folder / "d.h5", X, Y)
    for pool, cause in (("1e20", "Lower pool"), ("11", "training part has 32")):
        sweep = sweep_on(learnsweep, more=f", pool: {pool}")
        assert cause in learnsweep("check", sweep, expect=2).stderr


def test_the_same_data_under_any_name_are_one_point(learnsweep):
    folder = learnsweep.folder
    write_data(folder / "d.h5", X, Y)
    learnsweep("run", sweep_on(learnsweep, "[d.h5, ./d.h5]"))
    first = Results(folder / "s.h5")
    assert len(first.points) == 1
    shutil.move(folder / "d.h5", folder / "renamed.h5")
    more = sweep_on(learnsweep, "renamed.h5", ", eta: [1, 2]")
    learnsweep("run", more, "--set", "replicas=4", ranks=2)
    later = Results(folder / "s.h5")
    assert later.points == [first.points[0], first.points[0].replace("eta=1", "eta=2")]
    assert len(later.finished()) == 8
    assert later.values["q"][0, :2].tobytes() == first.values["q"][0].tobytes()
