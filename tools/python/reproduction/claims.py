"""A row of the table, and the rules by which it agrees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from learnsweep.estimates import Estimate, format_measurement

#: With under a hundred rows, chance alone then fails under 1% of the seeds.
STANDARD_ERRORS = 4


@dataclass(frozen=True)
class Measured:
    value: float
    error: float = 0


@dataclass(frozen=True)
class Claim:
    statement: str
    equation: str
    predicted: str
    measured: str
    tolerance: str
    agrees: bool


def mean(samples: ArrayLike) -> Measured:
    """A single run without a finite value makes it NaN, and the claim then disagrees."""
    values = np.asarray(samples, dtype=float)
    with np.errstate(all="ignore"):
        return Measured(float(values.mean()), float(values.std(ddof=1) / math.sqrt(values.size)))


def equals(statement: str, equation: str, predicted: float, found: Measured | Estimate) -> Claim:
    """The tolerance comes from the standard error alone, and is shown as a share."""
    tolerance = STANDARD_ERRORS * found.error
    resolved = (
        math.log10(abs(predicted) / found.error) if predicted and 0 < found.error < math.inf else 0
    )
    return Claim(
        statement,
        equation,
        f"{predicted:.{max(4, round(resolved) + 2)}g}",
        format_measurement(found.value, found.error),
        f"{100 * tolerance / abs(predicted):.2g}%" if tolerance and predicted else "",
        math.isfinite(tolerance) and abs(found.value - predicted) <= tolerance,
    )


def between(statement: str, equation: str, low: float, high: float, found: Measured) -> Claim:
    """Agrees only if the measurement is inside by the full margin of error."""
    margin = STANDARD_ERRORS * found.error
    predicted = f"over {low:.3g}" if high == math.inf else f"{low:.3g} to {high:.3g}"
    agrees = low < found.value - margin and found.value + margin < high
    return Claim(
        statement, equation, predicted, format_measurement(found.value, found.error), "", agrees
    )


def exact(statement: str, equation: str, differences: ArrayLike, tolerance: float) -> Claim:
    """For identities, which only rounding or quadrature can spoil."""
    largest = float(np.max(np.abs(differences)))
    return Claim(
        statement, equation, "0", f"{largest:.1e}", f"{tolerance:.0e}", largest <= tolerance
    )


def says(statement: str, equation: str, expected: Sequence[str], found: str) -> Claim:
    """For verdicts."""
    return Claim(statement, equation, " or ".join(expected), found, "", found in expected)


def markdown(sections: dict[str, list[Claim]], source: str = "Equation") -> str:
    """One table, with a row in bold at the head of each section. `source` heads column two."""
    rows = [["Claim", source, "Predicted", "Measured", "Tolerance", "Agrees"]]
    for title, claims in sections.items():
        rows.append([f"**{title}**", "", "", "", "", ""])
        rows += [
            [
                c.statement,
                c.equation,
                c.predicted,
                c.measured,
                c.tolerance,
                "yes" if c.agrees else "**NO**",
            ]
            for c in claims
        ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in rows)
