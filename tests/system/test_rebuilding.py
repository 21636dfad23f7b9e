"""Extension builds a new file, which keeps all that is the user's."""

import os
import shutil
import stat

import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import ROOT
from runs import preload

import learnsweep as package

SWEEP = "replicas: 2\nalpha: [0, 1]\nsweep: {task: perceptron, learner: hebb, N: [10, 20]}\n"
MORE = "--set=replicas=3"


@pytest.fixture
def results(learnsweep):
    learnsweep("run", learnsweep.write("sweep.yaml", SWEEP))
    return learnsweep.folder / "sweep.h5"


def test_a_changed_comment_leaves_the_file_alone(learnsweep, results):
    before = results.stat().st_ino, results.read_bytes()
    learnsweep("run", learnsweep.write("sweep.yaml", "# a comment\n" + SWEEP))
    assert (results.stat().st_ino, results.read_bytes()) == before


def test_datasets_groups_links_and_attributes_are_kept(learnsweep, results):
    table = np.array([(1, 2.5, b"ab")], dtype="i4,f8,S2")
    attributes = {"author": "Zoë", "tags": ["a", "bb"], "large": np.arange(20_000.0), "row": table}
    with h5py.File(results, "r+") as file:
        file.create_dataset("fit", data=np.arange(1000.0), compression="gzip")
        file["notes/deep/text"] = "as I found it"
        file["notes/table"] = table
        file["notes/alias"] = file["eg"]
        file["notes/loop"] = file["notes"]
        file["soft"] = h5py.SoftLink("/q")
        file["far"] = h5py.ExternalLink("elsewhere.h5", "/x")
        for owner in (file, file["eg"], file["alpha"]):
            owner.attrs.update(attributes)
        file["fit"].attrs["nothing"] = h5py.Empty("f8")
        file["notes"].attrs["author"] = "Zoë"
        file["eg"].attrs["long_name"] = "my error"
    learnsweep("run", "sweep.yaml", MORE)
    learnsweep("run", "sweep.yaml", MORE, "--set=alpha=[0, 1, 2]", "--set=N=30")
    with h5py.File(results) as file:
        assert file["eg"].shape == (3, 3, 3)
        np.testing.assert_array_equal(file["fit"], np.arange(1000.0))
        assert file["fit"].compression == "gzip"
        assert file["notes/deep/text"][()] == b"as I found it"
        assert file["notes/table"][...] == table
        assert file["notes/alias"] == file["eg"]
        assert file["notes/loop"] == file["notes"]
        assert file["soft"] == file["q"]
        assert file.get("far", getlink=True).filename == "elsewhere.h5"
        for owner in (file, file["eg"], file["alpha"]):
            for name, value in attributes.items():
                np.testing.assert_array_equal(owner.attrs[name], value)
        assert file["fit"].attrs["nothing"] == h5py.Empty("f8")
        assert file["notes"].attrs["author"] == "Zoë"
        assert file["eg"].attrs["long_name"] == "my error"
    learnsweep("status", results, "--verify")


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_variables_that_xarray_appended_keep_their_dimensions(learnsweep, results, engine):
    added = xr.Dataset({"slope": (("point", "fit"), np.eye(2))}, {"fit": ["a", "b"]})
    added.to_netcdf(results, mode="a", engine=engine)
    learnsweep("run", "sweep.yaml", MORE)
    ds = xr.load_dataset(results, engine=engine)
    assert ds.slope.dims == ("point", "fit")
    assert list(ds.slope.sel(fit="b")) == [0, 1]
    assert ds.sizes["replica"] == 3
    errors = learnsweep("run", "sweep.yaml", "--set=N=30", expect=2).stderr
    assert "/slope" in errors
    assert "/point" in errors


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
@pytest.mark.parametrize("with_attributes", [False, True])
def test_a_variable_derived_from_the_file_can_be_appended(
    learnsweep, results, engine, with_attributes
):
    ds = xr.load_dataset(results)
    ds["mine"] = ds.eg.mean("replica")
    (ds[["mine"]] if with_attributes else ds.mine).to_netcdf(results, mode="a", engine=engine)
    learnsweep("status", results, "--verify")
    learnsweep("run", "sweep.yaml", MORE)
    learnsweep("status", results, "--verify")
    np.testing.assert_array_equal(xr.load_dataset(results, engine=engine).mine, ds.mine)
    with package.open(results) as opened:
        assert opened.eg.notnull().all()


def add_reference(file):
    file.attrs["best"] = file["q"].ref


def take_a_name(file):
    file["Q"] = [1]


@pytest.mark.parametrize(("add", "name"), [(add_reference, "attribute best"), (take_a_name, "/Q")])
def test_what_cannot_be_kept_is_refused_by_name(learnsweep, results, add, name):
    with h5py.File(results, "r+") as file:
        add(file)
    before = results.read_bytes()
    committee = ["--set=task=committee", "--set=learner=sgd"]
    assert name in learnsweep("run", "sweep.yaml", *committee, expect=2).stderr
    assert results.read_bytes() == before
    assert {path.name for path in learnsweep.folder.iterdir()} == {"sweep.yaml", "sweep.h5"}


def test_additions_to_a_released_file_are_kept(learnsweep):
    release = ROOT / "tests" / "fixtures" / "150285d"
    path = shutil.copy(release / "long-inputs.h5", learnsweep.folder)
    with h5py.File(path, "r+") as file:
        file["mine"] = [7]
    learnsweep("run", release / "long-inputs.yaml", MORE)
    with h5py.File(path) as file:
        assert (file["mine"][0], file.attrs["format_version"]) == (7, 3)


def another_group():
    groups = [4242] if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    return next(iter(groups), None) or pytest.skip("needs a second group")


def test_colleagues_keep_their_access(learnsweep, results):
    group = another_group()
    os.chown(results, -1, group)
    results.chmod(0o660)
    os.setxattr(results, "user.project", b"ours")
    learnsweep("run", "sweep.yaml", "--set=N=1e12", "--time-limit=1s", expect=75)
    assert os.getxattr(results, "user.project") == b"ours"
    folder = learnsweep.folder / "sweep.h5.checkpoints"
    for path, mode in [(results, 0o660), (folder, 0o770), (next(folder.iterdir()), 0o660)]:
        assert (path.stat().st_gid, stat.S_IMODE(path.stat().st_mode)) == (group, mode)
    learnsweep("run", "sweep.yaml", "--overwrite")
    assert (results.stat().st_gid, stat.S_IMODE(results.stat().st_mode)) == (group, 0o660)


@pytest.mark.parametrize(("own", "code"), [("1", 0), ("path[strlen(path) - 1]", 2)])
def test_an_attribute_that_cannot_be_set_matters_only_if_it_differs(learnsweep, results, own, code):
    """As on an NFSv4 server that gives every file an access list, and lets nobody write it."""
    preload(
        learnsweep,
        f"""
        #include <string.h>
        ssize_t listxattr(const char* path, char* names, size_t size) {{
          return strlen(strcpy(names, "system.nfs4_acl")) + 1;
        }}
        ssize_t getxattr(const char* path, const char* name, void* value, size_t size) {{
          *(char*)value = {own};
          return 1;
        }}
        int setxattr(const char* path, const char* name, const void* value, size_t size, int how) {{
          errno = EINVAL;
          return -1;
        }}""",
    )
    errors = learnsweep("run", "sweep.yaml", MORE, expect=code).stderr
    assert ("system.nfs4_acl" in errors) == (code == 2)
    assert learnsweep.status(results)["done"] == (4 if code else 6)
