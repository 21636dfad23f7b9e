"""What is concluded from a sweep in N."""

import numpy as np
from python.synthetic import committees, dataset, stopping
from scipy import special

import learnsweep

from .cases import (
    APPLIES,
    EDGE,
    OUTSIDE,
    case,
    count,
    covers,
    named,
    noise,
    sizes_of,
    spread,
    within,
)

YES, NO = "self-averaging", "not self-averaging"


def ensembles(sizes, values):
    return dataset([{"N": size} for size in sizes], [1], eg=values[..., None])


def variance_claims(ds, verdict, exponent=None):
    (found,) = learnsweep.self_averaging(ds)
    claims = {"`self_averaging`: verdict": named(found.verdict, verdict)}
    if exponent is not None:
        claims["`self_averaging`: exponent"] = within(found.interval, exponent)
    return claims


def limit_claims(ds, limit, slope=None):
    (found,) = learnsweep.extrapolate(ds)
    claims = {"`extrapolate`: limit": covers(found.limit, limit)}
    if slope is not None:
        claims["`extrapolate`: slope"] = covers(found.slope, slope)
    return claims


def falling(rng, sizes, runs, means):
    return ensembles(sizes, means[:, None] + noise(rng, sizes.size, runs) / sizes[:, None] ** 0.5)


@case(APPLIES)
def corrections_of_order_one_over_n(rng):
    sizes, slope = sizes_of(rng), rng.uniform(-3, 3)
    ds = falling(rng, sizes, count(rng, 48, 1000), 1 + slope / sizes + (slope / sizes) ** 2)
    return variance_claims(ds, YES, 1) | limit_claims(ds, 1, slope)


@case(APPLIES)
def variance_that_stays(rng):
    sizes, runs = sizes_of(rng, steps=(4, 10)), count(rng, 128, 1000)
    shapes = [noise(rng, sizes.size, runs), rng.random((sizes.size, runs)) < rng.uniform(0.3, 0.7)]
    return variance_claims(ensembles(sizes, 1.0 * shapes[rng.integers(2)]), NO, 0)


@case(EDGE)
def few_close_sizes(rng):
    sizes = sizes_of(rng, 3, 3, (2, 3))
    ds = falling(rng, sizes, count(rng, 16, 48), 1 + 1 / sizes)
    return variance_claims(ds, YES, 1) | limit_claims(ds, 1, 1)


@case(EDGE)
def few_runs_whose_variance_stays(rng):
    sizes = sizes_of(rng, 3, 4, (2, 5))
    ds = ensembles(sizes, noise(rng, sizes.size, count(rng, 16, 64)))
    return variance_claims(ds, NO, 0) | limit_claims(ds, 0)


@case(EDGE)
def variance_that_levels_off(rng):
    sizes = sizes_of(rng, 4, 5)
    scale = np.sqrt(1 + spread(rng, 0.1, 1) * sizes[-3] / sizes)[:, None]
    ds = ensembles(sizes, scale * noise(rng, sizes.size, count(rng, 64, 1000)))
    return variance_claims(ds, NO)


@case(EDGE)
def strong_corrections(rng):
    sizes = sizes_of(rng, 3, 5, (2, 3))
    pole = rng.uniform(0.05, 0.6) * sizes[0]
    return limit_claims(falling(rng, sizes, count(rng, 32, 4000), 1 / (1 - pole / sizes)), 1, pole)


@case(OUTSIDE)
def corrections_of_order_one_over_root_n(rng):
    sizes = sizes_of(rng)
    means = 1 + spread(rng, 0.1, 10) / sizes**0.5
    return limit_claims(falling(rng, sizes, count(rng, 32, 1000), means), 1)


@case(OUTSIDE)
def escape_that_large_sizes_have_not_made(rng):
    sizes = sizes_of(rng, 2, 4, (3, 5))
    # An asymmetry of order 1/√N has grown by a fixed factor, and saturates.
    seeds = rng.standard_normal((sizes.size, count(rng, 32, 500))) / sizes[:, None] ** 0.5
    ds = ensembles(sizes, 1 / (1 + spread(rng, 1, 10) * sizes[-1] * seeds**2))
    return variance_claims(ds, YES, 1) | limit_claims(ds, 1)


def stop_claims(rng, runs, beyond):
    """`beyond` is the share of the runs that the last time cuts off."""
    sigma, median = rng.uniform(0.1, 0.6), spread(rng, 5, 50)
    times = median * np.exp(sigma * rng.standard_normal((1, runs)))
    limit = median * np.exp(sigma * special.ndtri(1 - beyond))
    (found,) = learnsweep.stop_times(stopping(times, limit))
    quartile = np.exp(sigma * special.ndtri(0.75))
    mean, cut = median * np.exp(sigma**2 / 2), special.ndtri(1 - beyond)
    return {
        "`stop_times`: median": covers(found.median, median),
        "`stop_times`: lower quartile": covers(found.lower_quartile, median / quartile),
        "`stop_times`: upper quartile": covers(found.upper_quartile, median * quartile),
        "`stop_times`: mean": covers(found.mean, mean),
        "`stop_times`: restricted mean": covers(
            found.restricted_mean, mean * special.ndtr(cut - sigma) + limit * beyond
        ),
    }


@case(APPLIES)
def all_runs_stop(rng):
    return stop_claims(rng, count(rng, 32, 1000), 1e-9)


@case(EDGE)
def some_runs_are_censored(rng):
    return stop_claims(rng, count(rng, 16, 500), spread(rng, 0.01, 0.5))


@case(OUTSIDE)
def most_runs_are_censored(rng):
    return stop_claims(rng, count(rng, 64, 500), rng.uniform(0.5, 0.9))


def growth_claims(rng, sizes, medians, runs, verdict, growth=None, limit=1e4):
    scatter = rng.uniform(0.05, 0.2) * rng.standard_normal((sizes.size, runs))
    (found,) = learnsweep.stop_scaling(stopping(medians[:, None] * np.exp(scatter), limit, sizes))
    claims = {"`stop_scaling`: verdict": named(found.verdict, *verdict)}
    if growth is not None:
        fit = found.power_law if verdict == ["power law"] else found.logarithmic
        claims["`stop_scaling`: growth"] = covers(fit and fit.growth, growth)
    return claims


def logarithm(rng, sizes, runs, **options):
    slope = rng.uniform(2, 10)
    medians = slope * (np.log(sizes) - rng.uniform(0, 3))
    return growth_claims(rng, sizes, medians, runs, ["logarithmic"], slope, **options)


def power(rng, sizes, runs):
    exponent = rng.uniform(0.2, 0.6)
    return growth_claims(rng, sizes, 0.2 * sizes**exponent, runs, ["power law"], exponent)


@case(APPLIES)
def time_that_grows_as_the_logarithm(rng):
    return logarithm(rng, sizes_of(rng, 4, 6, (5, 10)), count(rng, 128, 1000))


@case(APPLIES)
def time_that_grows_as_a_power(rng):
    return power(rng, sizes_of(rng, 4, 5, (5, 10)), count(rng, 128, 1000))


@case(APPLIES)
def time_with_a_limit(rng):
    sizes = sizes_of(rng, 4, 5, (5, 10))
    medians = 10 * (1 + rng.choice([0, rng.uniform(0.2, 0.5)]) * sizes[0] / sizes)
    return growth_claims(rng, sizes, medians, count(rng, 128, 1000), ["constant"])


@case(EDGE)
def growth_over_few_sizes(rng):
    return (logarithm, power)[rng.integers(2)](
        rng, sizes_of(rng, 3, 4, (2, 4)), count(rng, 16, 128)
    )


@case(EDGE)
def growth_beyond_the_last_time(rng):
    return logarithm(rng, sizes_of(rng, 4, 6), count(rng, 32, 500), limit=rng.uniform(20, 60))


@case(OUTSIDE)
def time_that_rises_and_falls(rng):
    sizes = sizes_of(rng, 3, 5)
    medians = 10 * (1 + rng.uniform(0.3, 1) * (sizes == sizes[-2]))
    return growth_claims(rng, sizes, medians, count(rng, 32, 500), ["neither"])


def escape_claims(rng, sizes, runs, recordings, exponent=0):
    """The asymmetry grows from a normal seed of order 1/√N, or else slowly as a power of N."""
    slope = rng.uniform(5, 15)
    seeds = np.log(np.abs(rng.standard_normal((sizes.size, runs))) / special.ndtri(0.75))
    medians = slope * (20 * (sizes / sizes[0]) ** exponent if exponent else 3 + np.log(sizes))
    alpha = np.linspace(0, rng.uniform(1.5, 4) * medians[-1], recordings)
    ds = committees(sizes, medians[:, None] - 2 * slope * seeds, alpha, 2 * slope)
    (found,) = learnsweep.escape_scaling(ds)
    law = "power law" if exponent else "logarithmic"
    return {
        "`escape_scaling`: median": covers(found.sizes[-1].median, medians[-1]),
        "`escape_scaling`: slope": covers(found.slope, np.nan if exponent else slope),
        "`escape_scaling`: verdict": named(found.verdict, law),
    }


@case(APPLIES)
def escape_that_is_well_recorded(rng):
    claims = escape_claims(rng, sizes_of(rng), count(rng, 32, 128), count(rng, 80, 200))
    del claims["`escape_scaling`: verdict"]  # so few runs cannot tell ln N from a small power
    return claims


@case(EDGE)
def escape_between_recordings(rng):
    return escape_claims(rng, sizes_of(rng), count(rng, 16, 500), count(rng, 8, 40))


@case(OUTSIDE)
def escape_with_hardly_any_recordings(rng):
    return escape_claims(rng, sizes_of(rng), count(rng, 32, 500), count(rng, 2, 8))


@case(OUTSIDE)
def escape_that_takes_a_power_of_n(rng):
    sizes = sizes_of(rng, 3, 4)
    return escape_claims(rng, sizes, count(rng, 64, 128), 200, rng.uniform(0.25, 0.5))
