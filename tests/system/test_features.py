"""Features and fixed teachers, against NumPy on the recorded weights and matrices."""

import json

import direct
import h5py
import numpy as np
import pytest
from runs import DONE

BASE = {"task": "linear", "learner": "sgd", "N": 12, "latent_size": 20, "eta": 0.3}
NETWORK = {"learner": "network", "K": 2, "activation": "erf"}
CASES = [
    {"spectrum": "j^-1", "teacher_components": "j^-0.3"},
    {"latent_size": 5, "task": "perceptron", "learner": "adatron", "optimiser": "adam"},
    {"latent_size": 9, "inputs": "binary", "task": "committee"} | NETWORK,
    {"inputs": "mixed", "atom": "teacher", "task": "perceptron", "learner": "hebb"},
    {"task": "mixture", "signal": 1.5, "centres": "xor"} | NETWORK,
    {"feature_map": "relu", "spectrum": "j^-1", "pool": 2},
    {"feature_map": "sign(u)", "latent_size": 40, "task": "perceptron", "learner": "hebb"},
    {"feature_map": "max(u - 0.5, 0)", "latent_size": 3},
    {"feature_map": "tanh", "inputs": "student-t", "dof": 9, "teacher_drift": 0.1},
    {"feature_map": "relu", "task": "mixture", "signal": 1, "flip": 0.1, "learner": "hebb"},
    {"feature_map": "erf", "task": "mixture", "signal": 1.5, "centres": "xor"} | NETWORK,
    {"feature_map": "u^2", "task": "formula", "target": "b^2"} | NETWORK,
]
QUICK = (1, 5, 6, 9)
TESTS = 400_000


def run(learnsweep, keys, alpha=(5,), replicas=1, **top):
    sweep = {"alpha": alpha, "replicas": replicas, "record": ["weights", "features"], "sweep": keys}
    learnsweep("run", learnsweep.write("sweep.yaml", json.dumps(sweep | top)))
    return h5py.File(learnsweep.folder / "sweep.h5")


@pytest.mark.parametrize(
    "case",
    [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in range(len(CASES))],
)
def test_averages_are_those_on_the_real_features(learnsweep, case):
    keys = BASE | CASES[case]
    measure = direct.MEASURES | {"shifted": "mean((f - 1)^2)"}
    with run(learnsweep, keys, measure=measure) as file:
        assert file["status"][0, 0] == DONE
        random = np.random.default_rng(1)
        found = direct.measured(file, keys, 0, -1, TESTS, random)
        vectors, features = direct.vectors_of(file, keys, 0, -1), file["feature_matrix"][0, 0]
        answers, _ = direct.answers_and_labels(keys, *vectors, TESTS, random, features)
        squares = (answers - 1) ** 2
        found["shifted"] = squares.mean(), squares.std() / np.sqrt(squares.size)
        for name, (mean, error) in found.items():
            assert file[name][0, 0, -1] == pytest.approx(mean, abs=0.005 * mean + 4.5 * error), name


def test_sampled_error_rates_keep_their_accuracy(learnsweep):
    """A map that is all but linear is sampled like any other, and its error is an angle."""
    keys = BASE | {"task": "perceptron", "learner": "adatron", "eta": 1, "N": 40, "latent_size": 32}
    with run(learnsweep, keys | {"feature_map": "u + 1e-9*u^3"}, (1, 100), 8) as file:
        exact = np.arccos(file["r"][0] / np.sqrt(file["q"][0])) / np.pi
        errors = file["eg"][0] / exact - 1
    assert exact[:, 1].max() < 0.25  # below this, the test inputs are weighted
    assert 0 < np.sqrt(np.mean(errors**2)) < 0.003


def test_a_committee_keeps_its_prior_where_the_features_never_go(learnsweep):
    keys = {"task": "committee", "learner": "bayes", "noise": 0.5, "q0": 0.5}
    record = ["covariance", "features", "weights"]
    with run(learnsweep, keys | {"N": 6, "latent_size": 4}, (0, 5), record=record) as file:
        unseen = np.kron(np.eye(2), np.linalg.svd(file["feature_matrix"][0, 0])[0][:, 4:])
        assert file["C"][0, 0, 1] @ unseen == pytest.approx(unseen / 6)
        assert file["w"][0, 0, 1] @ unseen == pytest.approx(file["w"][0, 0, 0] @ unseen)


def test_check_foresees_features_that_do_not_fit(learnsweep):
    """Only a map that is not linear needs the whole matrix."""
    keys = BASE | {"N": 2000, "latent_size": 10**6, "feature_map": ["linear", "relu"]}
    sweep = learnsweep.write("large.yaml", json.dumps({"alpha": [1], "sweep": keys}))
    points = json.loads(learnsweep("check", sweep, "--json").stdout)["points"]
    assert 2 * 8 * 2000**2 < points[0]["memory_bytes"] < 2e8
    assert 8 * 2e9 < points[1]["memory_bytes"] < 9 * 2e9


@pytest.mark.parametrize("name", ["relu", "sign(u)", "tanh", "max(u - 0.5, 0)"])
def test_overlaps_are_the_moments_of_the_fields(learnsweep, name):
    """Two latent components leave many features nearly parallel, and allow a fine grid."""
    with run(learnsweep, BASE | {"latent_size": 2, "feature_map": name}) as file:
        radius, weights = np.polynomial.legendre.leggauss(200)
        radius = 4 * (radius + 1)
        angle = (np.arange(5000) + 0.5) * 2 * np.pi / 5000
        c = radius[:, None, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        h = direct.MAPS[name](c @ file["feature_matrix"][0, 0].T / np.sqrt(2)) @ file["w"][0, 0, 0]
        b = c @ file["teacher"][0, 0, :2]
        density = 4 * weights * radius * np.exp(-(radius**2) / 2)
        tolerance = 2e-3 if name == "sign(u)" else 1e-5
        for key, values in {"q": h * h, "r": h * b, "eg": (h - b) ** 2 / 2}.items():
            assert file[key][0, 0, 0] == pytest.approx(density @ values.mean(axis=1), abs=tolerance)


@pytest.mark.parametrize("latent_size", [6, 12, 600])
def test_runs_follow_the_exact_recursion_of_their_own_features(learnsweep, latent_size):
    keys = BASE | {"latent_size": latent_size, "spectrum": "j^-2", "teacher_components": "j^-0.3"}
    with run(learnsweep, keys | {"q0": 0, "noise": 0.2}, (1, 10), 200) as file:
        found, matrices = file["eg"][0], file["feature_matrix"][0]
        teacher = file["teacher"][0, 0, :latent_size]
    spreads = np.sqrt(direct.variances(keys))
    wanted = np.arange(1, latent_size + 1) ** -0.3
    assert teacher == pytest.approx(wanted / np.linalg.norm(spreads * wanted))
    _, roots, axes = np.linalg.svd(matrices * spreads / np.sqrt(latent_size), full_matrices=False)
    errors, gains = (axes @ (spreads * teacher)) ** 2, 0.3 / 12 * roots**2
    missed = 1 - errors.sum(axis=1)
    curve = []
    for _ in range(120):
        kick = errors.sum(axis=1) + missed + 0.2**2
        errors = (1 - 2 * gains + 2 * gains**2) * errors + gains**2 * kick[:, None]
        curve.append((errors.sum(axis=1) + missed) / 2)
    ratios = found / np.array(curve)[[11, 119]].T
    assert (abs(ratios.mean(axis=0) - 1) < 4.5 * ratios.std(axis=0) / np.sqrt(200)).all()


def test_several_fixed_teachers_are_made_orthonormal_in_turn(learnsweep):
    keys = {"task": "committee", "M": 2, "N": 9, "teacher_components": "cos(unit*j)"} | NETWORK
    with run(learnsweep, keys) as file:
        found = file["teacher"][0, 0].reshape(2, 9)
    frame, triangle = np.linalg.qr(np.cos(np.outer(np.arange(1, 10), [1, 2])))
    assert found == pytest.approx((frame * np.sign(np.diag(triangle))).T)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"teacher_components": "1/j", "teacher_spectrum": "1/j"}, "draws one at random"),
        ({"teacher_components": "1/j", "teacher_drift": 0.1}, "fixes the teacher"),
        ({"teacher_components": "0*j"}, "0 everywhere"),
        ({"teacher_components": "1/(j - 1)"}, "gives inf at j = 1"),
        ({"teacher_components": "1/j", "task": "committee"}, "depend on unit"),
        ({"teacher_components": "j^-unit", "task": "committee", "shells": 2}, "parallel"),
        ({"latent_size": 2, "task": "committee", "M": 3}, "too few for 3 teachers"),
        ({"shells": 21}, "raise latent_size"),
        ({"feature_map": "1/u"}, "no finite mean square"),
        ({"feature_map": "log(u)"}, "no finite mean square"),
        ({"engine": "reduced"}, "features"),
    ],
)
def test_refusals_name_their_cause(learnsweep, changes, complaint):
    sweep = learnsweep.write("bad.yaml", json.dumps({"alpha": [1], "sweep": BASE | changes}))
    result = learnsweep("check", sweep, expect=None)
    assert result.returncode != 0
    assert complaint in result.stderr
