"""`eg`, `eg_sign` and mean(...) are averages over the point's own inputs, to 0.5%."""

import json

import direct
import h5py
import numpy as np
import pytest
from scipy import special

PROMISED = 0.005
PERCEPTRON = {"task": "perceptron", "learner": "perceptron"}
CLASSIFIER = {"task": "formula", "target": "sign(b)", "learner": "network"}


@pytest.fixture
def results(learnsweep):
    opened = []

    def run(keys, alpha, replicas=2, **top):
        name = f"sweep{len(opened)}"
        sweep = {"replicas": replicas, "alpha": alpha, "sweep": keys, "record": ["weights"]} | top
        learnsweep("run", learnsweep.write(f"{name}.yaml", json.dumps(sweep)))
        opened.append(h5py.File(learnsweep.folder / f"{name}.h5"))
        return opened[-1]

    yield run
    for file in opened:
        file.close()


def assert_directly_measured(file, keys, count):
    for replica in range(file["eg"].shape[1]):
        found = direct.measured(file, keys, replica, -1, count, np.random.default_rng(replica))
        for name, (mean, error) in found.items():
            allowed = PROMISED * mean + 4.5 * error if error else 1e-12
            assert file[name][0, replica, -1] == pytest.approx(mean, abs=allowed), name


def test_five_signs_are_learnt_without_error_and_hebb_does_not_rank_first(results):
    keys = {"task": "perceptron", "learner": ["perceptron", "hebb"], "inputs": "binary", "N": 5}
    errors = results(keys, [200], 64)["eg"][:, :, 0]
    assert (errors[0] == 0).all()
    assert errors[1].mean() > 0.01


@pytest.mark.parametrize("size", [2, 4, 11, 18])
@pytest.mark.parametrize("start", [0, 1])
def test_small_binary_systems_are_exact_with_their_ties(results, size, start):
    keys = PERCEPTRON | {"inputs": "binary", "N": size, "q0": start}
    measure = direct.MEASURES if size < 17 else {"square": "mean(h^2)"}
    assert_directly_measured(results(keys, [3], 3, measure=measure), keys, 2**size)


def exact_mistakes(weights, teacher):
    """Over all signs, by the sums of two halves."""
    halves = []
    for part in np.array_split(np.stack([teacher, weights], axis=1), 2):
        halves.append(direct.inputs({"inputs": "binary"}, part.T, 2**20, None)[0] @ part)
    first, second = halves
    wrong = sum(((b + second[:, 0] > 0) & (h + second[:, 1] < 0)).sum() for b, h in first)
    return 2 * wrong / len(first) / len(second)


def test_the_expansion_for_larger_binary_systems_agrees_with_counting(results):
    file = results(PERCEPTRON | {"inputs": "binary", "N": 33}, [1, 30], 1)
    for replica, time in np.ndindex(1, 2):
        exact = exact_mistakes(file["w"][0, replica, time], file["teacher"][0, replica])
        assert file["eg"][0, replica, time] == pytest.approx(exact, rel=PROMISED)


@pytest.mark.parametrize("engine", ["full", "reduced"])
def test_mixed_inputs_halve_the_squared_error_and_its_theory(results, engine):
    keys = {"task": "linear", "learner": "sgd", "inputs": "mixed", "N": 50, "engine": engine}
    file = results(keys, [0, 2], record=[], measure={"label": "mean(abs(y - h))"})
    for prefix in ("", "theory_"):
        q, r, eg, label = (file[prefix + name][0] for name in ("q", "r", "eg", "label"))
        np.testing.assert_allclose(eg, (q - 2 * r + 1) / 4)
        np.testing.assert_allclose(label, np.sqrt(2 * (q - 2 * r + 1) / np.pi) / 2, rtol=1e-6)


def test_an_atom_on_the_teacher_is_a_mistake_of_a_student_that_points_away(results):
    keys = PERCEPTRON | {"inputs": "mixed", "atom": "teacher", "N": 9, "r0": [-0.5, 0, 0.5]}
    errors = results(keys, [0], 1)["eg"][:, 0, 0]
    np.testing.assert_allclose(errors, [(2 / 3 + 1) / 2, 0.5, 1 / 6])


def test_a_committee_on_heavy_tails_has_its_own_error(results):
    keys = {"task": "committee", "learner": "sgd", "K": 2, "activation": "erf", "N": 12}
    keys |= {"inputs": "student-t", "dof": 2.2}
    assert_directly_measured(results(keys, [20], 1), keys, 1_000_000)


@pytest.mark.parametrize("dof", [2.05, 2.5, 4, 30])
def test_means_that_rare_inputs_carry_are_right_or_known_to_be_infinite(learnsweep, results, dof):
    keys = {"task": "linear", "learner": "hebb", "inputs": "student-t", "dof": dof, "N": 10}
    file = results(keys, [1], measure={"half": "mean(relu(h)^2)", "fourth": "mean(h^4)"})
    q, weights = file["q"][0, :, 0], file["w"][0, :, 0]
    np.testing.assert_allclose(file["half"][0, :, 0], q / 2, rtol=PROMISED)
    if dof > 4:
        fourth = 3 * q**2 + 6 / (dof - 4) * (weights**4).sum(axis=1)
        np.testing.assert_allclose(file["fourth"][0, :, 0], fourth, rtol=PROMISED)
    else:
        assert np.isnan(file["fourth"][0]).all()
        [gap] = learnsweep.status(file.filename)["gaps"]
        assert gap["reason"].startswith("at alpha = 1, fourth is NaN, since its mean is infinite")


@pytest.mark.parametrize("size", [3, 40, 10**6])
def test_means_on_the_sphere_are_those_of_its_size(results, size):
    keys = {"task": "linear", "learner": "sgd", "inputs": "sphere", "N": size}
    file = results(keys, [0.5], record=[], measure={"fourth": "mean(h^4)"})
    fourth = 3 * file["q"][0] ** 2 * size / (size + 2)
    np.testing.assert_allclose(file["fourth"][0], fourth, rtol=PROMISED)


@pytest.mark.parametrize("activation", ["erf", "tanh", "relu"])
@pytest.mark.parametrize("size", [4, 12])
def test_a_committee_on_the_sphere_has_its_own_error(results, activation, size):
    keys = {"task": "committee", "learner": "sgd", "K": 2, "activation": activation, "N": size}
    keys |= {"inputs": "sphere", "eta": 0.3, "q0": 2}
    assert_directly_measured(results(keys, [3], 1), keys, 1_000_000)


def test_a_pool_is_tested_on_the_law_that_it_came_from(results):
    keys = PERCEPTRON | {"inputs": "binary", "N": 8, "pool": 1}
    assert_directly_measured(results(keys, [5], measure=direct.MEASURES), keys, 256)


@pytest.mark.parametrize("units", [1, 2, 5])
@pytest.mark.parametrize("signal", [5, 12])
def test_rare_mistakes_on_a_mixture_are_found(results, units, signal):
    keys = {"task": "mixture", "signal": signal, "learner": "network", "K": units, "N": 50}
    file = results(keys | {"activation": "linear", "loss": "correlation"}, [50], record=[])
    length = np.sqrt(file["Q"][0, :, 0].sum(axis=(1, 2)))
    exact = special.ndtr(-signal * file["R"][0, :, 0].sum(axis=(1, 2)) / length)
    assert (exact < 1e-6).all()
    np.testing.assert_allclose(file["eg"][0, :, 0], exact, rtol=PROMISED)


def test_rare_mistakes_on_xor_agree_with_importance_sampling(results):
    keys = {"task": "mixture", "centres": "xor", "signal": 7, "learner": "network", "K": 4, "N": 50}
    start = {"R": [[1, 0], [-1, 0], [0, 1], [0, -1]]}
    start["Q"] = (np.array(start["R"]) @ np.transpose(start["R"]) + 0.02 * np.eye(4)).tolist()
    keys |= {"activation": "relu", "output_weights": "sign(2.5 - unit)", "start": start}
    found = results(keys, [0], 1, record=[])["eg"][0, 0, 0]
    # By symmetry one cluster will do, and one of its two neighbours.
    random = np.random.default_rng(1)
    shift = np.array([-3.43, 3.43, *(0.49 * np.array([-1, 0, 1, 0]))])
    z = random.standard_normal((2_000_000, 6)) + shift
    h = (z[:, :2] + [7, 0]) @ np.transpose(start["R"]) + np.sqrt(0.02) * z[:, 2:]
    answers = np.maximum(h, 0) @ [1, 1, -1, -1]
    terms = 2 * (z[:, 1] > 0) * (1 - np.sign(answers)) / 2 * np.exp(shift @ shift / 2 - z @ shift)
    error = terms.std() / np.sqrt(terms.size)
    assert terms.mean() < 2e-6
    assert found == pytest.approx(terms.mean(), abs=PROMISED * terms.mean() + 4.5 * error)


@pytest.mark.parametrize(
    "keys",
    [
        {"K": 1, "activation": "erf"},
        {"K": 1, "activation": "erf", "inputs": "binary"},
        {"K": 3, "activation": "relu", "output_weights": "z", "eta_output": 1, "loss": "logistic"},
        {"K": 2, "activation": "tanh", "target": "tanh(b)", "loss": "hinge", "noise": 0.3},
    ],
)
def test_a_classifier_has_an_error_rate(results, keys):
    keys = CLASSIFIER | {"N": 8} | keys
    file = results(keys, [40])
    assert "eg_sign" in file
    assert_directly_measured(file, keys, 1_000_000)


def test_a_thin_region_of_mistakes_is_found_among_many_fields(results):
    start = {"R": [[1]] * 3, "Q": (1 + 1e-10 * np.eye(3)).tolist()}
    keys = CLASSIFIER | {"K": 3, "activation": "linear", "N": 9, "start": start}
    found = results(keys, [0], 1, record=[])["eg_sign"][0, 0, 0]
    assert found == pytest.approx(np.sqrt(1e-10 / 3) / np.pi, rel=PROMISED)


def test_only_classifiers_have_an_error_rate_and_its_theory(results):
    keys = CLASSIFIER | {"K": 1, "N": 1000, "start": "exact", "r0": 0.5}
    file = results(keys | {"target": ["sign(b)", "b > 0", "tanh(b)"]}, [0], record=[])
    # Labels of 0 and 1 are told apart at 1/2, which erf(h/√2) passes at the upper quartile.
    z = np.random.default_rng(1).standard_normal((2, 1_000_000))
    unsigned = np.mean((z[0] > 0) != (0.5 * z[0] + np.sqrt(0.75) * z[1] > special.ndtri(0.75)))
    for values in (file["eg_sign"][:, 0, 0], file["theory_eg_sign"][:, 0]):
        np.testing.assert_allclose(values, [1 / 3, unsigned, np.nan], atol=0.002)
