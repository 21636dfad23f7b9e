"""`optimise` finds the best schedule, and prints a sweep that runs."""

import csv
import json
import math
import re

import h5py
import numpy as np
import pytest
from scipy import optimize

COMMITTEE = """
replicas: 64
alpha: [0, 150]
sweep: {task: committee, learner: sgd, N: 2000, noise: 0.3, start: exact, q0: 0.5, r0: 0.1}
"""


def optimised(learnsweep, text, *options):
    result = learnsweep("optimise", learnsweep.write("given.yaml", text), *options)
    return learnsweep.write("best.yaml", result.stdout)


def last_errors(learnsweep, sweep, *options):
    rows = list(csv.DictReader(learnsweep("theory", sweep, *options).stdout.splitlines()))
    end = max(float(row["alpha"]) for row in rows)
    return np.array(
        [float(row["theory_eg"] or "inf") for row in rows if float(row["alpha"]) == end]
    )


def stated(sweep, label):
    return [float(x) for x in re.findall(rf"{label}: ([-+.e\d]+)", sweep.read_text())]


def points_of(learnsweep, sweep):
    return json.loads(learnsweep("check", sweep, "--json").stdout)["points"]


def least_linear_error(noise, alpha):
    """E = 2 eg obeys E' = η²(E + σ²) − 2ηE, which is least at η = E/(E + σ²). It starts at 2."""

    def time_left(log_error):
        return math.log(2) - log_error + noise**2 * (math.exp(-log_error) - 0.5) - alpha

    return math.exp(optimize.brentq(time_left, -100, 1)) / 2


@pytest.mark.parametrize(("noise", "alpha"), [(0.5, 100), (0.1, 10), (2, 10_000), (0, 5)])
def test_the_linear_task_reaches_its_closed_form(learnsweep, noise, alpha):
    grid = f"{{task: linear, learner: sgd, N: 1000, noise: {noise}, eta: 0.3}}"
    best = optimised(learnsweep, f"alpha: [0, {alpha}]\nsweep: {grid}")
    [error] = last_errors(learnsweep, best)
    assert 1 - 1e-6 < error / least_linear_error(noise, alpha) < 1.002
    assert stated(best, "with this schedule") == [pytest.approx(error, rel=1e-5)]


def test_a_committee_beats_every_constant_rate_in_theory_and_simulation(learnsweep):
    best = optimised(learnsweep, COMMITTEE)
    [error] = last_errors(learnsweep, best)
    rates = "--set=eta={from: 0.05, to: 3, points: 40, spacing: log}"
    constant = last_errors(learnsweep, "given.yaml", rates).min()
    [claimed] = stated(best, "with the best constant rate")
    assert 0.98 * constant < claimed <= constant
    assert error < 0.7 * claimed

    def simulated(*arguments):
        learnsweep("run", *arguments, "-o", "run.h5", "--overwrite", "--no-theory")
        with h5py.File(learnsweep.folder / "run.h5") as file:
            eg = file["eg"][:, :, -1]
        return eg.mean(axis=1), eg.std(axis=1, ddof=1) / math.sqrt(eg.shape[1])

    [mean], [sem] = simulated(best)
    assert abs(mean - error) < 4 * sem + 0.01 * error
    means, sems = simulated("given.yaml", "--set=eta={from: 0.1, to: 2, points: 9, spacing: log}")
    assert (means - 4 * sems > mean + 4 * sem).all()


def simulated_mean(learnsweep, sweep, name):
    learnsweep("run", sweep, "-o", "run.h5", "--overwrite", "--no-theory")
    with h5py.File(learnsweep.folder / "run.h5") as file:
        values = file[name][0, :, -1]
    return values.mean(), values.std(ddof=1) / math.sqrt(values.size)


def test_a_steep_spectrum_gets_what_its_schedule_promises(learnsweep):
    grid = "task: linear, learner: sgd, spectrum: j^-2, shells: 12, N: 1e6, q0: 0, noise: 0.1"
    best = optimised(learnsweep, f"replicas: 4096\nalpha: [0.001]\nsweep: {{{grid}, eta: 0.2}}")
    [promised] = stated(best, "with this schedule")
    assert promised < stated(best, "with the best constant rate")[0] < stated(best, "as given")[0]
    mean, sem = simulated_mean(learnsweep, best, "eg")
    assert abs(mean - promised) < 4 * sem < 0.15 * promised


@pytest.mark.slow
def test_the_named_measure_is_minimised(learnsweep):
    text = """
replicas: 64
alpha: [20]
measure: {wrong: mean(y*f < 0)}
sweep: {task: formula, target: sign(b), learner: network, K: 1, activation: linear, N: 2000,
        weight_decay: 0.5}
"""
    squared = optimised(learnsweep, text, "--observable", "eg", "--knots", "2")
    with_squared, _ = simulated_mean(learnsweep, squared, "wrong")
    best = optimised(learnsweep, text, "--observable", "wrong", "--knots", "2")
    assert "theory_wrong at alpha = 20" in best.read_text()
    [promised] = stated(best, "with this schedule")
    mean, sem = simulated_mean(learnsweep, best, "wrong")
    assert abs(mean - promised) < 4 * sem + 0.01 * promised
    assert mean < with_squared


def test_a_measure_can_prefer_another_schedule_than_eg(learnsweep):
    grid = "{task: linear, learner: sgd, N: 1000, noise: 0.5}"
    text = f"alpha: [5]\nmeasure: {{short: eg + q}}\nsweep: {grid}"
    best = optimised(learnsweep, text, "--observable", "short", "--knots", "3")
    [promised] = stated(best, "with this schedule")
    [row] = csv.DictReader(learnsweep("theory", best).stdout.splitlines())
    assert float(row["theory_short"]) == pytest.approx(promised, rel=1e-5)
    [for_eg] = csv.DictReader(learnsweep("theory", optimised(learnsweep, text)).stdout.splitlines())
    assert promised < 0.9 * float(for_eg["theory_short"])


@pytest.mark.parametrize(
    ("name", "reason"),
    [("nothing", "no observable named nothing"), ("Q", "single number"), ("low", "negative")],
)
def test_an_observable_without_a_minimum_is_refused(learnsweep, name, reason):
    text = COMMITTEE.replace("150", "2") + "measure: {low: -q}"
    sweep = learnsweep.write("s.yaml", text)
    assert reason in learnsweep("optimise", sweep, "--observable", name, expect=2).stderr


def test_the_rest_of_the_sweep_is_kept(learnsweep):
    text = """
seed: 7
replicas: 16
precision: 0.1
alpha: [0, 2, 4]
measure: {length: sqrt(q)}
sweep:
  - &grid {task: perceptron, learner: formula, rule: y * (y*h < kappa), kappa: 0.5, N: [100, 400],
           r0: 0.1, replicas: 3200/N}
  - {<<: *grid, N: 50, eta_decay: 1, eta_time: 3, alpha_max: 2, precision: none}
  - {<<: *grid, N: 100, replicas: 40, precision: 0.05}
"""
    best = optimised(learnsweep, text, "--knots", "3")
    before, after = points_of(learnsweep, "given.yaml"), points_of(learnsweep, best)
    for old, new in zip(before, after, strict=True):
        assert new["schedule"].count(",") == 2 * 3
        assert new["eta_decay"] == 0
        changed = {key for key in old | new if old.get(key) != new.get(key)}
        assert changed <= {"schedule", "eta_decay", "eta_time", "core_hours", "memory_bytes"}
    assert after[0]["schedule"] == after[1]["schedule"]
    assert "seed: 7" in best.read_text()
    assert "length" in best.read_text()


@pytest.mark.parametrize(
    ("grid", "reason"),
    [
        ("task: perceptron, learner: bayes", "It has no learning rate"),
        ("task: perceptron, learner: hebb, pool: 10", "No flow: "),
        ("task: committee, learner: sgd", "start: exact with r0 above 0"),
        ("task: linear, learner: sgd, eta: 0", "Its eta is 0"),
    ],
)
def test_a_point_without_an_optimum_is_refused_with_the_reason(learnsweep, grid, reason):
    sweep = learnsweep.write("s.yaml", f"alpha: [0, 5]\nsweep: {{{grid}, N: 20}}")
    result = learnsweep("optimize", sweep, expect=2)
    assert reason in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("knots", ["1", "201", "2.5", "many"])
def test_bad_knots_are_refused(learnsweep, knots):
    sweep = learnsweep.write("s.yaml", COMMITTEE)
    assert "from 2 to 200" in learnsweep("optimise", sweep, "--knots", knots, expect=2).stderr
