"""Predictions from the papers' formulas by plain quadrature, independent of the program's own."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy import integrate, optimize, special

Function = Callable[[float], float]


def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _hazard(x: float) -> float:
    """φ(x)/Φ(x)."""
    return math.sqrt(2 / math.pi) / float(special.erfcx(-x / math.sqrt(2)))


def _integral(f: Function) -> float:
    return float(
        sum(integrate.quad(f, *half, epsabs=1e-13, epsrel=1e-12)[0] for half in ((-12, 0), (0, 12)))
    )


def fisher_information(noise: float) -> float:
    """Opper's J_ii, with (2π)³ where he prints 2π³."""
    beta = noise**-2
    integral = _integral(lambda x: math.exp(-x * x * (1 + 1 / (2 * beta))) / special.ndtr(x))
    return 2 * math.sqrt(beta / (2 * math.pi) ** 3) * integral


def noise_free_limit() -> float:
    """The limit of α·eg for the off-line Bayes estimate. The best on-line rule has twice this."""
    return 1 / (math.sqrt(2 * math.pi) * _integral(lambda u: _density(u) * _hazard(u)))


def full_covariance_limit() -> float:
    """The same limit for `bayes`. An example leaves the share 1 − A of its field's variance."""

    def gain(t: float) -> float:
        return -float(special.ndtr(t)) * math.log1p(-_hazard(t) * (t + _hazard(t)))

    return math.sqrt(2 / math.pi) / _integral(gain)


def first_posterior(likelihood: Function) -> tuple[float, float]:
    """q and Tr C of the exact posterior at N = 2, after one example with |x|² = 2."""

    def moment(power: int) -> float:
        return _integral(lambda h: h**power * _density(h) * likelihood(h))

    field = moment(1) / moment(0)
    return field**2 / 2, (1 + moment(2) / moment(0) - field**2) / 2


@dataclass(frozen=True)
class Asymptote:
    """The best student's length, and the eigenvalues of A and B by direction."""

    length: float
    a: dict[str, float]
    b: dict[str, float]


def unaware_of_flips(noise: float, flip: float) -> Asymptote:
    """For a student that knows the perceptron's noise, but not that labels are flipped."""

    def average(f: Function) -> float:
        """Over the teacher's field times the label."""
        return _integral(
            lambda u: 2 * _density(u) * (flip + (1 - 2 * flip) * special.ndtr(u / noise)) * f(u)
        )

    length = optimize.brentq(lambda w: average(lambda u: u * _hazard(w * u / noise)), 1e-3, 2)

    def by_direction(f: Function) -> dict[str, float]:
        return {
            "along": average(lambda u: f(length * u / noise) * u * u) / noise**2,
            "across": average(lambda u: f(length * u / noise)) / noise**2,
        }

    return Asymptote(
        length,
        a=by_direction(lambda z: _hazard(z) * (z + _hazard(z))),
        b=by_direction(lambda z: _hazard(z) ** 2),
    )
