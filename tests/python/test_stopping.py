"""The times at which runs met their `until`, with the runs that never did as censored."""

import numpy as np
import pytest
from scipy import stats

import learnsweep
from learnsweep import Status

from .synthetic import stopping

SIZES = np.array([100, 1000, 10_000, 100_000])


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def contains(found, value):
    return found.interval[0] < value < found.interval[1]


def test_runs_that_never_stopped_count_as_later_than_all(rng):
    times = rng.exponential(80, (1, 1001))
    ds = stopping(times)
    (found,) = learnsweep.stop_times(ds)
    assert (found.stopped, found.censored) == ((times <= 100).sum(), (times > 100).sum())
    assert found.median.value == np.median(times) > 1.3 * float(ds["alpha_stop"].median())
    assert found.median.error == pytest.approx(80 / np.sqrt(1001), rel=0.3)
    assert (found.mean, found.upper_quartile, found.limit) == (None, None, 100)
    assert found.restricted_mean.value == pytest.approx(np.minimum(times, 100).mean())
    table = learnsweep.ensemble(ds, "alpha_stop")
    assert table["median"].item() == np.median(times)
    assert np.isnan(table["mean"].item())


def test_a_mean_exists_once_all_have_stopped(rng):
    times = rng.uniform(0, 50, (1, 200))
    (found,) = learnsweep.stop_times(stopping(times))
    assert found.mean.value == pytest.approx(times.mean())
    assert found.mean.error == pytest.approx(stats.sem(times[0]), rel=0.05)
    assert learnsweep.ensemble(stopping(times), "alpha_stop")["mean"] == pytest.approx(times.mean())


def test_a_divergence_never_stops_and_an_unfinished_run_does_not_count():
    times, status = np.tile(np.arange(1.0, 101), (2, 1)), np.ones((2, 100))
    times[:, :20], status[:, :20] = np.inf, [[Status.DIVERGED], [Status.NOT_REQUESTED]]
    diverged, fewer = learnsweep.stop_times(stopping(times, status=status))
    assert (diverged.median.value, diverged.mean, diverged.censored) == (70.5, None, 0)
    assert (fewer.median.value, fewer.mean.value) == pytest.approx((60.5, 60.5))


def test_the_interval_of_the_median_covers_the_truth(rng):
    trials = [learnsweep.stop_times(stopping(rng.exponential(40, (1, 64))))[0] for _ in range(100)]
    misses = sum(not contains(trial.median, 40 * np.log(2)) for trial in trials)
    assert misses <= stats.binom.ppf(0.999, 100, 0.01)


LAWS = {
    "logarithmic": lambda n: 2 + 3 * np.log(n),
    "power law": lambda n: 0.3 * n**0.4,
    "constant": lambda n: 20 + 0 * n,
    "neither": lambda n: 5 + 10 * (n == 1000) + 20 * (n == 100_000),
}


def scattered(law, rng, replicas=256):
    return LAWS[law](SIZES)[:, None] * np.exp(0.15 * rng.standard_normal((4, replicas)))


@pytest.mark.parametrize("law", LAWS)
def test_the_growth_with_the_size_is_named(rng, law):
    trials = [learnsweep.stop_scaling(stopping(scattered(law, rng)))[0] for _ in range(10)]
    verdicts = [trial.verdict for trial in trials]
    assert verdicts.count(law) >= 8
    assert set(verdicts) <= {law, "undecided"}
    if law == "logarithmic":
        assert sum(contains(trial.logarithmic.growth, 3) for trial in trials) >= 9
    if law == "power law":
        assert sum(contains(trial.power_law.growth, 0.4) for trial in trials) >= 9


def test_censoring_does_not_bend_the_fit(rng):
    (found,) = learnsweep.stop_scaling(stopping(scattered("power law", rng), limit=13))
    assert (found.verdict, found.fitted) == ("power law", [100, 1000, 10_000])
    assert contains(found.power_law.growth, 0.4)
    assert "N = 100,000" in found.reason


def test_a_size_that_never_stopped_refutes_a_law_that_says_it_should(rng):
    times = scattered("logarithmic", rng)
    times[-1] = np.inf
    (found,) = learnsweep.stop_scaling(stopping(times))
    assert found.verdict == "neither"


def test_two_sizes_give_no_verdict(rng):
    (found,) = learnsweep.stop_scaling(stopping(scattered("logarithmic", rng)[:2]))
    assert found.verdict == "undecided"


def test_the_runs_that_remain_are_counted_and_support_no_verdict(rng):
    times = rng.uniform(15, 95, (4, 64))
    ds = stopping(times)
    table = learnsweep.ensemble(ds).sel(alpha=50)
    np.testing.assert_array_equal(table["n_stopped"], (times < 50).sum(axis=1))
    np.testing.assert_array_equal(table["n"], (times >= 50).sum(axis=1))
    assert not table["n_undefined"].any()
    (late,) = learnsweep.self_averaging(ds, alpha=50)
    assert (late.verdict, late.counts.stopped) == ("undecided", (times < 50).sum())
    assert table["mean"].isnull().all()
    remaining = learnsweep.ensemble(ds, remaining=True).sel(alpha=50)["mean"]
    np.testing.assert_allclose(remaining, [1 + row[row >= 50].mean() for row in times])
    (limit,) = learnsweep.extrapolate(ds, alpha=50)
    assert np.isnan(limit.limit.value)
    assert "without until" in limit.reason
    assert learnsweep.self_averaging(ds)[0].alpha == 10


def test_a_point_with_a_failed_run_has_no_distribution(rng):
    status = np.ones((2, 100))
    status[0, 7] = Status.FAILED
    (found,) = learnsweep.stop_times(stopping(rng.uniform(0, 50, (2, 100)), status=status))
    assert found.size == SIZES[1]


def test_short_times_are_resolved_by_the_default_tests(rng):
    sizes = np.array([10**6, 10**7, 10**8, 10**9])
    times = 1e4 / sizes[:, None] * rng.lognormal(0, 0.1, (4, 100))
    ds = stopping(times, sizes=sizes)
    unset = ds.assign_coords(until_every=ds["until_every"] * np.nan)
    (found,) = learnsweep.stop_scaling(unset)
    assert found.verdict == "power law"
    assert found.power_law.growth.value == pytest.approx(-1, abs=0.01)
