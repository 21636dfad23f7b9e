"""The estimators, on samples whose answers are known."""

import numpy as np
import pytest
from scipy import stats

import learnsweep
from learnsweep import bootstrap, statistics

from .synthetic import committees, dataset, sizes_with_variance

SIZES = [100, 1000, 10_000, 100_000]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def contains(interval, value):
    return interval[0] < value < interval[1]


@pytest.mark.parametrize("block", [2**22, 40, 1])
def test_ensemble_equals_numpy_however_it_is_cut(rng, monkeypatch, block):
    monkeypatch.setattr(statistics, "BLOCK_VALUES", block)
    eg = 1e6 + rng.standard_normal((3, 11, 5))
    eg[0, :3], eg[1, 4, 2:] = np.nan, np.inf
    status = np.ones((3, 11))
    status[0, :3], status[1, 4] = [0, 3, 3], 2
    ds = dataset([{"N": n} for n in SIZES[:3]], range(5), status, eg=eg)
    whole, found = learnsweep.ensemble(ds), learnsweep.ensemble(ds, remaining=True)
    for name in ("mean", "sem", "var", "var_sem", "median"):
        assert whole[name].equals(found[name].where((found["N"] != 1000) | (found["alpha"] < 2)))
    eg[np.isinf(eg)] = np.nan
    np.testing.assert_allclose(found["mean"], np.nanmean(eg, axis=1), rtol=1e-15)
    np.testing.assert_allclose(found["var"], np.nanvar(eg, axis=1, ddof=1), rtol=1e-9)
    np.testing.assert_allclose(found["sem"], stats.sem(eg, axis=1, nan_policy="omit"), rtol=1e-9)
    np.testing.assert_array_equal(found["median"], np.nanmedian(eg, axis=1))
    assert found["n"][:, -1].values.tolist() == [8, 10, 11]
    lost = [found[f"n_{kind}"].values.tolist() for kind in ("pending", "failed", "diverged")]
    assert lost == [[1, 0, 0], [2, 0, 0], [0, 1, 0]]


def test_error_of_the_variance_is_its_scatter(rng):
    found = statistics.moments(rng.exponential(size=(2000, 4000)))
    assert np.sqrt(np.mean(found["var_sem"] ** 2)) == pytest.approx(np.sqrt(8 / 4000), rel=0.03)


@pytest.mark.parametrize("replicas", [5, 100, 5000])
def test_bootstrap_error_of_a_mean_is_the_standard_error(rng, replicas):
    samples = rng.standard_normal((replicas, 1))
    found = bootstrap.estimate(bootstrap.mean_draws([samples])[:, 0], replicas)
    assert found.value == pytest.approx(samples.mean())
    # Three standard errors of a spread, from 2000 resamples and, once pooled, from 512 pools.
    assert found.error == pytest.approx(
        stats.sem(samples[:, 0]), rel=0.05 if replicas < 512 else 0.11
    )


def test_draws_do_not_depend_on_the_blocks(rng):
    samples = rng.standard_normal((1500, 2))
    pieces = bootstrap.mean_draws(np.split(samples, [7, 700]))
    np.testing.assert_allclose(pieces, bootstrap.mean_draws([samples]), atol=1e-14)


def test_interval_of_the_exponent_covers_the_truth(rng):
    trials = [
        learnsweep.self_averaging(sizes_with_variance(lambda n: 3 / n, SIZES, 64, rng))[0]
        for _ in range(200)
    ]
    assert {trial.verdict for trial in trials} == {"self-averaging"}
    assert sum(not contains(t.interval, 1) for t in trials) <= stats.binom.ppf(0.999, 200, 0.01)
    half_width = np.mean([np.diff(trial.interval) / 2 for trial in trials])
    assert half_width == pytest.approx(2.576 * np.std([t.exponent for t in trials]), rel=0.15)


@pytest.mark.parametrize(
    ("variance", "sizes", "replicas", "verdict"),
    [
        (lambda n: 0.1, SIZES, 256, "not self-averaging"),
        (lambda n: 1e-2 + 100 / n, [10, 100, 10**5, 10**7], 256, "not self-averaging"),
        (lambda n: n**0.5, SIZES, 256, "not self-averaging"),
        (lambda n: n**-0.4, SIZES, 256, "undecided"),
        (lambda n: 1 / n, SIZES[:2], 256, "undecided"),
        (lambda n: 1 / n, SIZES[:1], 256, "undecided"),
        (lambda n: 1 / n, [100, 110, 120], 256, "undecided"),
        (lambda n: 1 / n, SIZES, 8, "undecided"),
        (lambda n: 1 / n, SIZES, 1, "undecided"),
        (lambda n: 1e-31, SIZES, 256, "self-averaging"),
    ],
)
def test_verdict(rng, variance, sizes, replicas, verdict):
    (found,) = learnsweep.self_averaging(sizes_with_variance(variance, sizes, replicas, rng))
    assert found.verdict == verdict


def test_extrapolation_removes_the_finite_size_term(rng):
    ds = sizes_with_variance(lambda n: 0.01 / n, [10, 20, 40], 1000, rng, lambda n: 0.3 + 2 / n)
    (found,) = learnsweep.extrapolate(ds)
    assert contains(found.limit.interval, 0.3)
    assert contains(found.slope.interval, 2)
    # That of the parabola through the three means is 0.002.
    assert 0.002 < found.limit.error < 0.004
    assert found.p_value > 0.01
    ds = sizes_with_variance(lambda n: 0.01 / n, [10, 40, 160], 1000, rng, lambda n: n**-0.5)
    (found,) = learnsweep.extrapolate(ds)
    assert found.p_value < 1e-6
    assert np.isnan(found.limit.value)
    assert "add larger N" in found.reason


def test_power_law_resamples_whole_trajectories(rng):
    alpha = np.geomspace(1, 100, 21).round(1)
    amplitudes = rng.exponential(size=(1, 400, 1))
    (found,) = learnsweep.power_laws(dataset([{"N": 10}], alpha, eg=amplitudes * alpha**-0.5))
    assert (found.exponent.value, found.exponent.error) == pytest.approx((0.5, 0), abs=1e-12)
    assert found.prefactor.value == pytest.approx(amplitudes.mean())
    assert found.prefactor.error == pytest.approx(stats.sem(amplitudes.ravel()), rel=0.05)
    assert found.window == (25.1, 100)


def test_best_rate_sees_through_noise_that_the_rates_share(rng):
    rates = np.array([0.25, 0.5, 1, 2, 4])
    eg = 5 + rng.standard_normal((1, 64, 1)) + 1e-3 * np.log(rates / 0.8)[:, None, None] ** 2
    status = np.ones((5, 64))
    eg[4], status[4, 0] = 0, 2  # the survivors of a rate that diverges must not win
    ds = dataset([{"N": 10, "eta": eta} for eta in rates], [1], status, eg=eg)
    (found,) = learnsweep.best_rates(ds)
    assert (found.eta, found.confidence, found.at_edge, found.diverged_rates) == (1, 1, False, [4])
    assert found.interpolated.value == pytest.approx(0.8)
    (found,) = learnsweep.best_rates(ds.isel(point=[0, 1]))
    assert (found.eta, found.at_edge, found.interpolated) == (0.5, True, None)


def test_efficiency_pairs_learners_on_the_same_task(rng):
    errors = rng.exponential(size=(64, 1))
    table = [{"learner": name, "N": 10, "noise": 1} for name in ("bayes", "batch-ml")]
    table.append({"learner": "batch-ml", "N": 10, "noise": 2})
    (found,) = learnsweep.efficiency(dataset(table, [1], eg=[2 * errors, errors, 9 * errors]))
    assert found.reference == "batch-ml"
    assert (found.ratio.value, found.ratio.error) == pytest.approx((0.5, 0), abs=1e-12)


def test_only_two_groups_count_as_a_split(rng):
    two = np.where(np.arange(200) < 50, 0, 1 + 0.05 * rng.standard_normal(200))
    outlier = np.where(np.arange(200) < 2, 100, rng.standard_normal(200))
    shapes = [rng.standard_normal(200), rng.random(200), rng.exponential(size=200), outlier, two]
    ds = dataset([{"N": n} for n in range(2, 7)], [1], eg=np.array(shapes)[..., None])
    (found,) = learnsweep.splits(ds)
    assert (found.point, [group.runs for group in found.groups]) == (4, [50, 150])


def test_sorting_undoes_the_order_of_the_units():
    ds = committees([10], np.full((1, 4), 30), np.arange(0, 60, 5), duration=0.1)
    assert ds["R"].mean("replica")[0, -1, 0, 0] == 0.5
    np.testing.assert_array_equal(learnsweep.sorted_overlaps(ds)["R"][:, -1], [np.eye(2)] * 4)
    assert ds["R"][0, 0, -1, 0, 0] == 0  # the source is untouched


def test_escape_grows_as_the_logarithm_even_when_some_runs_stay(rng):
    escapes = 10 * np.log(SIZES)[:, None] + 8 * rng.standard_normal((4, 400))
    ds = committees(SIZES, escapes, np.arange(0, 101, 5))
    times = learnsweep.escape_times(learnsweep.points(ds)[2])
    np.testing.assert_allclose(times, np.where(escapes[2] < 100, escapes[2], np.inf), atol=0.05)
    (found,) = learnsweep.escape_scaling(ds)
    assert [size.median is None for size in found.sizes] == [False, False, False, True]
    assert contains(found.slope.interval, 10)
    assert found.slope.error < 0.3


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.125288, 0.00123, "0.1253 ± 0.0012"),
        (1234.5, 120, "1234 ± 120"),
        (2.5e-7, 1.2e-8, "(2.50 ± 0.12)e-7"),
        (0.5, 0, "0.5"),
        (0.5, np.nan, "0.5"),
    ],
)
def test_measurements_are_rounded_to_their_error(value, error, text):
    assert str(learnsweep.Estimate(value, error)) == text


@pytest.mark.parametrize(
    ("task", "observable", "scale", "q", "resolved"),
    [
        ("linear", "eg", 1e-30, 1, False),
        ("linear", "eg", 1e-18, 1, True),
        ("committee", "eg", 1e-26, 1, False),
        ("perceptron", "eg", 1e-15, 1, False),
        ("perceptron", "eg", 1e-8, 1, True),
        ("perceptron", "r", 1e-16, 1, False),
        ("perceptron", "r", 1e-41, 1e-80, True),
        ("perceptron", "c", 1e-40, 1, True),
    ],
)
def test_rounding_is_judged_on_the_natural_scale(rng, task, observable, scale, q, resolved):
    values = scale * (rng.integers(1, 3, (4, 64, 1)) + 0.01 * rng.random((4, 64, 1))) / [4, 5, 6]
    table = [{"task": task, "learner": "sgd", "N": n} for n in SIZES]
    ds = dataset(table, [4, 5, 6], q=np.full(values.shape, q), **{observable: values})
    (found,) = learnsweep.self_averaging(ds, observable)
    assert found.verdict == ("not self-averaging" if resolved else "self-averaging")
    assert len(learnsweep.extrapolate(ds, observable)) == resolved
    assert len(learnsweep.splits(ds, observable)) == 4 * resolved
    assert len(learnsweep.power_laws(ds, observable)) == 4 * resolved


def test_rounding_has_no_efficiency(rng):
    table = [{"task": "linear", "learner": name, "N": 10} for name in ("bayes", "batch-ml")]
    assert learnsweep.efficiency(dataset(table, [1], eg=1e-31 * rng.random((2, 8, 1)))) == []


def test_efficiency_uses_the_replicas_that_both_learners_have(rng):
    errors = rng.exponential(size=(200, 1))
    eg, status = np.array([2 * errors, errors]), np.ones((2, 200))
    eg[1, :150] = np.nan
    eg[0, 190:], status[0, 190:] = np.nan, learnsweep.Status.PENDING
    table = [{"learner": name, "N": 10} for name in ("bayes", "batch-ml")]
    (found,) = learnsweep.efficiency(dataset(table, [1], status, eg=eg))
    assert (found.ratio.value, found.ratio.error) == pytest.approx((0.5, 0), abs=1e-12)
    assert (found.n, str(found.counts)) == (40, "10 pending, 150 without a value")


def test_every_analysis_counts_the_runs_without_a_value(rng):
    eg = rng.integers(1, 3, (4, 64, 3)) + 0.01 * rng.random((4, 64, 3))
    eg[0, :5, 2], eg[0, 5:7, 0] = np.nan, np.nan
    ds = dataset([{"N": n, "eta": eta} for n in (10, 20) for eta in (1, 2)], [4, 5, 6], eg=eg)
    assert learnsweep.ensemble(ds)["n_undefined"][0].values.tolist() == [2, 0, 5]
    for name in ("self_averaging", "extrapolate", "splits", "best_rates"):
        assert getattr(learnsweep, name)(ds)[0].counts.undefined == 5
    assert learnsweep.power_laws(ds)[0].counts.undefined == 7
