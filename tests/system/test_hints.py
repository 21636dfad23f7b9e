"""A hint leads to something that the program accepts, and that does what the user meant."""

import json
import re

import pytest

HEBB = {"task": "perceptron", "learner": "hebb", "N": 10}
TYPED = HEBB | {"learner": "formula"}
NETWORK = {"task": "committee", "learner": "network", "N": 10}


@pytest.fixture
def check(learnsweep):
    def message(grid, expect=2):
        sweep = learnsweep.write("s.yaml", json.dumps({"alpha": [0, 1], "sweep": grid}))
        return learnsweep("check", sweep, expect=expect).stderr

    return message


@pytest.mark.parametrize(
    "typed", ["ema", "beta", "theta", "sigma", "samples", "label_noise", "noise_decay", "alpha_min"]
)
def test_another_word_is_not_taken_for_a_slip(check, typed):
    assert "Did you mean" not in check(HEBB | {typed: 0.5})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("etta", "eta"), ("eat", "eta"), ("noize", "noise"), ("weightdecay", "weight_decay")],
)
def test_a_slip_is_recognised(check, typed, meant):
    assert f"Did you mean {meant}?" in check(HEBB | {typed: 0.5})


def test_a_related_key_comes_with_its_meaning(check):
    assert "eta (learning rate)" in check(HEBB | {"learning_rate": 0.5})


@pytest.mark.parametrize("time", ["alpha", "t", "step"])
def test_only_a_rate_is_sent_to_schedule(check, time):
    for key in ("noise", "momentum", "batch"):
        message = check(HEBB | {key: f"1/(2 + {time})"})
        assert "cannot depend on time" in message
        assert "schedule" not in message
    [schedule] = re.findall(r'"schedule: (.*)"', check(HEBB | {"eta": f"1/{time}"}))
    check(HEBB | {"schedule": schedule}, expect=0)


@pytest.mark.parametrize(
    "grid",
    [
        TYPED | {"rule": "y*x"},
        TYPED | {"rule": "y*w"},
        TYPED | {"rule": "y*status"},
        NETWORK | {"activation": "tanh(x)"},
        HEBB | {"spectrum": "1/i"},
        HEBB | {"schedule": "1/(1 + t)"},
        HEBB | {"schedule": "constant"},
        HEBB | {"eta": "auto"},
    ],
)
def test_what_is_no_constant_is_not_offered_as_a_key(check, grid):
    assert ': 0.5"' not in check(grid)


def test_a_constant_is_offered_as_a_key(check):
    grid = TYPED | {"rule": "y*(y*h < kappa)"}
    assert '"kappa: 0.5"' in check(grid)
    check(grid | {"kappa": 0.5}, expect=0)


@pytest.mark.parametrize("wrong", ["b", "x", "nonsense"])
@pytest.mark.parametrize("model", [TYPED, NETWORK, TYPED | {"task": "axis"}])
def test_a_rule_is_offered_the_variables_of_its_own_model(check, model, wrong):
    message = check(model | {"rule": f"h*{wrong}"})
    assert "problems" not in message
    [offered] = re.findall(r"may name (.*) and the point's", message)
    assert "h" in offered.split(", ")
    check(model | {"rule": offered.replace(",", " +")}, expect=0)


def test_each_grid_hears_of_its_own_model(learnsweep):
    grids = "".join(f"  - {json.dumps(model | {'rule': 'h*b'})}\n" for model in (TYPED, NETWORK))
    sweep = learnsweep.write("s.yaml", f"alpha: [0]\nsweep:\n{grids}")
    offers = re.findall(r"may name (.*) and", learnsweep("check", sweep, expect=2).stderr)
    assert ["q" in offered.split(", ") for offered in offers] == [True, False]


def test_a_key_that_the_sweep_lacks_is_not_suggested_for_a_formula(check):
    assert "Did you mean" not in check(TYPED | {"rule": "y*signl"})


@pytest.mark.parametrize("name", ["tan", "sinh", "log1p", "expm1", "gelu", "elu", "step"])
def test_a_missing_function_is_spelt_out(check, name):
    [text] = re.findall(r"Write it as (.*)\.", check(TYPED | {"rule": f"y*{name}(h)"}))
    check(TYPED | {"rule": f"a = h; {text}"}, expect=0)


def test_an_activation_is_not_taken_for_its_neighbour(check):
    assert "Did you mean" not in check(NETWORK | {"activation": "gelu"})
    [text] = re.findall(r"as a formula: (.*)\.", check(NETWORK | {"activation": "sigmoid"}))
    check(NETWORK | {"activation": text}, expect=0)
