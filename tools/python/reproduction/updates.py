"""Beyond a plain step on a fixed teacher: averaged weights, the sign optimiser, and drift."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import integrate

from .claims import Claim, Measured, equals, mean
from .extrapolation import Floats
from .later import fit, ratio, settled_error, values
from .runs import Runs, one


def averaging(runs: Runs) -> Iterator[Claim]:
    sweep = "later-averaging"
    ds = runs.results(sweep)
    for eta in values(ds, "eta"):
        point = one(ds, eta=eta, averaging="1/t").sel(alpha=slice(64, None))
        alpha = point["alpha"].values
        scaled = (point["eg"] * point["alpha"]).transpose("alpha", "replica").values
        limit, _ = fit([np.ones(len(alpha)), 1 / alpha], scaled)
        statement = f"η = {eta:g}: α·eg, extrapolated in α, is noise²/(2 − η)"
        yield equals(statement, f"`{sweep}`", float(point["noise"]) ** 2 / (2 - eta), mean(limit))


def sign_curve(eta: float, noise: float, start: float, alpha: list[float]) -> Floats:
    def slope(_: float, error: Floats) -> Floats:
        rate: Floats = eta**2 / 2 - 4 * eta / math.pi * error / np.sqrt(2 * error + noise**2)
        return rate

    curve: Floats = integrate.solve_ivp(slope, (0, alpha[-1]), [start], t_eval=alpha, rtol=1e-9).y[
        0
    ]
    return curve


def sign(runs: Runs) -> Iterator[Claim]:
    sweep = "later-sign"
    ds = runs.results(sweep)
    times = [2.0, 20.0]
    for eta in values(ds, "eta"):
        point = one(ds, eta=eta)
        curve = sign_curve(eta, float(point["noise"]), float(point["eg"][0, 0]), times)
        for alpha, predicted in zip(times, curve, strict=True):
            found = mean(point["eg"].sel(alpha=alpha))
            yield equals(f"η = {eta:g}: eg at α = {alpha:g}", f"`{sweep}`", predicted, found)


def drift(runs: Runs) -> Iterator[Claim]:
    sweep = "later-drift"
    ds = runs.results(sweep)
    noise = float(ds["noise"][0])
    for speed in values(ds, "teacher_drift"):
        rates = values(ds, "eta", teacher_drift=speed)
        low, middle, high = (settled_error(one(ds, teacher_drift=speed, eta=eta)) for eta in rates)
        best = rates[1]
        law = (speed / (best + speed) + best * noise**2 / 2) / (2 - best)
        yield equals(f"Drift {speed:g}: eg at the best rate", f"`{sweep}`", law, mean(middle))
        # The lowest point of a parabola in ln η.
        shift = ratio(math.log(rates[2] / best) * (low - high) / 2, low + high - 2 * middle)
        found = Measured(best * math.exp(shift.value), best * shift.error)
        yield equals(f"Drift {speed:g}: the best rate", f"`{sweep}`", best, found)


SECTIONS = {
    "Later: averaged weights at a constant rate": averaging,
    "Later: descent along the gradient's sign": sign,
    "Later: the best rate for a drifting teacher": drift,
}
