"""Numbers with errors, and the findings that hold them."""

import dataclasses
import math
from dataclasses import dataclass

from scipy import special

from .keys import describe
from .roles import roles_of

#: A report holds dozens of intervals, and at 95% some would miss in every one.
CONFIDENCE = 0.99
RISK = 1 - CONFIDENCE


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error and its 99% interval. What is not known is NaN."""

    value: float
    error: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)

    def __repr__(self) -> str:
        return format_measurement(self.value, self.error)

    def times(self, factor: float) -> "Estimate":
        """For a positive factor."""
        low, high = self.interval
        return Estimate(factor * self.value, factor * self.error, (factor * low, factor * high))


#: In place of a number that the data do not support.
UNKNOWN = Estimate(math.nan)


def format_measurement(value: float, error: float) -> str:
    """Such as "0.1253 ± 0.0012": two digits of the error, and the value to match."""
    if not (math.isfinite(value) and math.isfinite(error) and error > 1e-13 * abs(value)):
        return f"{value:.4g}"
    decimals = 1 - math.floor(math.log10(error))
    power = math.floor(math.log10(max(abs(value), error)))
    if -4 <= power < 5:
        return f"{value:.{max(decimals, 0)}f} ± {error:.{max(decimals, 0)}f}"
    return f"({format_measurement(value / 10**power, error / 10**power)})e{power}"


def margin(freedom: float, among: int = 1) -> float:
    """The half-width of an interval in standard errors, if so many are to hold together."""
    return -float(special.stdtrit(freedom, RISK / (2 * among)))


class Finding:
    """Prints on one line: the swept keys, and the fields that hold something and are not bulky."""

    def __repr__(self) -> str:
        fields = (field.name for field in dataclasses.fields(self) if field.repr)  # type: ignore[arg-type]
        texts = ((name, _brief(getattr(self, name))) for name in fields)
        shown = (text if name == "keys" else f"{name}={text}" for name, text in texts if text)
        return f"<{type(self).__name__} {'; '.join(shown)}>"


def _brief(value: object) -> str:
    if isinstance(value, dict):
        return describe(value, roles_of(value).swept) or describe(value, ("task", "learner"))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_brief, value))}]" if value else ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return "" if text in ("nan", "None") else text
