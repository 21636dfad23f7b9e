"""Divides many series into a few readable panels."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._types import Keys
from ..keys import grouped, sort_order, swept_keys
from ..plot.style import COLOURS
from ..roles import roles_of
from ..spellings import as_written

MOST_SERIES = len(COLOURS)

T = TypeVar("T")
#: The keys of each series, by its place among all.
_Rows = dict[int, Keys]


def spread(items: Sequence[T], most: int, wanted: Callable[[T], bool] | None = None) -> list[T]:
    """At most so many, evenly spaced. Each wanted item takes the place of the nearest other one."""
    if len(items) <= most:
        return list(items)
    needed = spread([i for i, item in enumerate(items) if wanted and wanted(item)], most)
    others = np.linspace(0, len(items) - 1, most).round().astype(int).tolist()
    for index in sorted(needed, key=lambda i: i not in others):
        others.pop(int(np.abs(np.subtract(others, index)).argmin()))
    return [items[index] for index in sorted(needed + others)]


def into_panels(
    series: Sequence[Any], ignoring: str | None = None, wanted: Callable[[Any], bool] | None = None
) -> list[list[Any]]:
    """Panels that each hold one task, and within which one key varies unless the series are few."""
    tasks = _grouped(dict(enumerate(as_written([item.keys for item in series]))), ["task"])
    panels = [panel for task in tasks for panel in _panels(task, ignoring)]
    return [spread([series[place] for place in panel], MOST_SERIES, wanted) for panel in panels]


def _panels(task: _Rows, ignoring: str | None) -> list[list[int]]:
    names = [name for name in swept_keys(list(task.values())) if name != ignoring]
    if len(task) <= 4 or not names:
        return [list(task)]
    # Between equally good keys, the earlier gets the colours.
    preferred = ["learner", *reversed(roles_of(*task.values()).keys_with("leading", names))]
    options = [_coloured_by(task, name, names) for name in preferred + names if name in names]
    fewest = min(options, key=len)
    # Panels of single curves compare nothing.
    return [list(task)] if len(task) <= MOST_SERIES and len(fewest) > len(task) / 2 else fewest


def _coloured_by(rows: _Rows, key: str, names: Sequence[str]) -> list[list[int]]:
    if key == "learner":  # keys that only some learners use must not keep the learners apart
        names = [name for name in names if all(name in keys for keys in rows.values())]
    groups = _grouped(rows, [name for name in names if name != key])
    if key == "learner" and any(len(g) > max(MOST_SERIES, len(_grouped(g, [key]))) for g in groups):
        return [[place] for place in rows]
    # Learners stay in the file's order, which gives each the same colour in all figures.
    order = None if key == "learner" else lambda place: sort_order(rows[place], key)
    return [sorted(group, key=order) for group in groups]


def _grouped(rows: _Rows, names: Sequence[str]) -> list[_Rows]:
    groups = grouped(rows.items(), lambda row: tuple(map(row[1].get, names)))
    return [dict(group) for group in groups.values()]
