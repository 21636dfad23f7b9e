"""Asks the program how fast a family leaves its plateau, to set that beside the measured slope."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._types import InputError, ProgramError
from ..committee import EscapeScaling
from ..driver.commands import stability
from ..point import Point
from ..roles import roles_of

#: How the program's note begins where a flow never leaves a plateau by itself.
_HELD = "Symmetry holds"


def with_theory_slope(found: EscapeScaling, family: Sequence[Point]) -> EscapeScaling:
    """Adds 1/(2·growth), if the asymmetry that starts the escape is of order 1/√N."""
    if not any(size.median for size in found.sizes):
        return found
    try:
        rows = stability({"alpha": [0], "sweep": _grid_of(family[-1])}, quiet=True)
    except (InputError, ProgramError, OSError) as error:
        return replace(found, theory_note=f"No prediction: {str(error).splitlines()[0]}")
    unstable = rows[rows["growth"] > 0]
    plateaus = unstable[unstable["note"].str.startswith(_HELD)]
    if plateaus.empty and len(unstable) == 1 and _starts_like_chance(family):
        plateaus = unstable
    if not plateaus.empty:
        return replace(found, theory_slope=1 / (2 * float(plateaus["growth"].iloc[0])))
    reason = rows["note"].iloc[0] if math.isnan(rows["growth"].iloc[0]) else ""
    return replace(found, theory_note=reason or "No plateau holds the flow from this start.")


def _starts_like_chance(family: Sequence[Point]) -> bool:
    scaled = [float(point.keys.get("r0", 0)) * math.sqrt(point.size) for point in family]
    return len(scaled) > 1 and all(x and math.isclose(x, scaled[0]) for x in scaled)


def _grid_of(point: Point) -> dict[str, Any]:
    """The file has the values of derived keys, so an own key may have no formula left to serve."""
    texts = " ".join(value for value in point.keys.values() if isinstance(value, str))
    idle = set(roles_of(point.keys).own_keys) - set(re.findall(r"\w+", texts))
    return {
        name: json.loads(value) if isinstance(value, str) and value.startswith("{") else value
        for name, value in point.keys.items()
        if name not in idle and name != "engine"
    }
