"""Wide students, biases and classes, as a user types them."""

import json

import direct
import h5py
import numpy as np
import pytest
from scipy import integrate, stats

WIDE = {"task": "committee", "learner": "network", "K": 70, "N": 6, "output_weights": "z/K"}
ARGMAX = {"task": "argmax", "learner": "sgd", "M": 3, "N": 20}


@pytest.fixture
def sweep(learnsweep):
    def write(grid, name="s", **top):
        text = json.dumps({"alpha": [0, 2], "sweep": grid} | top)
        return learnsweep.write(f"{name}.yaml", text)

    return write


@pytest.fixture
def results(learnsweep, sweep):
    def run(grid, name="s", **top):
        learnsweep("run", sweep(grid, name, **top), "--no-theory")
        return h5py.File(learnsweep.folder / f"{name}.h5")

    return run


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (WIDE | {"K": 10_001}, "at most 10000"),
        (WIDE | {"M": 33, "N": 100}, "at most 32 units"),
        (WIDE | {"M": 7}, "too few for M = 7"),
        (WIDE | {"start": "exact"}, "Use start: random"),
        (WIDE | {"engine": "reduced"}, "K and M of at most 32"),
        (WIDE | {"loss": "softmax"}, "logistic is the same loss"),
        (WIDE | {"output_weights": "class"}, "has one output"),
        (WIDE | {"student_bias": "1/(unit - 2)"}, "for unit 2"),
        (ARGMAX | {"learner": "bayes"}, "Use one of sgd, network"),
        (ARGMAX | {"loss": "square"}, "needs softmax"),
        (ARGMAX | {"M": 1}, "at least two classes"),
        (ARGMAX | {"M": 21}, "Set N to 21"),
        (ARGMAX | {"task": "mixture", "centres": "orthogonal", "learner": "hebb"}, "multiclass"),
    ],
)
def test_bad_input_is_refused_with_its_cause(learnsweep, sweep, keys, cause):
    assert cause in learnsweep("check", sweep(keys), expect=2).stderr


def test_labels_must_be_among_a_files_classes(learnsweep, sweep):
    with h5py.File(learnsweep.folder / "d.h5", "w") as file:
        file["x"], file["y"], file["classes"] = np.eye(4), [0, 1, 2, 3], list("abc")
    data = {"task": "data", "file": "d.h5", "learner": "sgd"}
    assert "from 0 to 2, but holds 3" in learnsweep("check", sweep(data), expect=2).stderr


def test_a_wide_student_has_q_only_if_asked(results):
    with results(WIDE | {"K": [64, 65]}) as file:
        assert file["Q"].shape[-1] == 64
        assert np.isfinite(file["Q"][0, ..., :64, :]).all()
        assert np.isnan(file["Q"][1]).all()
    with results(WIDE, "asked", record=["Q", "weights"]) as file:
        w = file["w"][0, 0, -1].reshape(70, -1)
        np.testing.assert_allclose(file["Q"][0, 0, -1], w @ w.T, atol=1e-13)


def test_asking_for_what_is_recorded_anyway_adds_to_the_same_file(results):
    for record in ([], ["Q"], ["q"]):
        with results(WIDE | {"K": 4}, record=record) as file:
            assert file.attrs["record"] in ("", b"")


def test_a_size_that_does_not_fit_is_foreseen_and_fails_alone(learnsweep, sweep):
    path = sweep(WIDE | {"K": [40, 10_000], "N": 10_000}, alpha=[0.001])
    foreseen = learnsweep("check", path, "--memory", "500M", expect=None)
    assert "point 1 needs" in foreseen.stderr
    learnsweep("run", path, "--memory", "500M", expect=None)
    with h5py.File(learnsweep.folder / "s.h5") as file:
        assert np.isfinite(file["eg"][0]).all()
        assert b"memory" in file["message"][1].tobytes()


def squared_error_in_the_plane(keys, weights, teachers, scalars):
    """By a product rule, at N = 2."""
    nodes = np.linspace(-8, 8, 801)
    x = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    answers = np.concatenate(
        [direct.answers_to(keys, part @ weights.T, *scalars) for part in np.array_split(x, 50)]
    )
    labels = direct.ACTIVATIONS[keys.get("teacher_activation", keys["activation"])](x @ teachers.T)
    return np.average((answers - labels.sum(axis=1)) ** 2 / 2, weights=np.exp(-(x**2).sum(1) / 2))


@pytest.mark.parametrize(
    "keys",
    [
        {"activation": "erf"},
        {"activation": "relu"},
        {"activation": "tanh", "teacher_activation": "erf", "student_bias": "z", "eta_bias": 1},
    ],
)
def test_the_sum_over_many_pairs_is_exact(results, keys):
    keys = WIDE | {"K": 40, "N": 2, "M": 1, "eta": 0.5} | keys
    with results(keys, alpha=[10], record=["weights"]) as file:
        exact = squared_error_in_the_plane(keys, *direct.vectors_of(file, keys, 0, 0))
        assert file["eg"][0, 0, 0] == pytest.approx(exact, rel=2e-4)


@pytest.mark.parametrize("size", [12, 100, 4200])
@pytest.mark.parametrize("inputs", ["sphere", "binary", "mixed"])
def test_a_wide_linear_student_has_the_error_of_its_sum(results, inputs, size):
    keys = WIDE | {"K": 40, "N": size, "activation": "linear", "inputs": inputs, "q0": 1}
    keys |= {"task": "linear", "output_weights": "1/sqrt(K)"}
    if inputs == "mixed":
        keys["atom"] = "zero"
    with results(keys, alpha=[0], record=["weights"]) as file:
        miss = file["w"][0, 0, 0].reshape(40, -1).sum(axis=0) / 40**0.5
        miss -= file["teacher"][0, 0, :size]
        exact = miss @ miss / (4 if inputs == "mixed" else 2)
        assert file["eg"][0, 0, 0] == pytest.approx(exact, rel=0.1 if size > 100 else 0.04)


@pytest.mark.parametrize(("classes", "signal"), [(3, 1), (4, 8), (12, 3), (12, 9), (40, 2)])
def test_the_best_student_of_orthogonal_clusters_has_the_known_error(results, classes, signal):
    keys = {"task": "mixture", "centres": "orthogonal", "M": classes, "signal": signal, "N": 100}
    keys |= {"learner": "sgd", "start": "exact", "r0": 1}

    def missed(z):
        return -stats.norm.pdf(z) * np.expm1((classes - 1) * stats.norm.logcdf(z + signal))

    with results(keys, alpha=[0]) as file:
        exact = integrate.quad(missed, -12, 12, epsabs=0)[0]
        assert file["eg"][0, 0, 0] == pytest.approx(exact, rel=0.005 if classes < 7 else 0.03)


@pytest.mark.parametrize("angle", [1, 0.01, 1e-6])
def test_two_classes_are_a_perceptron(results, angle):
    c, s = np.cos(angle), np.sin(angle)
    start = {"Q": [[1, 0], [0, 1]], "R": [[c, s], [-s, c]]}
    with results(ARGMAX | {"M": 2, "start": start}, alpha=[0]) as file:
        assert file["eg"][0, 0, 0] == pytest.approx(angle / np.pi, rel=0.005)


def test_a_student_that_knows_nothing_guesses(results):
    with results(ARGMAX | {"M": [3, 10], "q0": 0}, alpha=[0]) as file:
        np.testing.assert_allclose(file["eg"][:, 0, 0], [2 / 3, 0.9])


def test_the_noise_of_argmax_changes_labels_as_often_as_it_should(results):
    measure = {"changed": "mean(y != f)", "first": "mean(y == 1)"}
    keys = ARGMAX | {"M": 2, "noise": 0.5, "start": "exact", "r0": 1}
    with results(keys, alpha=[0], measure=measure) as file:
        assert file["eg"][0, 0, 0] == 0
        assert file["changed"][0, 0, 0] == pytest.approx(np.arctan(0.5) / np.pi, rel=0.03)
        assert file["first"][0, 0, 0] == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize(("units", "edge"), [(2, 1.5), (33, 2.2)])
def test_a_rare_large_label_is_not_missed(results, units, edge):
    keys = {"task": "formula", "target": f"100*(b1 > {edge})*(b2 > {edge})", "learner": "network"}
    with results(keys | {"K": units, "N": 10, "q0": 0}, alpha=[0]) as file:
        exact = 5000 * stats.norm.sf(edge) ** 2
        assert file["eg"][0, 0, 0] == pytest.approx(exact, rel=0.005 if units == 2 else 0.1)


def test_fields_may_outnumber_the_latent_dimensions(results):
    keys = WIDE | {"K": 4, "N": 20, "inputs": "sphere", "latent_size": 4}
    with results(keys, measure={"fourth": "mean(b1^4)"}) as file:
        np.testing.assert_allclose(file["fourth"][0, 0], 3 * 4 / (4 + 2), rtol=0.005)
