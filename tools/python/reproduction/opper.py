"""The claims of Opper, Phys. Rev. Lett. 77, 4671 (1996)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

import learnsweep

from . import integrals
from .claims import Claim, Measured, between, equals, exact, finite_size, finite_time, mean
from .runs import Runs, largest, one

#: Whatever learns from the unaveraged likelihood forgets its early errors slowly.
_SIMPLIFIED = 0.15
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
        yield equals(f"t·εᵀJε/N for `bayes`{label}", "O (8)", 1, error, finite_time(_LATE))
        yield equals(f"2t·KL/N for `bayes`{label}", "O (9)", 1, entropic, finite_time(_LATE))
    for learner in ("batch-ml", "batch-map", "bayes-plugin", "natural-gradient"):
        error = mean(_LATE * one(ds, _LATE, learner=learner, **plain)["fisher_error"])
        allowance = finite_time(_LATE) if learner.startswith("batch") else _SIMPLIFIED
        yield equals(f"t·εᵀJε/N for `{learner}`", "O (8)", 1, error, allowance)
    diverged = int((ds["status"] == learnsweep.Status.DIVERGED).sum())
    yield equals("Runs that diverge among all these", "", 0, Measured(diverged))


def unrealizable(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-unrealizable")
    point = one(ds, _LATE, task="perceptron")
    size, steps = int(point["N"]), int(point["step"])
    limit = integrals.unaware_of_flips(float(point["noise"]), float(point["flip"]))
    teacher, covariance = point["teacher"].values, point["C"].values
    error = point["w"].values - limit.length * teacher
    matrices = {"t·C": covariance, "t·εεᵀ": error[:, :, None] * error[:, None, :]}
    for name, matrix in matrices.items():
        along = np.einsum("ri,rij,rj->r", teacher, matrix, teacher)
        across = (np.trace(matrix, axis1=1, axis2=2) - along) / (size - 1)
        for way, values in (("along", along), ("across", across)):
            a, b = limit.a[way], limit.b[way]
            equation, predicted = ("O (6)", 1 / a) if name == "t·C" else ("O (7)", b / a**2)
            statement = f"Unknown flips: {name} {way} the teacher"
            yield equals(statement, equation, predicted, mean(steps * values), finite_time(_LATE))

    point = one(ds, _LATE, task="linear")
    excess = float(point["noise"] / point["model_noise"]) ** 2
    for kind, predicted in (("plugin", excess), ("predictive", 1)):
        found = mean(2 * _LATE * point[f"kl_{kind}"])
        statement = f"Noise underrated by half: 2t·`kl_{kind}`/N"
        yield equals(statement, "O (9)", predicted, found, finite_time(_LATE))


def _follows(statement: str, point: xr.Dataset, column: str, equation: str = "") -> Claim:
    allowance = finite_size(int(point["N"]))
    return equals(statement, equation, float(point[column]), mean(point["eg"]), allowance)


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
    yield equals(
        "c + q", "O, after (10)", 1, mean(point["c"] + point["q"]), finite_size(int(point["N"]))
    )

    point = largest(ds, _LATE, **noisy)
    scale = 2 * integrals.fisher_information(0.5) * _LATE
    found = mean(scale * (1 - np.cos(np.pi * point["eg"].values)))
    still_to_go = abs(scale * (1 - math.cos(math.pi * float(point["theory_eg_online"]))) - 1)
    yield equals(
        "2Jα(1 − R)", "O, after (10)", 1, found, still_to_go + finite_size(int(point["N"]))
    )
    for noise in (0, 0.5):
        point = largest(ds, 10, learner="batch-bayes", noise=noise)
        yield _follows(
            f"`batch-bayes` has the best off-line eg, `noise: {noise}`",
            point,
            "theory_eg_batch",
            "O (1)",
        )


def noise_free(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("opper-noise-free")
    offline = integrals.noise_free_limit()
    cases = (
        ("bayes-scalar", _LATE, 2 * offline, "theory_eg_online"),
        ("batch-bayes", 100, offline, "theory_eg_batch"),
    )
    for learner, alpha, limit, column in cases:
        point = largest(ds, alpha, learner=learner)
        size = int(point["N"])
        allowance = abs(alpha * float(point[column]) / limit - 1) + finite_size(size)
        yield equals(
            f"α·eg for `{learner}`, N = {size}", "", limit, mean(alpha * point["eg"]), allowance
        )
    for size in sorted(int(n) for n in learnsweep.select(ds, learner="bayes")["N"])[::2]:
        found = mean(300 * one(ds, 300, learner="bayes", N=size)["eg"])
        yield between(f"α·eg for `bayes`, N = {size}", "", offline, 2 * offline, found)


SECTIONS = {
    "Opper: where the Gaussian posterior is exact": exactness,
    "Opper: the Cramér–Rao bound, at N = 10 and α = 1000": cramer_rao,
    "Opper: unrealizable rules, at N = 10 and α = 1000": unrealizable,
    "Opper: large N, at α = 10 and, for R, 1000": best_curves,
    "Opper's open problem: no noise": noise_free,
}
