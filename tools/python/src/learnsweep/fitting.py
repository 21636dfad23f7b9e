"""Fits against N. Different sizes have independent runs, so the errors add in squares."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ._types import Floats
from .estimates import RISK, Estimate, margin

#: With fewer, no line can be tested.
FEWEST_SIZES = 3


class Measured(NamedTuple):
    value: float
    error: float
    #: The degrees of freedom of the error, which is itself uncertain.
    freedom: float

    def logarithm(self) -> "Measured":
        return Measured(math.log(self.value), self.error / self.value, self.freedom)


class Polynomial:
    """Fitted by least squares. With no more values than terms, it is untested and never holds."""

    def __init__(self, x: Floats, measured: Sequence[Measured], degree: int = 1):
        self._values, self._errors, self._freedom = np.array(measured, dtype=float).T
        powers, weights = (
            np.vander(x, degree + 1, increasing=True),
            self._errors.min() / self._errors,
        )
        #: Row k takes the values to the coefficient of x^k.
        self._shares = np.linalg.pinv(powers * weights[:, None]) * weights
        residuals = (self._values - powers @ (self._shares @ self._values)) / self._errors
        scores = special.ndtri(special.stdtr(self._freedom, -np.abs(residuals)))
        spare = x.size - degree - 1
        self.p_value = float(special.chdtrc(spare, scores @ scores)) if spare > 0 else math.nan

    @property
    def holds(self) -> bool:
        return self.p_value > RISK

    def term(self, power: int, doubt: float = 0) -> Estimate:
        """A coefficient. `doubt` is a further error, of the form itself."""
        return self._combined(self._shares[power], doubt)

    def at(self, x: float) -> Estimate:
        return self._combined(x ** np.arange(len(self._shares)) @ self._shares, 0)

    def _combined(self, shares: Floats, doubt: float) -> Estimate:
        error = math.hypot(*(shares * self._errors))
        freedom = 1 / ((shares * self._errors / error) ** 4 / self._freedom).sum()  # Welch's
        value, error = float(shares @ self._values), math.hypot(error, doubt)
        reach = margin(freedom) * error
        return Estimate(value, error, (value - reach, value + reach))
