"""The CSV of `learnsweep theory` as a Dataset, laid out like the theory of a results file."""

import csv
import io
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import xarray as xr

_AXES = {
    "Q": ("unit", "unit_2"),
    "R": ("unit", "teacher_unit"),
    "v": ("unit",),
    "v_class": ("unit", "class"),
    "biases": ("unit",),
}


def theory_dataset(
    table: str, points: Sequence[dict[str, Any]], observables: Collection[str]
) -> xr.Dataset:
    """`points` are those of `check`, in which the keys have their types and no quoting.

    `observables` are the names that the program's models declare.
    """
    header, *rows = csv.reader(io.StringIO(table))
    first = header.index("alpha")
    numbers = np.array([[float(field or "nan") for field in row[first:-1]] for row in rows])
    alpha, time = np.unique(numbers[:, 0], return_inverse=True)
    # Each point has a row for every time from the first to its own last.
    point = np.cumsum(time == 0) - 1

    coords: dict[str, Any] = {"point": np.arange(len(points)), "alpha": alpha}
    for name in header[:first]:
        is_text = any(isinstance(keys.get(name), str) for keys in points)
        given = [keys.get(name, "" if is_text else math.nan) for keys in points]
        coords[name] = ("point", list(map(str, given)) if is_text else given)

    # A scalar such as q has a column of its own, so q_1 beside it is a measure.
    matrices = set(observables) - set(header)
    elements: dict[str, dict[tuple[int, ...], int]] = {}
    for column, heading in enumerate(header[first + 1 : -1], start=1):
        name, index = _element(heading, matrices)
        elements.setdefault(name, {})[index] = column
    axes: dict[str, tuple[str, ...]] = {}
    sizes: dict[str, int] = {}
    for name, columns in elements.items():
        quantity, last = name.removeprefix("theory_"), max(columns)
        axes[name] = _AXES.get(quantity, tuple(f"{quantity}_{axis}" for axis in range(len(last))))
        # The widest network may lack some of the datasets.
        for axis, end in zip(axes[name], last, strict=True):
            sizes[axis] = max(sizes.get(axis, 0), end + 1)
    data: dict[str, Any] = {}
    for name, columns in elements.items():
        values = np.full((len(points), alpha.size, *(sizes[a] for a in axes[name])), np.nan)
        for index, column in columns.items():
            values[(point, time, *index)] = numbers[:, column]
        data[name] = (("point", "alpha", *axes[name]), values)
    notes = [rows[row][-1] for row in np.flatnonzero(time == 0)]
    data["theory_note"] = ("point", np.array(notes, object))
    return xr.Dataset(data, coords)


def _element(heading: str, matrices: Collection[str]) -> tuple[str, tuple[int, ...]]:
    """theory_Q_0_1 is an element of theory_Q, but a measure may be called m_1."""
    found = re.fullmatch(r"(.*?)((?:_\d+)+)", heading)
    if not found or found[1] not in matrices:
        return heading, ()
    return found[1], tuple(int(number) for number in found[2].split("_")[1:])
