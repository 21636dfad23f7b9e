"""Writing the HDF5 file that `task: data` reads, in which labels are −1 and +1, or numbers."""

import contextlib
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._paths import PathLike, expanded
from .._types import Array, Floats, InputError
from .cells import in_order
from .wording import shown, some


@dataclass(frozen=True)
class Labels:
    """Both lists of classes are empty in a regression."""

    y: Floats
    negative: list[Any]
    positive: list[Any]


def write_data(
    path: PathLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    positive: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
) -> None:
    """Write a data file for `task: data`.

    `x` is examples × features, and is stored as it is: nothing is standardised or appended.
    `columns` names the features, by default as a DataFrame does.

    A `y` with two values becomes −1 and +1, with +1 for the one that sorts last. `positive` picks
    the classes that become +1 among any number of them. Other numbers are a regression's targets.

    An earlier data file is replaced only once the new one is complete.
    """
    features, values = _array(x, "x"), _array(y, "y")
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if features.ndim != 2 or not features.size:
        raise InputError(f"x must be examples × features, but its shape is {features.shape}")
    if values.shape != features.shape[:1]:
        raise InputError(
            f"y must have one value for each of the {len(features)} rows of x, "
            f"but its shape is {values.shape}"
        )
    if features.dtype.kind not in "iuf":
        raise InputError("x must hold only numbers. learnsweep-data encodes a table's text columns")
    if columns is None and isinstance(x, pd.DataFrame):
        columns = list(x.columns)
    if columns is not None and len(columns) != features.shape[1]:
        raise InputError(f"x has {features.shape[1]} columns, but {len(columns)} are named")
    chosen = [] if positive is None else np.ravel(positive).tolist()
    if values.dtype.kind == "U":
        chosen = list(map(str, chosen))
    else:
        chosen = _array(chosen, "positive").tolist()
    labels = labels_of(values, chosen, "y", "`positive`")
    store(expanded(path), features, labels, {} if columns is None else {"columns": list(columns)})


def _array(given: ArrayLike, name: str) -> Array:
    """Finite numbers in a type that the program reads, or else text."""
    try:
        values = np.asarray(given)
    except ValueError as error:
        raise InputError(f"{name} is not a rectangular array") from error
    if values.dtype.kind == "T":  # NumPy's StringDType
        values = values.astype(object)
    if values.dtype.kind not in "biufOUS":
        raise InputError(f"{name} has the type {values.dtype}, and not real numbers or text")
    _refuse(pd.isna(values), name, "is missing")
    if isinstance(given, np.ma.MaskedArray):
        _refuse(np.ma.getmaskarray(given), name, "is masked")
    if values.dtype.kind in "OUS":
        # Python would read the text 1_2 as 12.
        if not any("_" in str(v) for v in values.flat if isinstance(v, str | bytes)):
            with contextlib.suppress(TypeError, ValueError):
                values = values.astype(np.float64)
        if values.dtype.kind != "f":
            text = np.char.strip(values.astype(str))
            # NumPy spells a NaN so, in a list that also has text.
            _refuse(np.isin(text, ["", "nan"]), name, "is missing")
            return text
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    elif values.dtype.kind == "f":
        values = values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False)
    _refuse(~np.isfinite(values), name, "is not finite")
    return values


def _refuse(bad: Array, name: str, fault: str) -> None:
    if bad.any():
        place = ", ".join(map(str, np.unravel_index(bad.argmax(), bad.shape)))
        others = f", like {bad.sum() - 1} more" if bad.sum() > 1 else ""
        raise InputError(f"{name}[{place}] {fault}{others}")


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


def _is_replaceable(path: Path) -> bool:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return True
    if not path.is_file() or not h5py.is_hdf5(path):
        return False
    with path.open("rb") as stream, contextlib.suppress(OSError), h5py.File(stream) as file:
        return "x" in file and "y" in file and "status" not in file
    return False


def store(path: Path, x: Array, labels: Labels, more: dict[str, Any]) -> None:
    """`more` has further datasets, which are for the user and not for the program."""
    if not _is_replaceable(path):
        raise InputError(f"{path} exists and is not a data file. Choose another name, or remove it")
    if labels.positive:
        for name, classes in (("negative", labels.negative), ("positive", labels.positive)):
            more = more | {name: [c if isinstance(c, str) else shown(c) for c in classes]}
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("x+b") as stream:
            with h5py.File(stream, "w") as file:
                for name, values in {"x": x, "y": labels.y, **more}.items():
                    if isinstance(values, list):
                        values = np.array(list(map(str, values)), dtype=h5py.string_dtype())
                    file[name] = values
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
