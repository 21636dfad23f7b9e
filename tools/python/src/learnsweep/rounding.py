"""When two numbers are one value. The program's src/models/rounding.hpp has the same rule."""

import json
import math
from collections.abc import Iterable
from typing import Any

#: A little more than the error of the 12 digits that the program keeps of a range.
_RELATIVE = 6e-12
_CANCELLATION = 6e-14
_LARGEST_COUNT = 2**53


def same_value(a: object, b: object, floor: float = 0.0) -> bool:
    """Whether they differ only by rounding. An `int` is a count, to which the other is rounded."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_value(a[name], b[name]) for name in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_value, a, b))
    if not (isinstance(a, int | float) and isinstance(b, int | float)):
        return a == b
    if _is_count(a) and _is_count(b):
        return a == b
    if (isinstance(a, int) or isinstance(b, int)) and abs(a - b) >= 0.25 and a < _LARGEST_COUNT:
        return False
    return math.isclose(a, b, rel_tol=_RELATIVE, abs_tol=floor)


def _is_count(number: float) -> bool:
    return abs(number) < _LARGEST_COUNT and number == round(number)


def rounding_floor(values: Iterable[object]) -> float:
    """The error left near zero in a series of these values that comes up from below it."""
    return -_CANCELLATION * min([0.0, *(v for v in values if isinstance(v, float))])


def typed(number: float) -> str:
    """The shortest text that reads back to the number."""
    return repr(float(number)).removesuffix(".0")


def first_spellings(values: Iterable[Any]) -> dict[Any, Any]:
    """Maps each value to the first of those that differ from it only by rounding."""
    order = {value: rank for rank, value in enumerate(dict.fromkeys(values))}
    floor = rounding_floor(order)
    groups: list[list[Any]] = []
    for number in sorted(value for value in order if not isinstance(value, str)):
        if groups and same_value(groups[-1][0], number, floor):
            groups[-1].append(number)
        else:
            groups.append([number])
    found = {value: min(group, key=order.__getitem__) for group in groups for value in group}

    matrices: dict[str, Any] = {}
    for text in (value for value in order if isinstance(value, str)):
        found[text] = text
        if text.startswith(('{"', "[[")):
            matrices[text] = json.loads(text, parse_int=float)
            found[text] = next(t for t in matrices if same_value(matrices[t], matrices[text]))
    return found
