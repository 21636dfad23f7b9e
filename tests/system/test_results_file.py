"""The results file as other programs see it, and what the commands make of bad files and disks."""

import csv
import io
import resource
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
ENGINES = ["netcdf4", "h5netcdf"]

MIXED = """
# ε, as people write it
seed: 18446744073709551615
replicas: 6
alpha: [0, 0.5, 2, 3]
sweep:
  - {task: perceptron, learner: perceptron, N: [10, 30], eta: [0.5, 1]}
  - {task: perceptron, learner: hebb, N: 10, engine: full, replicas: 3, alpha_max: 2}
  - {task: walk, N: 100, q0: 2}
  - {task: committee, learner: sgd, N: 10, K: [1, 3]}
"""
SMALL = """
replicas: 4
alpha: {from: 0, to: 2, points: 41}
sweep: {task: perceptron, learner: perceptron, N: 10}
"""


@pytest.fixture(scope="module")
def mixed(module_learnsweep):
    module_learnsweep("run", module_learnsweep.write("mixed.yaml", MIXED))
    return module_learnsweep.folder / "mixed.h5"


def summary_of(learnsweep, path):
    return list(csv.DictReader(io.StringIO(learnsweep("summary", path).stdout)))


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_committee_without_a_flow_has_theory_matrices_of_nan(mixed):
    ds = xr.load_dataset(mixed)
    assert ds.theory_R.dims == ("point", "alpha", "unit", "teacher_unit")
    # From a random start, one student has a flow and three have none.
    assert np.isfinite(ds.theory_Q.values[ds.K.values == 1][0, 0, 0, 0])
    assert ds.theory_Q[ds.K.values == 3].isnull().all()
    assert ds.theory_R[ds.K.values == 3].isnull().all()


@pytest.mark.parametrize("engine", ENGINES)
def test_xarray_sees_named_dimensions_and_keys(mixed, engine):
    ds = xr.load_dataset(mixed, engine=engine)
    assert ds.q.dims == ("point", "replica", "alpha")
    assert ds.theory_q.dims == ds.step.dims == ("point", "alpha")
    assert {"N", "noise", "eta", "learner", "engine", "task"} <= set(ds.coords)
    assert list(ds.learner.values[3:6]) == ["perceptron", "hebb", ""]
    assert list(ds.status.values[4]) == [1, 1, 1, 4, 4, 4]
    assert ds.status.dtype == np.int8
    assert (ds.step == (ds.alpha * ds.N).round()).all()
    assert np.isfinite(ds.q[4, :3, :3]).all()
    assert ds.q[4, 3:].isnull().all()
    assert ds.q[4, :, 3].isnull().all()
    assert "diverged" in ds.message.values[5]
    assert ds.message.values[0] == ""
    assert "outcome=complete" in ds.runs.values[0]
    assert ds.attrs["format_version"] == 3
    assert ds.attrs["seed"] == 2**64 - 1
    assert "ε" in ds.attrs["sweep"]


def test_smaller_matrices_are_padded_also_when_the_file_grows(learnsweep, mixed):
    learnsweep("run", learnsweep.write("grown.yaml", MIXED.replace("K: [1, 3]", "K: 1")))
    learnsweep("run", learnsweep.write("grown.yaml", MIXED))
    with h5py.File(mixed) as whole, h5py.File(learnsweep.folder / "grown.h5") as grown:
        finite = np.isfinite(whole["Q"][...]).sum(axis=(3, 4))
        assert [set(finite[point].flat) for point in (0, 6, 7)] == [{1}, {1}, {9}]
        for name in ("q", "Q", "R", "theory_q", "status"):
            np.testing.assert_array_equal(grown[name], whole[name])


def test_summary_agrees_with_numpy_and_leaves_out_pending_values(learnsweep, mixed):
    path = shutil.copy(mixed, learnsweep.folder)
    with h5py.File(path, "r+") as file:
        file["status"][0, :3] = [0, 3, 1]
        file["status"][1, 1:] = 0
        file["status"][2, 0] = 0
    ds = xr.load_dataset(path)
    rows = summary_of(learnsweep, path)
    assert len(rows) == ds.step.size
    for (point, time), row in zip(np.ndindex(ds.step.shape), rows, strict=True):
        here = ds.isel(point=point, alpha=time)
        assert (row["task"], int(row["step"])) == (here.task.item(), here.step.item())
        assert int(row["n_failed"]) == (here.status == 3).sum()
        assert int(row["n_diverged"]) == np.isinf(here.q).sum()
        np.testing.assert_equal(float(row["theory_q"] or "nan"), here.theory_q.item())
        for name in ("q", "r", "eg"):
            x = here[name].values[np.isin(here.status, [1, 2]) & np.isfinite(here[name].values)]
            assert int(row[f"{name}_n"]) == len(x)
            mean, median = (x.mean(), np.median(x)) if len(x) else (np.nan, np.nan)
            var = x.var(ddof=1) if len(x) > 1 else np.nan
            got = [float(row[f"{name}_{s}"] or "nan") for s in ("mean", "median", "var", "sem")]
            expected = [mean, median, var, np.sqrt(var / max(len(x), 1))]
            np.testing.assert_allclose(got, expected, rtol=1e-12, atol=1e-14)


def test_status_counts_and_explains(learnsweep, mixed):
    status = learnsweep.status(mixed)
    counts = [status[name] for name in ("points", "total", "done", "diverged", "failed", "pending")]
    assert counts == [8, 45, 39, 6, 0, 0]
    assert status["complete"]
    assert not status["running"]
    [divergence] = status["divergences"]
    assert divergence["keys"]["task"] == "walk"
    assert isinstance(divergence["keys"]["N"], int)
    assert divergence["reason"]
    assert divergence["reason"] in learnsweep("status", mixed).stdout


def test_readers_and_a_run_do_not_block_each_other(learnsweep):
    endless = """
    replicas: 2
    alpha: [0, 1]
    sweep: {task: perceptron, learner: perceptron, N: 1e12}
    """
    sweep = learnsweep.write("live.yaml", endless)
    path = learnsweep.folder / "live.h5"
    first = learnsweep.start("run", sweep, "--threads", 1)
    learnsweep.wait_until(path.exists)
    with h5py.File(path) as held:
        assert str(first.pid) in learnsweep.status(path)["writer"]
        assert [row["q_n"] for row in summary_of(learnsweep, path)] == ["0", "0"]
        for engine in ENGINES:
            assert xr.load_dataset(path, engine=engine).q.isnull().all()
        assert str(first.pid) in learnsweep("run", sweep, expect=2).stderr
        learnsweep.kill(first)
        assert not learnsweep.status(path)["running"]
        learnsweep("run", sweep, "--threads", 1, "--time-limit", "1s", expect=75)
        assert not held["status"][...].any()


def test_a_compressed_copy_can_be_read_but_not_written(learnsweep, mixed):
    subprocess.run(["h5repack", "-f", "q:GZIP=1", mixed, learnsweep.folder / "z.h5"], check=True)
    assert summary_of(learnsweep, "z.h5") == summary_of(learnsweep, mixed)
    assert "h5repack" in learnsweep("rerun", "z.h5", expect=2).stderr


def make_foreign(path):
    with h5py.File(path, "w") as file:
        file["q"] = [1.0]


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 4


def save_again(engine):
    return lambda path: xr.load_dataset(path).to_netcdf(path, engine=engine)


def add_a_user_block(path):
    path.write_bytes(bytes(512) + path.read_bytes())


def use_a_rare_filter(path):
    with h5py.File(path, "r+") as file:
        meaning = file["N"].attrs["long_name"]
        packed = file.create_dataset("N", data=file.pop("N")[...], compression="lzf")
        packed.attrs["long_name"] = meaning


def use_a_future_format(path):
    content = bytearray(path.read_bytes())
    content[8] = 9  # the version of the superblock
    path.write_bytes(content)


def remove_a_dataset(path):
    with h5py.File(path, "r+") as file:
        del file["status"]


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:20]), "truncated"),
        (lambda path: path.write_text("my thesis"), "not a learnsweep results file"),
        (lambda path: path.write_text(""), "empty"),
        (make_foreign, "not a learnsweep results file"),
        (make_newer, "version 4"),
        (add_a_user_block, "begins with a user block"),
        (use_a_rare_filter, "needs a filter"),
        (use_a_future_format, "too new"),
        (remove_a_dataset, "status is missing"),
        *[(save_again(engine), "saved again by xarray") for engine in ENGINES],
    ],
)
@pytest.mark.filterwarnings("ignore:String dimension length")
def test_every_command_refuses_a_bad_file(learnsweep, mixed, spoil, complaint):
    sweep = learnsweep.write("bad.yaml", SMALL)
    path = Path(shutil.copy(mixed, learnsweep.folder / "bad.h5"))
    spoil(path)
    before = path.read_bytes()
    commands = [(name, path) for name in ("status", "summary", "rerun")]
    for command in [*commands, ("run", sweep)]:
        result = learnsweep(*command, expect=2)
        assert complaint in result.stderr
        assert "bad.h5" in result.stderr
        assert len(result.stderr.splitlines()) == 1
        assert not result.stdout
    learnsweep("submit", path, "--dry-run", expect=2)
    assert path.read_bytes() == before
    assert names_in(learnsweep.folder) == ["bad.h5", "bad.yaml"]
    learnsweep("run", sweep, "--overwrite")


@pytest.mark.parametrize("command", ["status", "summary", "rerun"])
def test_a_missing_file_is_named(learnsweep, command):
    assert "none.h5: No such file" in learnsweep(command, "none.h5", expect=2).stderr
    assert not names_in(learnsweep.folder)


@pytest.mark.parametrize("limit", [0, 1000, 500_000])
@pytest.mark.parametrize("option", ["--quiet", "--overwrite"])
def test_a_file_size_limit_keeps_earlier_results(learnsweep, limit, option):
    sweep = learnsweep.write("small.yaml", SMALL)
    learnsweep("run", sweep)
    before = (learnsweep.folder / "small.h5").read_bytes()

    def set_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    arguments = ("run", sweep, "--set", "replicas=2000", option)
    complaint = learnsweep(*arguments, expect=1, preexec_fn=set_limit).stderr
    assert "small.h5 needs" in complaint
    assert "iB of space" in complaint
    assert (learnsweep.folder / "small.h5").read_bytes() == before
    assert names_in(learnsweep.folder) == ["small.h5", "small.yaml"]


def test_a_full_disk_keeps_earlier_results(learnsweep):
    """The disk is a tmpfs of 1 MiB, in a mount namespace of its own."""
    (learnsweep.folder / "disk").mkdir()
    learnsweep.write("small.yaml", SMALL)
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m tmpfs disk"
    options = {"cwd": learnsweep.folder, "capture_output": True, "text": True}
    if subprocess.run([*private, mount], check=False, **options).returncode != 0:
        pytest.skip("this system allows no private mount")
    script = f"""{mount} && cd disk && "$0" run ../small.yaml --quiet && cp small.h5 .. || exit
        "$0" run ../small.yaml --set replicas=2000; echo $?
        cat /dev/zero > filler 2> /dev/null
        "$0" run ../small.yaml --set replicas=5; echo $?
        cmp small.h5 ../small.h5 && ls"""
    command = [*private, script, learnsweep.path]
    result = subprocess.run(command, env=learnsweep.environment, check=True, **options)
    assert result.stdout.split() == ["1", "1", "filler", "small.h5"]
    assert result.stderr.count("small.h5 needs") == 2


def test_a_version_1_file_opens_resumes_and_extends(learnsweep):
    sweep = FIXTURES / "version-1.yaml"
    path = shutil.copy(FIXTURES / "version-1.h5", learnsweep.folder)
    old = xr.load_dataset(path)
    assert [learnsweep.status(path)[name] for name in ("done", "pending")] == [6, 6]

    # It is older than the release, whose numbers differ though both call their revision 1.
    assert "another algorithm revision" in learnsweep("rerun", path).stderr
    learnsweep("run", sweep, "-o", "fresh.h5")
    resumed = xr.load_dataset(path)
    np.testing.assert_array_equal(resumed.q[:2], old.q[:2])
    fresh = xr.load_dataset(learnsweep.folder / "fresh.h5")
    np.testing.assert_array_equal(resumed.q[2:], fresh.q[2:])

    learnsweep("run", sweep, "--set", "replicas=4", "--set", "alpha=[0, 1, 2, 3]")
    extended = xr.load_dataset(path)
    assert extended.q.shape == (4, 4, 4)
    assert np.isfinite(extended.q).all()
    continued = (resumed.engine == "reduced").values
    np.testing.assert_array_equal(extended.q[continued, :3, :3], resumed.q[continued])
