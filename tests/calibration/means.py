"""Single points, and comparisons between the points of one size."""

import numpy as np
from python.synthetic import dataset

import learnsweep
from learnsweep.agreement import agreement

from .cases import (
    APPLIES,
    EDGE,
    OUTSIDE,
    case,
    count,
    covers,
    lognormal,
    named,
    near,
    noise,
    spread,
)

POINT = [{"task": "linear", "learner": "sgd", "N": 100}]


def moments(values, mean, variance=None, status=None):
    ds = dataset(POINT, [1], status, eg=values[None, :, None])
    found = {name: column.item() for name, column in learnsweep.ensemble(ds).items()}
    claims = {"`ensemble`: mean": near(found["mean"], found["sem"], found["n"], mean)}
    if variance:
        claims["`ensemble`: variance"] = near(found["var"], found["var_sem"], found["n"], variance)
    return claims


@case(APPLIES)
def usual_ensemble(rng):
    return moments(1 + 0.1 * noise(rng, count(rng, 32, 1000)), 1, 0.01)


@case(EDGE)
def few_replicas(rng):
    return moments(noise(rng, count(rng, 3, 32)), 0, 1)


@case(EDGE)
def skewed_ensemble(rng):
    sigma = rng.uniform(0.3, 2)
    return moments(lognormal(rng, sigma, count(rng, 32, 1000)), 1, np.expm1(sigma**2))


@case(EDGE)
def rare_failures(rng):
    share, runs = spread(rng, 0.05, 0.5), count(rng, 64, 1000)
    values = (rng.random(runs) < share) + 0.01 * noise(rng, runs)
    return moments(values, share, share * (1 - share) + 1e-4)


@case(EDGE)
def rare_mistakes_on_a_test_set(rng):
    rate = spread(rng, 0.1, 3)
    return moments(1.0 * rng.poisson(rate, count(rng, 32, 1000)), rate, rate)


@case(OUTSIDE)
def lognormal_tail(rng):
    sigma = rng.uniform(2, 6)
    return moments(5 + lognormal(rng, sigma, count(rng, 32, 4000)), 6, np.expm1(sigma**2))


@case(OUTSIDE)
def infinite_variance(rng):
    index = rng.uniform(1, 2)
    return moments(rng.pareto(index, count(rng, 128, 4000)), 1 / (index - 1), np.inf)


@case(OUTSIDE)
def survivors_of_a_divergence(rng):
    values = noise(rng, count(rng, 32, 1000))
    lost = values >= np.quantile(values, rng.uniform(0.3, 1))
    return moments(np.where(lost, np.nan, values), 0, 1, [1 + lost])


def against_theory(rng, times, runs, gap):
    alpha = np.arange(1.0, times + 1)
    own, shared = noise(rng, 1, runs, times), noise(rng, 1, runs, 1)
    eg = (1 + gap(alpha) + 0.05 * own + rng.uniform(0, 0.1) * shared) / alpha
    (point,) = learnsweep.points(dataset(POINT, alpha, eg=eg, theory_eg=[1 / alpha]))
    return agreement(point, "eg").agrees


@case(APPLIES)
def true_theory(rng):
    agrees = against_theory(rng, count(rng, 2, 200), count(rng, 16, 1000), np.zeros_like)
    return {"Agreement with the theory: verdict": agrees}


@case(APPLIES)
def theory_that_is_wrong_early(rng):
    gap, times = rng.choice([-1, 1]) * rng.uniform(0.2, 0.5), count(rng, 5, 200)
    agrees = against_theory(rng, times, count(rng, 32, 1000), lambda alpha: gap * (alpha == 2))
    return {"Agreement with the theory: verdict": not agrees}


def split(values):
    return bool(learnsweep.splits(dataset(POINT, [1], eg=values[None, :, None])))


@case(APPLIES)
def two_groups(rng):
    runs = count(rng, 64, 1000)
    values = (rng.random(runs) < rng.uniform(0.2, 0.8)) + rng.uniform(0, 0.1) * noise(rng, runs)
    return {"`splits`: verdict": split(values) or None}


@case(OUTSIDE)
def one_group(rng):
    runs = count(rng, 24, 200)
    shapes = [rng.random(runs), noise(rng, runs), lognormal(rng, rng.uniform(0.5, 4), runs)]
    return {"`splits`: verdict": False if split(shapes[rng.integers(3)]) else None}


def ranked(errors, truths):
    table = [{"task": "linear", "learner": f"rule{i}", "N": 100} for i in range(len(truths))]
    (found,) = learnsweep.rankings(dataset(table, [1], eg=errors[..., None]))
    best, last = found.ranks[0], found.ranks[-1]
    worse = [truths[rank.point] > truths[best.point] for rank in found.ranks if rank.is_worse]
    return {
        "`rankings`: mean": covers(best.mean, truths[best.point]),
        "`rankings`: excess": covers(last.excess, truths[last.point] - truths[best.point]),
        "`rankings`: verdict": all(worse) if worse else None,
    }


@case(APPLIES)
def different_learners(rng):
    truths, runs = 1 + 0.02 * np.arange(rng.integers(2, 7)), count(rng, 32, 500)
    own = 0.01 * noise(rng, truths.size, runs)
    return ranked(truths[:, None] + 0.2 * noise(rng, runs) + own, truths)


@case(EDGE)
def equal_learners(rng):
    truths, runs = np.ones(count(rng, 2, 30)), count(rng, 8, 500)
    return ranked(
        1 + rng.uniform(0, 0.2) * noise(rng, runs) + noise(rng, truths.size, runs), truths
    )


@case(OUTSIDE)
def a_learner_that_is_good_only_typically(rng):
    runs, mean = count(rng, 32, 500), spread(rng, 1, 10)
    errors = [1 + 0.1 * noise(rng, runs), mean * lognormal(rng, rng.uniform(2, 5), runs)]
    return ranked(np.array(errors), [1, mean])


#: Each has its minimum at 1, and none is a parabola in ln eta.
VALLEYS = [
    lambda eta: eta + 1 / eta,
    lambda eta: eta**3 + 3 / eta,
    lambda eta: np.exp(3 * (1 - eta)) + 3 * eta,
    lambda eta: np.maximum(eta**2, eta**-0.5),
]


def best_of(rates, means, errors):
    table = [{"task": "perceptron", "learner": "sgd", "N": 100, "eta": eta} for eta in rates]
    (found,) = learnsweep.best_rates(dataset(table, [1], eg=errors[..., None]))
    is_sure = found.confidence > 0.99
    return {
        "`best_rates`: optimum": covers(found.interpolated, 1),
        "`best_rates`: mean": covers(found.mean, means[found.point]),
        "`best_rates`: verdict": found.point == means.argmin() if is_sure else None,
    }


def valley(rng, step, scatter, runs):
    rates = step ** (np.arange(-rng.integers(2, 5), rng.integers(2, 5)) + rng.random())
    means = VALLEYS[rng.integers(len(VALLEYS))](rates)
    errors = 1 + scatter * (noise(rng, runs) + 0.3 * noise(rng, rates.size, runs))
    return best_of(rates, means, means[:, None] * errors)


@case(APPLIES)
def a_clear_valley(rng):
    return valley(rng, rng.uniform(1.5, 3), spread(rng, 0.01, 0.1), count(rng, 32, 500))


@case(EDGE)
def a_valley_within_the_noise(rng):
    return valley(rng, rng.uniform(1.03, 1.3), spread(rng, 0.1, 0.3), count(rng, 8, 100))


@case(OUTSIDE)
def high_rates_that_are_good_only_typically(rng):
    rates, runs = 1.5 ** (np.arange(-3, 3) + rng.random()), count(rng, 32, 500)
    means, sigmas = VALLEYS[0](rates), spread(rng, 1, 3) * rates**2 / 2
    errors = [mean * lognormal(rng, s, runs) for mean, s in zip(means, sigmas, strict=True)]
    return best_of(rates, means, np.array(errors))


def efficiency_of(online, offline, truth):
    table = [{"task": "linear", "learner": name, "N": 10} for name in ("bayes", "batch-ml")]
    (found,) = learnsweep.efficiency(dataset(table, [1], eg=np.array([online, offline])[..., None]))
    return {"`efficiency`: ratio": covers(found.ratio, truth)}


@case(APPLIES)
def a_learner_with_some_excess(rng):
    runs, weights, excess = count(rng, 32, 1000), count(rng, 8, 100), spread(rng, 0.01, 3)
    offline, more = rng.chisquare(weights, (2, runs))
    return efficiency_of(offline + excess * more, offline, 1 / (1 + excess))


@case(EDGE)
def a_learner_with_a_skewed_excess(rng):
    runs = count(rng, 32, 1000)
    offline = rng.chisquare(10, runs) / 10
    return efficiency_of(offline + lognormal(rng, rng.uniform(0.5, 2), runs), offline, 0.5)


@case(OUTSIDE)
def a_learner_with_a_heavy_tail(rng):
    runs = count(rng, 32, 1000)
    return efficiency_of(lognormal(rng, rng.uniform(2, 5), runs), rng.chisquare(10, runs) / 10, 1)


def law_of(rng, curve, scatter, runs, tail=0):
    alpha = np.geomspace(1, 100, count(rng, 15, 60)).round(2)
    walk = np.cumsum(rng.standard_normal((runs, alpha.size)) * np.diff(alpha, prepend=0) ** 0.5, 1)
    growing = np.exp(tail * walk / 10 - tail**2 * alpha / 200)
    eg = curve(alpha) * lognormal(rng, scatter, runs, alpha.size) * growing
    eg *= lognormal(rng, scatter, runs, 1)
    (found,) = learnsweep.power_laws(dataset(POINT, alpha, eg=eg[None]))
    return found


def power(rng, scatter, runs):
    exponent, prefactor = rng.uniform(0.3, 2), spread(rng, 0.1, 10)
    found = law_of(rng, lambda alpha: prefactor * alpha**-exponent, scatter, runs)
    return {
        "`power_laws`: verdict": named(found.verdict, "power law"),
        "`power_laws`: exponent": covers(found.exponent, exponent),
        "`power_laws`: prefactor": covers(found.prefactor, prefactor),
    }


def exponential(rng, scatter, runs, tail=0):
    rate = spread(rng, 0.03, 0.2)
    found = law_of(rng, lambda alpha: np.exp(-rate * alpha), scatter, runs, tail)
    return {
        "`power_laws`: verdict": named(found.verdict, "exponential"),
        "`power_laws`: decay rate": covers(found.decay_rate, rate),
    }


@case(APPLIES)
def power_law(rng):
    return power(rng, spread(rng, 0.02, 0.15), count(rng, 64, 500))


@case(APPLIES)
def exponential_decay(rng):
    return exponential(rng, spread(rng, 0.02, 0.15), count(rng, 64, 500))


@case(EDGE)
def noisy_power_law(rng):
    return power(rng, spread(rng, 0.2, 1), count(rng, 8, 64))


@case(EDGE)
def noisy_exponential_decay(rng):
    return exponential(rng, spread(rng, 0.2, 1), count(rng, 8, 64))


@case(OUTSIDE)
def decay_that_rare_runs_carry(rng):
    return exponential(rng, 0.05, count(rng, 32, 500), rng.uniform(1.5, 5))


@case(OUTSIDE)
def approach_to_a_floor(rng):
    floor, middle = spread(rng, 0.02, 0.2), rng.uniform(40, 70)
    curves = [lambda alpha: floor + 1 / alpha, lambda alpha: 2 - np.tanh((alpha - middle) / 5)]
    curves.append(lambda alpha: floor + np.exp(-2.3 * alpha / middle))
    found = law_of(rng, curves[rng.integers(3)], spread(rng, 0.02, 0.3), count(rng, 16, 500))
    return {"`power_laws`: verdict": named(found.verdict, "no power law")}
