"""The claims of Opper, Phys. Rev. Lett. 77, 4671 (1996)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

import learnsweep

from . import integrals
from .claims import Claim, Measured, equals, exact, mean
from .extrapolation import Floats, limits, straight_line
from .runs import Runs, largest, one

_LATE = 1000


def exactness(runs: Runs) -> Iterator[Claim]:
    grid = learnsweep.grid(runs.results("opper-linear"))
    online, offline = (grid.sel(learner=name) for name in ("bayes", "batch-bayes"))
    # Padding is NaN in both, and so drops out; NaN in only one of them does not.
    gaps = [(online[v].fillna(1e9) - offline[v].fillna(1e9)).values.ravel() for v in ("w", "C")]
    statement = "`linear`: `bayes` minus the exact posterior, in w and C"
    yield exact(statement, "O (4), (5)", np.concatenate(gaps), 1e-9)

    ds = learnsweep.select(
        runs.results("opper-one-step"), learner="bayes", task=["perceptron", "logistic"]
    )
    gaps = []
    for point in learnsweep.points(ds):
        q, c = integrals.first_posterior(_likelihood(point.keys))
        first = ds.isel(point=point.position).sel(alpha=0.5)
        gaps += [first["q"].values - q, first["c"].values - c]
    yield exact("Classifiers: one `bayes` step minus the exact moments", "O (3)", gaps, 1e-6)


def _likelihood(keys: dict[str, Any]) -> integrals.Function:
    noise, flip = keys["noise"], keys["flip"]
    link = special.expit if keys["task"] == "logistic" else special.ndtr
    return lambda h: flip + (1 - 2 * flip) * float(link(h / noise) if noise else h > 0)


def cramer_rao(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-cramer-rao")
    plain = {"task": "perceptron", "condition": 1}
    settings: dict[str, dict[str, Any]] = {
        "": plain,
        ", `condition: 100`": {"condition": 100},
        ", `logistic`": {"task": "logistic"},
        ", `axis` with `shift`": {"potential": "shift"},
        ", `axis` with `clusters`": {"potential": "clusters"},
    }
    for label, keys in settings.items():
        point = one(ds, _LATE, learner="bayes", **keys)
        error, entropic = (
            mean(_LATE * point["fisher_error"]),
            mean(2 * _LATE * point["kl_predictive"]),
        )
        yield equals(f"t·εᵀJε/N for `bayes`{label}", "O (8)", 1, error)
        yield equals(f"2t·KL/N for `bayes`{label}", "O (9)", 1, entropic)
    for learner in ("batch-ml", "batch-map"):
        error = mean(_LATE * one(ds, _LATE, learner=learner, **plain)["fisher_error"])
        yield equals(f"t·εᵀJε/N for `{learner}`", "O (8)", 1, error)
    diverged = int((ds["status"] == learnsweep.Status.DIVERGED).sum())
    yield equals("Runs that diverge among all these", "", 0, Measured(diverged))


def _by_direction(point: xr.Dataset, matrices: Floats) -> dict[str, Floats]:
    """t times each matrix along the teacher and across it, by replica and time."""
    teacher, steps = point["teacher"].values, point["step"].values
    along = np.einsum("ri,rtij,rj->rt", teacher, matrices, teacher)
    across = (np.einsum("rtii->rt", matrices) - along) / (int(point["N"]) - 1)
    return {"along": steps * along, "across": steps * across}


def slow_limits(runs: Runs) -> Iterator[Claim]:
    """Both kinds of row have corrections of the form (a ln²t + b ln t + c)/t.

    Step s meets weights whose squared error is of order 1/s, so the bias that the steps leave in
    C⁻¹ε adds up to ln t. The mean of ε is then of order ln t/t, which gives t·εᵀJε its ln²t/t.
    C⁻¹ sums curvatures taken at those weights, which gives it a term in ln²t beside tA.
    """
    ds = runs.results("opper-long-runs")
    alpha = ds["alpha"].values
    bayes = one(ds, learner="bayes", flip=0)["fisher_error"].values
    for learner in ("bayes-plugin", "natural-gradient"):
        # In units of the bound, so that 1 means as efficient as `bayes`.
        excess = alpha * (one(ds, learner=learner)["fisher_error"].values - bayes)
        found = mean(1 + limits(alpha, excess, logarithms=2, weights=alpha))
        yield equals(f"1 + excess of t·εᵀJε/N over `bayes`, `{learner}`", "O (8)", 1, found)

    point = one(ds, flip=0.1)
    asymptote = integrals.unaware_of_flips(float(point["noise"]), float(point["flip"]))
    for way, values in _by_direction(point, point["C"].values).items():
        found = mean(limits(alpha, values, logarithms=2, weights=alpha))
        yield equals(f"Unknown flips: t·C {way} the teacher", "O (6)", 1 / asymptote.a[way], found)


def unrealizable(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-unrealizable")
    point = one(ds, task="perceptron").sel(alpha=[_LATE])
    limit = integrals.unaware_of_flips(float(point["noise"]), float(point["flip"]))
    error = point["w"].values - limit.length * point["teacher"].values[:, None]
    for way, values in _by_direction(point, error[..., :, None] * error[..., None, :]).items():
        predicted = limit.b[way] / limit.a[way] ** 2
        yield equals(f"Unknown flips: t·εεᵀ {way} the teacher", "O (7)", predicted, mean(values))

    point = one(ds, _LATE, task="linear")
    excess = float(point["noise"] / point["model_noise"]) ** 2
    for kind, predicted in (("plugin", excess), ("predictive", 1)):
        found = mean(2 * _LATE * point[f"kl_{kind}"])
        statement = f"Noise underrated by half: 2t·`kl_{kind}`/N"
        yield equals(statement, "O (9)", predicted, found)


def _follows(statement: str, point: xr.Dataset, column: str, equation: str = "") -> Claim:
    return equals(statement, equation, float(point[column]), mean(point["eg"]))


def best_curves(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-best-curves")
    noisy: dict[str, Any] = {"learner": "bayes-scalar", "task": "perceptron", "noise": 0.5}
    settings = {
        "`noise: 0.5`": noisy,
        "`flip: 0.1`": {"flip": 0.1},
        **{f"`axis` with `{name}`": {"potential": name} for name in ("shift", "spike", "clusters")},
    }
    for label, keys in settings.items():
        point = largest(ds, 10, **keys)
        yield _follows(
            f"`bayes-scalar` has the best on-line eg, {label}", point, "theory_eg_online", "O (10)"
        )
    point = largest(ds, 10, **noisy)
    yield equals("c + q", "O, after (10)", 1, mean(point["c"] + point["q"]))

    # x = q/(1 − q) grows at the rate J + O(1/x), so x = Jα + O(ln α).
    point = largest(ds, **noisy).sel(alpha=slice(50, None))
    alpha = point["alpha"].values
    scaled = (
        2 * integrals.fisher_information(0.5) * alpha * (1 - np.cos(np.pi * point["eg"].values))
    )
    found = mean(limits(alpha, scaled, logarithms=1))
    yield equals("2Jα(1 − R), extrapolated in α", "O, after (10)", 1, found)
    for noise in (0, 0.5):
        point = largest(ds, 10, learner="batch-bayes", noise=noise)
        yield _follows(
            f"`batch-bayes` has the best off-line eg, `noise: {noise}`",
            point,
            "theory_eg_batch",
            "O (1)",
        )


def at_infinite_size(ds: xr.Dataset, learner: str, alpha: float, factor: float = 1) -> Measured:
    """The mean of `factor` times eg, from a line in 1/N through the sizes that reach `alpha`."""
    sizes = sorted(int(n) for n in learnsweep.select(ds, learner=learner)["N"])
    errors = {size: one(ds, alpha, learner=learner, N=size)["eg"].values for size in sizes}
    sizes = [size for size in sizes if np.isfinite(errors[size]).any()]
    return straight_line(1 / np.array(sizes), [mean(factor * errors[size]) for size in sizes])[0]


def noise_free(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-noise-free")
    offline = integrals.noise_free_limit()
    # Without noise √x grows at a constant rate up to O(1/x), which leaves no logarithm.
    point = largest(ds, learner="bayes-scalar").sel(alpha=slice(100, None))
    alpha = point["alpha"].values
    found = mean(limits(alpha, alpha * point["eg"].values, logarithms=0))
    statement = f"α·eg for `bayes-scalar`, N = {int(point['N'])}, extrapolated in α"
    yield equals(statement, "", 2 * offline, found)
    # The off-line estimate is at its limit in α by 100, but these N are small.
    found = at_infinite_size(ds, "batch-bayes", 100, 100)
    yield equals("α·eg for `batch-bayes`, extrapolated in N", "", offline, found)

    limit = integrals.full_covariance_limit()
    last = runs.theory("opper-curves").query("learner == 'bayes'").iloc[-1]
    # The curve is short of its limit by about 1/α.
    statement = f"α·`theory_eg` for `bayes` at α = 10⁶, minus {limit:.6f}"
    yield exact(statement, "", [last["alpha"] * last["theory_eg"] - limit], 1e-6)
    sizes, by_size = [], []
    for size in sorted(int(n) for n in learnsweep.select(ds, learner="bayes")["N"] if n >= 20):
        late = (
            one(ds, learner="bayes", N=size)
            .sel(alpha=slice(30, None))
            .dropna("alpha", subset=["eg"])
        )
        alpha = late["alpha"].values
        sizes.append(size)
        by_size.append(mean(limits(alpha, alpha * late["eg"].values, logarithms=0)))
    found, _ = straight_line(1 / np.array(sizes), by_size)
    yield equals("α·eg for `bayes`, extrapolated in α and N", "", limit, found)


def noisy_curve(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-noisy-curve")
    for alpha in ds["alpha"].values:
        predicted = float(largest(ds, alpha)["theory_eg"])
        statement = f"eg at α = {alpha:g}, extrapolated in N"
        yield equals(statement, "", predicted, at_infinite_size(ds, "bayes", alpha))


SECTIONS = {
    "Opper: where the Gaussian posterior is exact": exactness,
    "Opper: the Cramér–Rao bound, at N = 10 and α = 1000": cramer_rao,
    "Opper: unrealizable rules, at N = 10 and α = 1000": unrealizable,
    "Opper: slow limits, at N = 10 and extrapolated in t": slow_limits,
    "Opper: large N, at α = 10": best_curves,
    "Opper's open problem: no noise": noise_free,
    "Opper's open problem: the curve of `bayes` with `flip: 0.1`": noisy_curve,
}
