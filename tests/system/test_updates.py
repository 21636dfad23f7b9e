"""Optimisers, averaging and drift, as a user types them."""

import json

import h5py
import numpy as np
import pytest

from learnsweep import write_data

SGD = {"task": "linear", "learner": "sgd", "N": 20, "noise": 0.3, "eta": 0.2}


@pytest.fixture
def sweep(learnsweep):
    def write(grid, name="s", **top):
        text = json.dumps({"alpha": [0, 2], "sweep": grid} | top)
        return learnsweep.write(f"{name}.yaml", text)

    return write


def column(learnsweep, stem, name="eg"):
    with h5py.File(learnsweep.folder / f"{stem}.h5") as file:
        return file[name][:]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"optimiser": "0.9*mem + g"}, "mem is used, but is never defined"),
        ({"optimiser": "0.9*m + g", "task": "committee"}, "m is used, but is never defined"),
        ({"optimiser": "n = n/2 + g/N; n"}, "N would mean n here"),
        ({"schedule": "n = 2; n/N"}, "N would mean n here"),
        ({"averaging": "1/T", "T": 100}, "T would mean t here"),
        ({"optimiser": "m = m/2 + g"}, 'as in "; m"'),
        ({"optimiser": "adamm"}, "Did you mean adam?"),
        ({"optimiser": "g = g/2; g"}, "g already has a meaning"),
        ({"optimiser": "".join(f"m{n} = m{n} + g; " for n in range(9)) + "g"}, "over 8 memories"),
        ({"optimiser": "adam", "optimizer": "sgd"}, "another spelling of optimiser"),
        ({"optimiser": "adam", "engine": "reduced"}, "not linear"),
        ({"adam_beta2": 0.9}, "adam_beta2"),
        ({"averaging": 1.5}, "must be from 0 to 1"),
        ({"averaging": "-1/t"}, "must be from 0 to 1"),
        ({"averaging": "alpha"}, "must be from 0 to 1"),
        ({"teacher_drift": -1}, "teacher_drift"),
        ({"teacher_drift": 0.1, "spectrum": "1/j"}, "all directions are alike"),
        ({"teacher_drift": 0.1, "task": "committee", "K": 1, "M": 3, "N": 5}, "Set N to 6"),
    ],
)
def test_bad_input_is_refused_with_its_cause(learnsweep, sweep, keys, cause):
    assert cause in learnsweep("check", sweep(SGD | keys), expect=2).stderr


def test_check_says_why_an_optimiser_needs_the_full_engine(learnsweep, sweep):
    done = learnsweep("check", sweep(SGD | {"optimiser": ["nesterov", "adam"]}))
    assert "the optimiser is not linear" in done.stdout + done.stderr


def test_an_averaging_of_0_is_not_taken_for_none(learnsweep, sweep):
    assert "Write none" in learnsweep("check", sweep(SGD | {"averaging": 0})).stderr


def test_the_default_rate_on_data_allows_for_the_optimiser(learnsweep, sweep):
    x = np.random.default_rng(0).standard_normal((200, 5))
    write_data(learnsweep.folder / "d.h5", x, x.sum(axis=1))
    data = {"task": "data", "file": "d.h5", "learner": "sgd"}
    optimisers = ["sgd", "m = 0.9*m + g; m", "m = 0.99*m + g; m", "adam"]
    grids = [data, data | {"optimiser": optimisers, "momentum": 0.9}, data | {"optimiser": "adam"}]
    learnsweep("run", sweep(grids, alpha=[0, 400]))
    rates = column(learnsweep, "s", "eta")
    np.testing.assert_allclose(rates / rates[0], [1, 0.1, 0.1, 0.01, 1])
    assert (column(learnsweep, "s")[:, 0, 1] < column(learnsweep, "s")[:, 0, 0]).all()


def test_spellings_name_the_same_points(learnsweep, sweep):
    grid = SGD | {"optimizer": ["sgd", "M = M/2 + G; M"], "averaging": ["none", "a"], "a": 0.25}
    learnsweep("run", sweep(grid))
    same = SGD | {"optimiser": "m=m/2+g;m", "averaging": "a", "a": 0.25}
    learnsweep("run", sweep([SGD, same]))
    learnsweep("run", sweep(SGD | {"optimiser": "adam"}), "--set", "optimizer=sgd")
    learnsweep("rerun", "s.h5", "--where", "optimizer=m=m/2+g;m")
    with h5py.File(learnsweep.folder / "s.h5") as file:
        assert sorted(file["optimiser"].asstr()[:]) == [*["m = m/2 + g; m"] * 2, "sgd", "sgd"]


def test_g_and_t_may_still_be_keys_of_a_sweep(learnsweep, sweep):
    learnsweep("run", sweep(SGD | {"g": 0.5, "t": 4, "eta": "g/t", "optimiser": "k = g/t; k"}))
    learnsweep("run", sweep(SGD | {"eta": 0.125, "schedule": "1/(1 + N*alpha)"}, "plain"))
    assert column(learnsweep, "s", "eta") == 0.125
    np.testing.assert_allclose(column(learnsweep, "s"), column(learnsweep, "plain"), rtol=1e-12)


def test_ranks_and_extension_keep_the_bits(learnsweep, sweep):
    grid = SGD | {"optimiser": ["nesterov", "adam"], "momentum": 0.5, "batch": [1, 3]}
    grid |= {"averaging": ["none", "1/t"], "teacher_drift": [0, 0.1], "pool": ["none", 1]}
    whole = {"alpha": [0.5, 1.1, 4], "replicas": 5}
    learnsweep("run", sweep(grid, "whole", **whole), "--no-theory")
    parts = ["run", "--no-theory", "--keep-state"]
    learnsweep(*parts, sweep(grid, "parts", alpha=[0.5, 1.1], replicas=5), ranks=3)
    learnsweep(*parts, sweep(grid, "parts", **whole), ranks=2)
    assert np.isfinite(column(learnsweep, "whole")).all()
    np.testing.assert_array_equal(column(learnsweep, "whole"), column(learnsweep, "parts"))


@pytest.mark.slow
@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("name", ["adam", "nesterov"])
def test_an_optimiser_equals_that_of_optax(learnsweep, sweep, name, batch):
    import jax
    import optax

    jax.config.update("jax_enable_x64", True)
    size, steps, eta, eta_output, decay = 12, 200, 0.3, 0.1, 0.2 * (name == "adam")
    task = {"task": "formula", "target": "b^2", "N": size, "engine": "full"}
    student = {"learner": "network", "K": 3, "activation": "tanh", "output_weights": "z"}
    student |= {"eta": eta, "eta_output": eta_output, "weight_decay": decay, "batch": batch}
    # This rule adds each input to its weights, and so shows what they were.
    witness = {"learner": "formula", "rule": 1, "eta": size}
    grids = [task | student | {"optimiser": name, "momentum": 0.8}, task | witness]
    times = [step / size for step in range(steps + 1)]
    learnsweep("run", sweep(grids, alpha=times, record=["weights"]), "--no-theory")
    with h5py.File(learnsweep.folder / "s.h5") as file:
        w, v = file["w"][0, 0].reshape(-1, 3, size), file["v"][0, 0]
        x = np.diff(file["w"][1, 0, :, :size], axis=0)
        y = (x @ file["teacher"][0, 0, :size]) ** 2

    def theirs(rate, weight_decay):
        if name == "adam":
            return optax.adamw(rate / size, b1=0.8, weight_decay=batch * weight_decay)
        return optax.sgd(rate / size, momentum=0.8, nesterov=True)

    def loss(weights, inputs, labels):
        return ((jax.numpy.tanh(inputs @ weights["w"].T) @ weights["v"] - labels) ** 2).sum() / 2

    parts = {"w": theirs(eta, decay), "v": theirs(eta_output, 0)}
    optimiser = optax.multi_transform(parts, {"w": "w", "v": "v"})
    weights = {"w": jax.numpy.asarray(w[0]), "v": jax.numpy.asarray(v[0])}
    state = optimiser.init(weights)
    for end in range(batch, steps + 1, batch):
        gradient = jax.grad(loss)(weights, x[end - batch : end], y[end - batch : end])
        change, state = optimiser.update(gradient, state, weights)
        weights = optax.apply_updates(weights, change)
        np.testing.assert_allclose(w[end], weights["w"], rtol=0, atol=1e-10)
        np.testing.assert_allclose(v[end], weights["v"], rtol=0, atol=1e-10)
