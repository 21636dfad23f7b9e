"""The rule by which labels become −1 and +1, or stay numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Array, Floats, InputError
from .wording import some


@dataclass(frozen=True)
class Labels:
    """Both lists of classes are empty in a regression."""

    y: Floats
    negative: list[Any]
    positive: list[Any]


def in_order(values: Array) -> list[Any]:
    """The distinct values. Text is in alphabetical order, so that "Yes" follows "no"."""
    distinct = set(values.tolist())
    return sorted(distinct, key=lambda v: (v.casefold(), v) if isinstance(v, str) else v)


def labels_of(values: Array, positive: Sequence[Any], name: str, remedy: str) -> Labels:
    """`values` are all numbers or all text. `remedy` is the caller's way to give `positive`."""
    classes = in_order(values)
    if len(classes) < 2:
        raise InputError(f"{name} has only the value {some(classes)}, so there is nothing to learn")
    if unknown := [value for value in positive if value not in classes]:
        raise InputError(f"{name} is never {some(unknown)}. Its values are {some(classes)}")
    if not positive and len(classes) > 2:
        if not isinstance(classes[0], str):
            return Labels(values.astype(np.float64), [], [])
        raise InputError(
            f"{name} has {len(classes)} classes: {some(classes)}. "
            f"Choose those that become +1 with {remedy}"
        )
    chosen = [value for value in classes if value in (positive or classes[-1:])]
    if len(chosen) == len(classes):
        raise InputError(f"every class of {name} is positive, so there is nothing to learn")
    others = [value for value in classes if value not in chosen]
    return Labels(np.where(np.isin(values, chosen), 1.0, -1.0), others, chosen)
