"""A law, a best rate or a winner is named only where the data support it."""

import numpy as np
import pytest
from scipy import stats

import learnsweep

from .synthetic import dataset

ALPHA = np.linspace(0, 100, 41)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def contains(found, value):
    return found.interval[0] <= value <= found.interval[1]


def law_of(curve, rng, scatter=0.1, replicas=64, alpha=ALPHA):
    with np.errstate(divide="ignore"):
        mean = np.nan_to_num(curve(alpha), posinf=1)
    eg = mean * np.exp(scatter * rng.standard_normal((1, replicas, alpha.size)))
    table = [{"task": "linear", "learner": "sgd", "N": 100}]
    (found,) = learnsweep.power_laws(dataset(table, alpha, eg=eg, theory_eg=[mean]))
    return found


CURVES = {
    "power": (lambda a: 3 / a, "power law"),
    "slow power": (lambda a: a ** (-1 / 3), "power law"),
    "power with a correction": (lambda a: 1 / a + 2 / a**2, "power law"),
    "exponential": (lambda a: np.exp(-0.4 * a), "exponential"),
    "slow exponential": (lambda a: np.exp(-0.03 * a), "exponential"),
    "floor": (lambda a: 0.05 + np.exp(-0.08 * a), "no power law"),
    "approach to a limit": (lambda a: 0.02 + 1 / a, "no power law"),
    "plateau and escape": (lambda a: 1 / (1 + np.exp(0.3 * (a - 70))), "no power law"),
    "step between plateaus": (lambda a: 2 - np.tanh((a - 50) / 3), "no power law"),
    "flat": (np.ones_like, "no power law"),
}


@pytest.mark.parametrize(("curve", "verdict"), CURVES.values(), ids=CURVES)
def test_the_law_of_a_curve(rng, curve, verdict):
    found = law_of(curve, rng, scatter=0.03)
    assert found.verdict == verdict
    assert np.isfinite([found.exponent.value, found.prefactor.value]).all() == (
        verdict == "power law"
    )
    assert np.isfinite(found.decay_rate.value) == (verdict == "exponential")


def test_the_numbers_of_a_law(rng):
    power = law_of(lambda a: 3 / a, rng)
    assert contains(power.exponent, 1)
    assert power.theory_exponent == pytest.approx(1)
    exponential = law_of(lambda a: np.exp(-0.4 * a), rng)
    assert contains(exponential.decay_rate, 0.4)
    assert exponential.theory_decay_rate == pytest.approx(0.4)


@pytest.mark.parametrize("scatter", [0.1, 0.5, 1])
def test_noise_does_not_turn_one_law_into_the_other(rng, scatter):
    powers = [law_of(lambda a: 1 / a, rng, scatter).verdict for _ in range(30)]
    exponentials = [law_of(lambda a: np.exp(-0.03 * a), rng, scatter).verdict for _ in range(30)]
    assert powers.count("exponential") + powers.count("no power law") <= 1
    assert exponentials.count("power law") <= 1


def test_a_narrow_window_or_a_few_survivors_name_no_law(rng):
    assert law_of(lambda a: 1 / a, rng, 0.01, alpha=np.arange(50.0, 60)).verdict == "undecided"
    eg, status = np.ones((1, 64, 1)) / (1 + ALPHA), np.full((1, 64), 2)
    eg[0, 1:, 20:], status[0, 0] = np.nan, 1
    (found,) = learnsweep.power_laws(dataset([{"N": 100}], ALPHA, status, eg=eg))
    assert found.verdict == "undecided"
    assert "1 of 64" in found.reason
    assert np.isnan(found.exponent.value)


def test_a_blow_up_is_not_taken_for_a_lack_of_self_averaging(program):
    grid = "{task: linear, learner: sgd, eta: 5, N: [50, 200, 800]}"
    program("run", program.write("blow-up.yaml", f"replicas: 32\nalpha: [10]\nsweep: {grid}"))
    with learnsweep.open(program.folder / "blow-up.h5") as ds:
        (found,) = learnsweep.self_averaging(ds)
    assert (found.verdict, found.exponent) == ("undecided", None)
    assert "blowing up" in found.reason


def best_of(curve, rates, rng, scatter=1e-5):
    eg = curve(rates)[:, None, None] + scatter * rng.standard_normal((rates.size, 32, 1))
    (found,) = learnsweep.best_rates(dataset([{"N": 10, "eta": e} for e in rates], [1], eg=eg))
    return found.interpolated


#: Each has its minimum at 1, and none is a parabola in ln eta.
VALLEYS = {
    "bias and variance": lambda eta: eta + 1 / eta,
    "lopsided": lambda eta: eta**3 + 3 / eta,
    "exponential wall": lambda eta: np.exp(3 * (1 - eta)) + 3 * eta,
    "kink": lambda eta: np.maximum(eta**2, eta**-0.5),
}


@pytest.mark.parametrize("curve", VALLEYS.values(), ids=VALLEYS)
@pytest.mark.parametrize("factor", [3, 2, 1.2])
def test_the_interval_of_the_best_rate_covers_the_interpolation(rng, curve, factor):
    for shift in np.linspace(0, 1, 8, endpoint=False):
        assert contains(best_of(curve, factor ** (np.arange(-3, 4) + shift), rng), 1), shift


def test_finer_rates_narrow_the_interval(rng):
    coarse, fine = (
        np.ptp(best_of(VALLEYS["lopsided"], factor ** (np.arange(-3, 4) + 0.3), rng).interval)
        for factor in (2, 1.1)
    )
    assert fine < 0.05 < 0.5 < coarse


def learners(errors, status=None):
    table = [{"task": "perceptron", "learner": name, "N": 10} for name in errors]
    return dataset(table, [1], status, eg=np.array(list(errors.values()))[..., None])


def test_pairing_finds_a_difference_far_below_the_scatter(rng):
    luck, own = 0.3 + 0.05 * rng.standard_normal(100), 1e-3 * rng.standard_normal((2, 100))
    errors = {"worse": luck + 0.002 + own[0], "best": luck}
    errors["equal"] = luck + own[1] - own[1].mean() + 1e-5
    (found,) = learnsweep.rankings(learners(errors))
    assert [(rank.keys["learner"], rank.is_worse) for rank in found.ranks] == [
        ("best", False),
        ("equal", False),
        ("worse", True),
    ]
    worse = found.ranks[-1]
    assert worse.excess.value == pytest.approx(0.002 + own[0].mean())
    assert worse.excess.error == pytest.approx(stats.sem(own[0]), rel=0.05)
    assert worse.mean.error > 2 * worse.excess.value


def test_the_survivors_of_a_divergence_do_not_win(rng):
    errors, status = rng.random((2, 20)) * [[1], [0.01]], np.ones((2, 20))
    errors[1, 2:], status[1, 2:] = np.nan, learnsweep.Status.DIVERGED
    (found,) = learnsweep.rankings(learners({"stable": errors[0], "unstable": errors[1]}, status))
    assert [rank.keys["learner"] for rank in found.ranks] == ["stable"]
    assert [rank.keys["learner"] for rank in found.unranked] == ["unstable"]


def test_learners_with_different_numbers_of_replicas_are_paired_on_those_they_share(rng):
    errors, status = rng.random(40) + np.array([[0], [0.1]]), np.ones((2, 40))
    errors[1, 10:], status[1, 10:] = np.nan, learnsweep.Status.NOT_REQUESTED
    errors[0, 10:] += 1  # the further replicas happen to be hard
    (found,) = learnsweep.rankings(learners({"many": errors[0], "few": errors[1]}, status))
    first, second = found.ranks
    assert first.keys["learner"] == "many"
    assert (second.n, second.is_worse) == (10, True)
    assert second.excess.value == pytest.approx(0.1)


def test_an_s_shaped_approach_to_a_floor_is_no_power_law(rng):
    for alpha in (np.arange(0, 4.1, 0.25), np.arange(1.0, 5), np.array([0.5, 1, 2, 4])):
        found = law_of(lambda a: 0.045 + 0.455 * np.exp(-a), rng, 0.02, alpha=alpha)
        assert found.verdict == "no power law"


def test_a_rate_that_diverges_later_competes_until_then(rng):
    eg = np.array([3, 1, 2])[:, None, None] + 0.1 * rng.random((3, 32, 2))
    eg[1:, :, 1], status = np.nan, np.repeat([[1], [2], [2]], 32, axis=1)
    ds = dataset([{"N": 10, "eta": eta} for eta in (1, 2, 4)], [1, 2], status, eg=eg)
    (early,), (late,) = (learnsweep.best_rates(ds, alpha=alpha) for alpha in (1, None))
    assert (early.eta, early.diverged_rates) == (2, [])
    assert (late.eta, late.diverged_rates) == (1, [2, 4])


def test_rare_mistakes_on_a_small_test_set_are_no_heavy_tail_and_no_split():
    eg = np.repeat([0, 1 / 30], [54, 10])[None, :, None]
    ds = dataset([{"N": 10, "test_share": 0.2, "examples": 150}], [1], eg=eg)
    assert learnsweep.ensemble(ds)["sem"].item() == pytest.approx(stats.sem(eg.ravel()))
    assert learnsweep.splits(ds) == []
