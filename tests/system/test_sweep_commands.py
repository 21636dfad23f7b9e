"""The command line's frame, and the commands that only read: check, theory and models."""

import csv
import json
import math
import resource
from pathlib import Path

import numpy as np
import pytest

from learnsweep import write_data

SWEEPS = sorted((Path(__file__).resolve().parents[2] / "jobs" / "sweeps").glob("*.yaml"))
HEBB = "alpha: [0, 1, 4]\nsweep:\n  task: perceptron\n  learner: hebb\n  N: [10, 100]\n"
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30))


@pytest.mark.parametrize("sweep", SWEEPS, ids=lambda path: path.name)
def test_every_shipped_sweep_passes_check(learnsweep, sweep):
    report = json.loads(learnsweep("check", sweep, "--json").stdout)
    assert {point["engine"] for point in report["points"]} <= {"full", "reduced"}
    assert min(report["core_hours"], report["memory_bytes"], report["file_bytes"]) > 0


def test_a_missing_observable_is_counted_and_located(learnsweep):
    grid = "{task: perceptron, learner: bayes, N: [10, 20], noise: 0.5, inputs: [gaussian, mixed]}"
    sweep = learnsweep.write(
        "s.yaml", f"replicas: 2\nalpha: [0, 1]\nrecord: [kl_plugin]\nsweep: {grid}"
    )
    errors = learnsweep("check", sweep).stderr
    assert "kl_plugin is not defined for 2 of this grid's 4 points" in errors
    assert "inputs=mixed" in errors


def test_check_predicts_the_file_size(learnsweep):
    sweep = learnsweep.write("s.yaml", HEBB + "replicas: 5000\n")
    predicted = json.loads(learnsweep("check", sweep, "--json").stdout)["file_bytes"]
    learnsweep("run", sweep)
    assert predicted == pytest.approx((learnsweep.folder / "s.h5").stat().st_size, rel=0.2)


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("command", ["check", "run"])
def test_bad_input_is_reported_once_and_writes_nothing(learnsweep, command, ranks):
    sweep = learnsweep.write("s.yaml", HEBB + "  nosie: 1\n")
    result = learnsweep(command, "s.yaml", ranks=ranks, expect=2)
    assert result.stderr.count("s.yaml:6: nosie: unknown key. Did you mean noise?") == 1
    assert list(learnsweep.folder.iterdir()) == [sweep]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ([], "[OPTIONS]"),
        (["chekc"], "Did you mean check?"),
        (["check"], "SWEEP"),
        (["check", "s.yaml", "--jsno"], "--json"),
        (["help", "chekc"], "Did you mean check?"),
        (["--json", "check", "s.yaml"], "not a command"),
        (["check", "s.yaml", "--json=false"], "takes no value"),
        (["check", "s.yaml", "--set"], "--set"),
        (["check", "s.yaml", "run"], 'unexpected argument "run"'),
        (["submit", "s.yaml", "t.yaml", "--", "-n2"], 'unexpected argument "t.yaml"'),
        (["check", "missing.yaml"], "No such file"),
        (["check", "."], "directory"),
    ],
)
def test_bad_command_lines(learnsweep, arguments, hint):
    assert hint in learnsweep(*arguments, expect=2).stderr


@pytest.mark.parametrize(
    "text", [BOMB, "[" * 2**20, "- " * 2**19, "#" * 2**21], ids=["bomb", "flow", "block", "long"]
)
def test_oversized_files_are_refused_in_little_memory(learnsweep, text):
    if b"__asan_init" in learnsweep.path.read_bytes():
        pytest.skip("AddressSanitizer reserves terabytes of address space")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    sweep = learnsweep.write("s.yaml", text)
    assert "limit" in learnsweep("check", sweep, expect=2, preexec_fn=cap).stderr


def test_help_and_version(learnsweep):
    for words in (["check", "--help"], ["help", "check"], ["-h", "check"]):
        assert "--set" in learnsweep(*words).stdout
    assert "rerun" in learnsweep("help").stdout
    assert learnsweep("--version", ranks=2).stdout.count("instruction set") == 1


def test_a_file_may_have_the_name_of_a_command(learnsweep):
    learnsweep.write("run", HEBB)
    assert "2 points" in learnsweep("check", "run").stdout


def test_a_failed_write_is_an_error(learnsweep):
    with Path("/dev/full").open("w") as full:
        assert "standard output" in learnsweep("--help", stdout=full, expect=1).stderr


def test_theory_of_the_hebb_rule(learnsweep):
    sweep = learnsweep.write("s.yaml", HEBB)
    text = learnsweep("theory", sweep, "--set", "eta=[1, 2]").stdout
    rows = list(csv.DictReader(text.splitlines()))
    assert len(rows) == 12
    for row in rows:
        eta, alpha = float(row["eta"]), float(row["alpha"])
        r = eta * alpha * math.sqrt(2 / math.pi)
        assert float(row["theory_r"]) == pytest.approx(r, abs=1e-6)
        assert float(row["theory_q"]) == pytest.approx(1 + r * r + eta * eta * alpha, rel=1e-6)


def test_models_agrees_with_check(learnsweep):
    models = json.loads(learnsweep("models", "--json").stdout)
    grids = [c["example"] | {"engine": c["engines"]} for c in models["combinations"]]
    write_data(learnsweep.folder / "data.h5", np.eye(20), np.arange(20) % 2)
    sweep = learnsweep.write("all.json", json.dumps({"alpha": 1, "sweep": grids}))
    points = json.loads(learnsweep("check", sweep, "--json").stdout)["points"]
    assert len(points) == sum(len(grid["engine"]) for grid in grids)

    refused = {(c["task"], c["learner"]) for c in models["refused"]}
    assert {("linear", "perceptron"), ("axis", "hebb")} <= refused
    assert not {name for task, name in refused if task in ("perceptron", "logistic", "formula")}
    assert "bayes-scalar" in learnsweep("models").stdout


def test_measured_rates_change_only_the_times(learnsweep):
    points = {"task": "perceptron", "learner": ["hebb", "bayes"], "N": [20, 300]}
    sweep = learnsweep.write("rates.yaml", json.dumps({"alpha": [5], "sweep": points}))

    def check():
        return json.loads(learnsweep("check", sweep, "--json", "--keep-state").stdout)

    nominal = check()
    del learnsweep.environment["LEARNSWEEP_NOMINAL_RATES"]
    measured = check()
    assert measured["file_bytes"] == nominal["file_bytes"]
    for own, other in zip(measured["points"], nominal["points"], strict=True):
        assert 0 < own.pop("core_hours") != other.pop("core_hours")
        assert own == other
