"""Writing the HDF5 file that `task: data` reads."""

import contextlib
import os
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._paths import PathLike, expanded
from .._types import Array, InputError
from .cells import as_text
from .labels import Labels, class_counts, class_hint, hot_places, labels_of
from .wording import some


def write_data(
    path: PathLike,
    x: ArrayLike,
    y: ArrayLike,
    *,
    classes: bool | ArrayLike | None = None,
    positive: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
) -> None:
    """Writes a data file for `task: data` from the features `x` and the labels `y`.

    `x` is examples × features, and is stored as it is: nothing is standardised or appended.
    `columns` names the features, by default as a DataFrame does.

    A `y` with two values becomes −1 and +1, with +1 for the one that sorts last. `positive` picks
    the classes that become +1 among any number of them.

    More than two texts, a pandas categorical and a one-hot matrix are classes, which are printed
    with their counts. Other numbers are a regression's targets, unless `classes` is True, or lists
    the names of the classes 0, 1, … False takes numbers for targets even in a categorical, and
    silences the warning that they look like classes. Whole numbers that come as text, as OpenML's
    labels do, count as texts.

    A missing or infinite value raises InputError with its index.
    An earlier data file is replaced only once the new one is complete.
    """
    features, values = _array(x, "x"), _array(y, "y")
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and values.shape[1] > 1:
        values, classes = _from_columns(y, values, classes)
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
    labels = _labels(values, _has_categories(y, values) if classes is None else classes, positive)
    store(expanded(path), features, labels, {} if columns is None else {"columns": list(columns)})
    if labels.classes:
        print(class_counts(labels, "y"))
    elif classes is None and not labels.positive:
        remedy = "give classes=True, and if not, classes=False"
        if hint := class_hint(labels.y, remedy):
            print(f"y is a regression's target. {hint}")


def _from_columns(
    given: ArrayLike, matrix: Array, classes: bool | ArrayLike | None
) -> tuple[Array, Array]:
    """The name of each row's class in a one-hot matrix, and the names of all its columns."""
    places, count = hot_places(matrix, "y"), matrix.shape[1]
    if classes is None or not np.ndim(classes):
        classes = given.columns if isinstance(given, pd.DataFrame) else np.arange(count)
    if len(names := np.ravel(classes)) != count:
        raise InputError(f"y has {count} columns, but classes has {len(names)} names")
    return np.array(list(map(as_text, names.tolist())))[places], names


def _has_categories(given: ArrayLike, values: Array) -> bool:
    """Whether it is a categorical, or has whole numbers as text, as OpenML's labels do."""
    types = given.dtypes if isinstance(given, pd.DataFrame) else [getattr(given, "dtype", None)]
    if any(isinstance(kind, pd.CategoricalDtype) for kind in types):
        return True
    is_text = isinstance(np.asarray(given).flat[0], str | bytes)
    return is_text and values.dtype.kind == "f" and not (values % 1).any()


def _labels(values: Array, classes: bool | ArrayLike, positive: ArrayLike | None) -> Labels:
    names = list(map(as_text, np.ravel(classes).tolist())) if np.ndim(classes) else []
    if names:
        values = _named(values, names)
    elif not isinstance(classes, bool | np.bool_):
        raise InputError(f"classes must be True, False or a list of names, and is {classes!r}")
    chosen = [] if positive is None else np.ravel(positive).tolist()
    if values.dtype.kind == "U":
        chosen = list(map(as_text if names else str, chosen))
    else:
        chosen = _array(chosen, "positive").tolist()
    return labels_of(values, "y", chosen, bool(names or classes), names)


def _named(values: Array, names: list[str]) -> Array:
    """`values` are the names themselves, or their places."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"classes has {some(twice)} more than once")
    found, places = np.unique(values, return_inverse=True)
    texts = np.array(list(map(as_text, found.tolist())))
    if np.isin(texts, names).all():
        return np.take(texts, places)
    allowed = names if values.dtype.kind == "U" else np.arange(len(names))
    fault = f"is neither a name in classes nor a place among them, from 0 to {len(names) - 1}"
    _refuse(~np.isin(values, allowed), "y", fault)
    named: Array = np.take(names, values.astype(int))
    return named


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
            words = [
                v.decode(errors="backslashreplace") if isinstance(v, bytes) else v
                for v in values.flat
            ]
            text = np.char.strip(np.array(list(map(str, words))).reshape(values.shape))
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
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("x+b") as stream:
            with h5py.File(stream, "w") as file:
                for name, values in {"x": x, "y": labels.y, **labels.names(), **more}.items():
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
