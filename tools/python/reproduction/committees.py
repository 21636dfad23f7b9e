"""The multilayer case, which both papers' arguments cover."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import learnsweep

from . import plateau
from .claims import Claim, Measured, equals, exact, mean
from .extrapolation import Floats, straight_line
from .runs import Runs, largest, one


def committees(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("committee-flow")
    for units, engine in ((2, "reduced"), (3, "reduced"), (2, "full"), (3, "full")):
        point = largest(ds, K=units, engine=engine)
        size = int(point["N"])
        for alpha, name in ((10.0, "eg"), (100.0, "R")):
            now = point.sel(alpha=alpha)
            if name == "R":
                now = now.isel(unit=0, teacher_unit=0)
            label = "eg on the plateau" if name == "eg" else "R₁₁ at α = 100"
            statement = f"K = {units}, `{engine}`, N = {size}: {label}"
            predicted = float(now[f"theory_{name}"])
            yield equals(statement, "RU (11)", predicted, mean(now[name]))

    point = one(runs.results("committee-bayes")).isel(alpha=-1)
    alpha, units = float(point["alpha"]), int(point["K"])
    found = mean(2 * alpha * point["kl_plugin"] / units)
    statement = f"2t·KL/(KN) for `bayes`, α = {alpha:g}"
    yield equals(statement, "O (9)", 1, found)


def early_shares(times: Floats) -> Floats:
    """Each run's term in `early_mean`. The median's own error drops out to first order."""
    median = np.median(times)
    shares: Floats = median - 2 * np.maximum(median - times, 0)
    return shares


def early_mean(times: Floats) -> Measured:
    """The mean of the earlier half, which needs no run to go on much beyond the median.

    A shift of all times shifts it equally, and it is more precise than the median.
    """
    return mean(early_shares(times))


def _escape_time(ds: xr.Dataset, size: int) -> Measured:
    if (one(ds, N=size)["status"] == learnsweep.Status.DIVERGED).any():
        return Measured(np.nan, np.nan)
    return early_mean(learnsweep.escape_times(learnsweep.select(ds, N=size)))


def escape(runs: Runs) -> Iterator[Claim]:
    """An asymmetry of order 1/√N grows as exp(λα), so it reaches any given size at ln N/2λ."""
    ds = runs.results("committee-escape")
    sizes = sorted(int(size) for size in ds["N"])
    times = [_escape_time(ds, size) for size in sizes]
    growth = runs.stability("committee-escape")["growth"][0]
    apart = plateau.eigenvalues(float(ds["eta"][0]))[0]
    yield exact("`stability`'s growth minus the plateau's λ", "RU (11)", growth - apart, 1e-6)
    predicted = 1 / (2 * growth)
    # A curve could have the right slope on average, but not in both halves of the range.
    middle = len(sizes) // 2
    for part in (slice(None), slice(middle), slice(middle, None)):
        some = sizes[part]
        statement = f"Slope of the escape time in ln N is 1/(2λ), N = {some[0]} to {some[-1]}"
        _, slope = straight_line(np.log(some), times[part])
        yield equals(statement, "RU (11)", predicted, slope)


SECTIONS = {"Committees, M = 2": committees, "Committees: escape from a random start": escape}
