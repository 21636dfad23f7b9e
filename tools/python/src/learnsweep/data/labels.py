"""From the values of a label to `y`: −1 and +1, the numbers of several classes, or targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._types import Array, InputError
from .cells import FEW_VALUES, Notation, in_order
from .wording import counted, shown, some

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Labels:
    """Two classes have `negative` and `positive`, more have `classes`, and a regression neither."""

    y: Array
    negative: Sequence[Any] = ()
    positive: Sequence[Any] = ()
    classes: Sequence[Any] = ()

    def names(self) -> dict[str, list[str]]:
        """The datasets that say what the values of `y` stand for."""
        lists = {"negative": self.negative, "positive": self.positive, "classes": self.classes}
        return {
            dataset: [value if isinstance(value, str) else shown(value) for value in values]
            for dataset, values in lists.items()
            if values
        }


def labels_of(
    values: Array,
    name: str,
    positive: Sequence[Any],
    are_classes: bool,
    order: Sequence[Any] = (),
) -> Labels:
    """`values` are all numbers or all text. Text is classes, and numbers are if `are_classes`.

    The classes keep the `order`, if one is given.
    """
    found = in_order(values)
    if len(found) < 2:
        raise InputError(f"{name} has only the value {some(found)}, so there is nothing to learn")
    if unknown := [value for value in positive if value not in found]:
        raise InputError(f"{name} is never {some(unknown)}. Its values are {some(found)}")
    if order:
        found = list(filter(set(found).__contains__, order))
    if positive or len(found) == 2:
        chosen = [value for value in found if value in (positive or found[-1:])]
        if len(chosen) == len(found):
            raise InputError(f"every class of {name} is positive, so there is nothing to learn")
        others = [value for value in found if value not in chosen]
        return Labels(np.where(np.isin(values, chosen), 1.0, -1.0), others, chosen)
    if not (are_classes or isinstance(found[0], str)):
        return Labels(values.astype(np.float64))
    if len(found) > MOST_CLASSES:
        raise InputError(
            f"{name} has {len(found)} different values in {len(values)} rows, such as "
            f"{some(found[:3])}, but there may be at most {MOST_CLASSES} classes. Check that it is "
            "the label, and if so, join some classes or leave out the rare ones"
        )
    numbers = {value: Notation().number(value) for value in found}
    if not order and None not in numbers.values():  # or the text 10 would come before 2
        found.sort(key=lambda value: numbers[value] or 0)
    return Labels(pd.Index(found).get_indexer(pd.Index(values)), classes=found)


def hot_places(matrix: Array, name: str) -> Array:
    """For labels with a column for each class, the column in which each row has its 1."""
    ones = matrix == 1
    if (wrong := (ones.sum(axis=1) != 1) | ~(ones | (matrix == 0)).all(axis=1)).any():
        raise InputError(
            f"{name} has {matrix.shape[1]} columns, so each row must have one 1 for its class and "
            f"otherwise 0, but {name}[{wrong.argmax()}] has not. Give one value for each example"
        )
    places: Array = ones.argmax(axis=1)
    return places


def class_counts(labels: Labels, subject: str) -> str:
    """Lists several classes."""
    counts = np.bincount(labels.y).tolist()
    lines = [f"{subject} has {len(counts)} classes, which are numbered from 0 in this order:"]
    pairs = list(zip(labels.classes, counts, strict=True))
    lines += [f"  {shown(value)}: {counted(count, 'row')}" for value, count in pairs]
    if lone := [value for value, count in pairs if count == 1]:
        lines.append(
            "Warning: a class with one row cannot be both learnt and tested, and may be a slip: "
            f"{some(lone)}."
        )
    return "\n".join(lines)


def class_hint(targets: Array, remedy: str) -> str:
    """A warning if a regression's targets are a few whole numbers, or are numbered like classes."""
    found = np.unique(targets)
    if (found % 1).any() or len(found) > MOST_CLASSES:
        return ""
    is_numbering = found[0] in (0, 1) and found[-1] - found[0] == len(found) - 1
    if len(found) > FEW_VALUES and not (is_numbering and 2 * len(found) <= len(targets)):
        return ""
    return f"Warning: its only values are {some(found.tolist())}. If these are classes, {remedy}."
