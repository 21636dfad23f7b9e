"""The commands as Python functions, with the real program."""

import contextlib
import datetime
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import learnsweep
from learnsweep.driver.sweeps import from_yaml

pytest_plugins = ["python.driving"]
pytestmark = pytest.mark.usefixtures("shell")

RULE = {"task": "perceptron", "learner": "formula", "rule": "y * (y*h < kappa)"}
SMALL = {"replicas": 4, "alpha": [0, 1, 2], "sweep": RULE | {"kappa": [0, 0.5], "N": 50}}
PLAIN = {"task": "perceptron", "learner": "perceptron"}
ENDLESS = {"replicas": 2, "alpha": [0, 1, 1e12], "sweep": PLAIN | {"N": 1000}}


def with_keys(sweep, **keys):
    return sweep | {"sweep": sweep["sweep"] | keys}


def folder_contents():
    return sorted(str(path) for path in Path().rglob("*"))


def test_a_dict_of_numpy_values_gives_what_the_typed_file_gives(shell):
    typed = """
seed: 18446744073709551615
replicas: 4
alpha: [0, 0.5, 1]
sweep: {task: perceptron, learner: formula, rule: y * (y*h < kappa), kappa: [0.1, 0.3],
        N: [10, 100], eta: [1, 2], noise: 1e-5}
"""
    shell("run", shell.write("typed.yaml", typed))
    keys = {
        "kappa": np.array([0.1, 0.3], np.float32),
        "N": np.logspace(1, 2, 2),
        "eta": pd.Series([1, 2]),
        "noise": np.array(1e-5),
        "flip": None,
    }
    sweep = {"seed": np.uint64(2**64 - 1), "replicas": np.int8(4), "alpha": np.linspace(0, 1, 3)}
    with learnsweep.run(sweep | {"sweep": RULE | keys}) as ds, learnsweep.open("typed.h5") as same:
        assert ds["eg"].notnull().all()
        xr.testing.assert_equal(ds[["eg", "theory_eg"]], same[["eg", "theory_eg"]])


def test_each_dict_has_its_own_file_and_is_computed_once(capfd):
    first = learnsweep.run(SMALL)
    assert "8 trajectories to compute" in capfd.readouterr().err
    again = learnsweep.run(SMALL)
    assert "trajectories to compute" not in capfd.readouterr().err
    other = learnsweep.run(SMALL, set={"seed": 2})
    assert first.encoding["source"] == again.encoding["source"] != other.encoding["source"]
    assert other.attrs["seed"] == 2
    assert [Path(name).suffix for name in folder_contents()] == ["", ".h5", ".h5"]


def test_a_path_is_run_and_extended_while_its_dataset_is_open(shell, monkeypatch):
    monkeypatch.setenv("HOME", str(shell.folder))
    shell.write("-my rule.yaml", json.dumps(SMALL))
    before = learnsweep.run("-my rule.yaml")
    more = {"N": np.array([50, 60]), "replicas": 6}
    after = learnsweep.run(Path("~/-my rule.yaml"), "~/-my rule.h5", set=more, threads=1)
    assert (before["eg"].shape, after["eg"].shape) == ((2, 4, 3), (4, 6, 3))
    np.testing.assert_array_equal(after["eg"][:2, :4], before["eg"])


def test_a_resumed_file_is_read_afresh_while_an_earlier_dataset_is_open():
    before = learnsweep.run(SMALL, "a.h5", no_theory=True)
    assert before["theory_eg"].isnull().all()
    assert learnsweep.run(SMALL, "a.h5")["theory_eg"].notnull().all()


def test_the_dataset_has_the_replicas_that_a_precision_added():
    ds = learnsweep.run(SMALL | {"replicas": 16, "precision": 0.01}, progress=True)
    last = learnsweep.ensemble(ds).isel(alpha=-1)
    assert (last["n"] > 16).all()
    assert (last["sem"] <= 0.01 * last["mean"]).all()


def test_ranks_give_the_same_bits():
    ds = learnsweep.run(SMALL, "ranks.h5", ranks=2)
    assert learnsweep.status(ds)["runs"][0]["ranks"] == 2
    np.testing.assert_array_equal(ds["eg"], learnsweep.run(SMALL)["eg"])


@pytest.mark.parametrize(
    "call",
    [
        *(learnsweep.run, learnsweep.check, learnsweep.theory, learnsweep.optimise),
        *(learnsweep.run_audit, learnsweep.submit, lambda sweep: learnsweep.run(sweep, ranks=2)),
    ],
)
def test_a_bad_sweep_raises_the_message_of_the_program_and_leaves_nothing(call):
    with pytest.raises(learnsweep.InputError) as refusal:
        call(with_keys(SMALL, nosie=0.1, eta=-1))
    message = str(refusal.value)
    assert all(word in message for word in ("nosie", "noise", "eta"))
    assert not any(word in message for word in (".yaml", "mpirun", "learnsweep: "))
    assert folder_contents() == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: learnsweep.run("lost.yaml"), "lost.yaml"),
        (lambda: learnsweep.status("lost.h5"), "lost.h5"),
        (lambda: learnsweep.rerun("lost.h5"), "lost.h5"),
        (lambda: learnsweep.run("alpha: 1\nsweep: {}"), "pass a dict"),
        (lambda: learnsweep.run([SMALL]), "is a list"),
        (lambda: learnsweep.run(with_keys(SMALL, rule=np.sign)), "rule: .*formula as text"),
        (lambda: learnsweep.run(with_keys(SMALL, N=np.array([]))), "N"),
        (lambda: learnsweep.run(with_keys(SMALL, eta=np.nan)), "eta"),
        (lambda: learnsweep.run(SMALL, "lost/a.h5"), "does not exist"),
        (lambda: learnsweep.run(SMALL, ranks=0), "ranks must be"),
        (lambda: learnsweep.run(SMALL, thread=2), "--thread"),
        (lambda: learnsweep.rerun("a.h5", points=[]), "selects no point"),
        (lambda: learnsweep.rerun("a.h5", where={"N": []}), "selects no point"),
        (lambda: learnsweep.status(xr.Dataset()), "one results file"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(learnsweep.InputError, match=message):
        call()
    assert folder_contents() == []


def test_the_program_is_found_on_the_path_or_its_absence_explained(shell, monkeypatch):
    monkeypatch.setenv("LEARNSWEEP", "/nowhere/learnsweep")
    with pytest.raises(learnsweep.ProgramError, match=r"/nowhere/learnsweep.*installing\.md"):
        learnsweep.run(SMALL)
    monkeypatch.delenv("LEARNSWEEP")
    monkeypatch.setenv("PATH", str(shell.folder))
    with pytest.raises(
        learnsweep.ProgramError, match=r"not on PATH.*wheel.*tools/demo.*LEARNSWEEP"
    ):
        learnsweep.check(SMALL)
    Path("learnsweep").symlink_to(shell.path)
    assert learnsweep.check(SMALL)["trajectories"] == 8
    with pytest.raises(learnsweep.ProgramError, match="launcher mpirun is not on PATH"):
        learnsweep.run(SMALL, ranks=2)


def test_an_older_program_is_named_and_still_used(shell, monkeypatch):
    answer = '[ "$1" = --version ] && echo learnsweep 0.1.0 && exit'
    older = shell.write("older", f'#!/bin/sh\n{answer}\nexec "{shell.path}" "$@"\n')
    older.chmod(0o755)
    monkeypatch.setenv("LEARNSWEEP", str(older))
    with pytest.warns(UserWarning, match=r"older has version 0\.1\.0, which is older"):
        assert learnsweep.check(SMALL)["trajectories"] == 8


def test_the_package_and_the_program_have_one_version(shell):
    assert shell("--version").stdout.splitlines()[0] == f"learnsweep {learnsweep.__version__}"


def test_a_run_needs_no_terminal(monkeypatch, capsys):
    def refuse():
        raise OSError("out of terminals")

    monkeypatch.setattr(os, "openpty", refuse)
    assert learnsweep.status(learnsweep.run(SMALL, progress=True))["done"] == 8
    assert "8 of 8 trajectories done" in capsys.readouterr().err


def test_a_launcher_that_fails_has_its_say():
    with pytest.raises(learnsweep.ProgramError, match="no-such-option"):
        learnsweep.run(SMALL, launcher="mpirun --no-such-option", ranks=2)


def test_failures_warn_and_rerun_mends_them():
    sweep = {"alpha": [0, 1e-6], "sweep": PLAIN | {"N": [10, 2_000_000], "engine": "full"}}
    with pytest.warns(UserWarning, match="trajectories failed") as caught:
        ds = learnsweep.run(sweep, memory="8M")
    assert caught[0].filename == __file__
    assert ds["eg"].isnull().all("alpha").values.tolist() == [[False], [True]]
    assert learnsweep.status(ds)["failed"] == 1
    assert learnsweep.rerun(ds)["done"] == 2


def test_status_finds_damage_and_rerun_selects():
    with learnsweep.run(SMALL, "a.h5") as ds:
        right = ds["eg"].values
    for choice in ({"verify": True}, {"where": {"kappa": 0.5}}, {"points": np.array([0, 1])}):
        with h5py.File("a.h5", "r+") as file:
            file["eg"][1, 0, 1] = 7
        assert [d["point"] for d in learnsweep.status("a.h5", verify=True)["damaged"]] == [1]
        assert learnsweep.rerun("a.h5", **choice)["complete"]
        with learnsweep.open("a.h5") as ds:
            np.testing.assert_array_equal(ds["eg"], right)


def test_a_time_limit_warns_and_the_bar_shows_the_progress(capfd):
    with pytest.warns(UserWarning, match="stopped early"):
        ds = learnsweep.run(ENDLESS, time_limit=datetime.timedelta(seconds=1), progress=True)
    assert ds["eg"].isnull().all()
    assert "| 0 of 2 trajectories" in capfd.readouterr().err


@contextlib.contextmanager
def python_on_a_terminal(shell, code):
    """Yields the process, and a function that waits until the terminal has shown some text."""
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    shown = bytearray()

    def has_shown(text):
        with contextlib.suppress(OSError):
            shown.extend(os.read(ours, 2**16))
        return text.encode() in shown

    subprocess.run(["stty", "cols", "100", "rows", "24"], stdin=theirs, check=True)
    process = subprocess.Popen([sys.executable, "-c", code], stderr=theirs, start_new_session=True)
    try:
        yield process, lambda text: shell.wait_until(lambda: has_shown(text))
    finally:
        shell.kill(process)
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("ranks", [None, 2])
def test_ctrl_c_checkpoints_and_the_same_call_resumes(shell, capfd, ranks):
    code = f"import learnsweep; learnsweep.run({ENDLESS}, ranks={ranks}, no_theory=True)"
    with python_on_a_terminal(shell, code) as (process, wait_for):
        wait_for(" left")
        os.killpg(process.pid, signal.SIGINT)
        wait_for("KeyboardInterrupt")
        assert process.wait() == -signal.SIGINT
    (path,) = Path("learnsweep-results").glob("*.h5")
    assert not learnsweep.status(path)["running"]
    assert list(Path(f"{path}.checkpoints").iterdir())
    with pytest.warns(UserWarning, match="stopped early"):
        learnsweep.run(ENDLESS, ranks=ranks, time_limit="0.5s")
    assert "(2 from a saved state)" in capfd.readouterr().err


def test_a_run_saves_its_work_and_ends_when_python_is_killed(shell):
    code = f"import learnsweep; learnsweep.run({ENDLESS}, 'a.h5', no_theory=True)"
    with python_on_a_terminal(shell, code) as (process, wait_for):
        wait_for(" left")
        process.kill()
        shell.wait_until(lambda: not learnsweep.status("a.h5")["running"])
    assert list(Path("a.h5.checkpoints").iterdir())


def test_theory_is_that_of_a_run():
    network = {"task": "committee", "learner": "network", "N": 50, "start": "exact", "r0": 0.1}
    sweep = {
        "alpha": [0, 0.5, 1],
        "measure": {"q_1": "2 * eg"},
        "sweep": [
            RULE | {"rule": "-min(y*h - kappa, 0) * y", "kappa": [0, 0.5], "N": 50},
            PLAIN | {"N": 50, "alpha_max": 0.5, "inputs": ["gaussian", "mixed"]},
            network | {"K": [1, 3], "eta_output": 0.5},
        ],
    }
    theory, ds = learnsweep.theory(sweep), learnsweep.run(sweep)
    assert {"theory_eg", "theory_q_1", "theory_Q", "theory_R", "theory_v"} <= set(theory)
    assert theory["theory_Q"][-1].notnull().all()
    for name, variable in theory.variables.items():
        assert variable.dims == ds[name].dims
        np.testing.assert_array_equal(variable, ds[name], err_msg=name)
    chosen = learnsweep.grid(learnsweep.select(theory, learner="formula"))
    np.testing.assert_array_equal(chosen["theory_eg"].sel(kappa=0.5), ds["theory_eg"][1])


def test_check_and_audit_return_what_the_commands_print(shell):
    file = shell.write("small.yaml", json.dumps(SMALL))
    assert learnsweep.check(file) == json.loads(shell("check", file, "--json").stdout)
    sweep = {"alpha": [1], "sweep": {"task": "linear", "learner": "bayes", "noise": 0.5, "N": 10}}
    printed = shell("audit", shell.write("bayes.yaml", json.dumps(sweep)), "--json").stdout
    assert learnsweep.run_audit(sweep) == json.loads(printed)


def test_an_optimised_sweep_can_be_passed_on(capfd):
    grid = {"task": "linear", "learner": "sgd", "noise": 0.5, "N": "1e3"}
    sweep = {"alpha": [0, 10], "sweep": grid}
    best = learnsweep.optimize(sweep, "best.yaml", knots=6)
    assert "gain over the best constant rate" in capfd.readouterr().err
    assert best["sweep"][0]["N"] == 1000
    optimum = learnsweep.theory(best)["theory_eg"]
    xr.testing.assert_identical(optimum, learnsweep.theory("best.yaml")["theory_eg"])
    constant = learnsweep.theory(with_keys(sweep, eta=np.linspace(0.05, 1, 20)))["theory_eg"]
    assert optimum[0, -1] < constant[:, -1].min()


def test_a_printed_sweep_is_read_as_the_program_reads_it():
    found = from_yaml("{N: [010, 1e3, 10^3], on: 1, rule: y, seed: 18446744073709551615}")
    assert found == {"N": [10, 1000, "10^3"], "on": 1, "rule": "y", "seed": 2**64 - 1}


def test_submit_hands_a_dict_to_sbatch(shell, monkeypatch):
    sbatch = shell.write("sbatch", '#!/bin/bash\necho "$@" >asked\nbash "${@: -1}" >&2 && echo 7\n')
    sbatch.chmod(0o755)
    monkeypatch.setenv("PATH", f"{shell.folder}:{os.environ['PATH']}")
    options = {"sbatch": "--ntasks=2 --time=10", "launcher": ["mpirun", "--oversubscribe", "-n", 2]}
    assert "--ntasks=2" in learnsweep.submit(SMALL, dry_run=True, **options)["script"]
    assert not Path("asked").exists()
    job = learnsweep.submit(SMALL, **options)
    assert job["job"] == 7
    assert learnsweep.status(job["output"])["done"] == 8
    assert learnsweep.run(SMALL).encoding["source"] == job["output"]
    assert learnsweep.submit(job["output"], points=[1], **options) == job


def test_equal_dicts_share_one_results_file():
    grid = {"task": "perceptron", "learner": "hebb", "N": 10}
    learnsweep.run({"alpha": [1], "sweep": grid})
    learnsweep.run({"sweep": dict(reversed(grid.items())), "alpha": [1.0]}).close()
    (path,) = Path("learnsweep-results").glob("*.h5")
    # The name that release cff785e gave it.
    former = path.rename(path.with_name("sweep-de076574b698.h5"))
    learnsweep.run({"sweep": grid, "alpha": [1]})
    assert list(Path("learnsweep-results").glob("*.h5")) == [former]


def test_a_data_file_is_named_from_the_current_folder_and_its_changes_are_noticed():
    x = np.random.default_rng(1).normal(size=(40, 3))
    sweep = {"alpha": [5], "sweep": {"task": "data", "file": Path("my data.h5"), "learner": "sgd"}}
    found = []
    for column in (0, 1):
        learnsweep.write_data("my data.h5", x, x[:, column] > 0)
        found.append(learnsweep.run(sweep))
        assert found[-1]["file"].values.tolist() == ["my data.h5"]
    assert found[0]["checksum_of_file"] != found[1]["checksum_of_file"]
