"""Divides many series into a few readable panels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .._types import Keys
from ..keys import sort_order, swept_keys
from ..plot.style import COLOURS
from ..roles import roles_of
from ..spellings import as_written

MOST_SERIES = len(COLOURS)


class _Keyed(Protocol):
    @property
    def keys(self) -> Keys: ...


T = TypeVar("T")
K = TypeVar("K", bound=_Keyed)


class _Written(NamedTuple):
    keys: Keys
    item: Any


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
    series: Sequence[K], ignoring: str | None = None, wanted: Callable[[K], bool] | None = None
) -> list[list[K]]:
    """Panels that each hold one task, and within which one key varies unless the series are few."""
    written = map(_Written, as_written([item.keys for item in series]), series)
    panels = _panels(list(written), ignoring)
    return [spread([each.item for each in panel], MOST_SERIES, wanted) for panel in panels]


def _panels(series: Sequence[K], ignoring: str | None) -> list[list[K]]:
    panels = []
    for task in _grouped(series, ["task"]):
        names = [name for name in swept_keys([item.keys for item in task]) if name != ignoring]
        if len(task) <= 4 or not names:
            panels.append(task)
            continue
        # Between equally good keys, the earlier gets the colours.
        preferred = ["learner", *reversed(roles_of(task[0].keys).keys_with("leading", names))]
        candidates = [name for name in preferred if name in names] + names
        options = [_coloured_by(task, name, names) for name in candidates]
        fewest = min(options, key=len)
        # Panels of single curves compare nothing.
        panels += [task] if len(task) <= MOST_SERIES and len(fewest) > len(task) / 2 else fewest
    return panels


def _coloured_by(series: Sequence[K], key: str, names: Sequence[str]) -> list[list[K]]:
    if key == "learner":  # keys that only some learners use must not keep the learners apart
        names = [name for name in names if all(name in item.keys for item in series)]
    groups = _grouped(series, [name for name in names if name != key])
    if key == "learner" and any(len(g) > max(MOST_SERIES, len(_grouped(g, [key]))) for g in groups):
        return [[item] for item in series]
    return [sorted(g, key=lambda s: sort_order(s.keys, key)) for g in groups]


def _grouped(series: Sequence[K], names: Sequence[str]) -> list[list[K]]:
    groups: dict[tuple[Any, ...], list[K]] = defaultdict(list)
    for item in series:
        groups[tuple(item.keys.get(name) for name in names)].append(item)
    return list(groups.values())
