"""Which points and times of several files are the same."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import xarray as xr

from .._types import Keys, KeyValue
from ..keys import key_columns, stored_keys
from ..rounding import first_spellings

#: Keys that older files lack, each with the value at which the model is what it was then.
_FORMERLY: Keys = {
    "batch": 1,
    "momentum": 0.0,
    "constraint": "none",
    "optimiser": "sgd",
    "averaging": "none",
    "teacher_drift": 0.0,
    "model_drift": 0.0,
    "schedule": "1",
    "loss": "square",
    "output_weights": "1",
    "eta_output": 0.0,
    "student_bias": "0",
    "teacher_bias": "0",
    "eta_bias": 0.0,
    "teacher_weights": "1",
    "teacher_lengths": "1",
    "teacher_overlap": 0.0,
    "spectrum": "1",
    "teacher_spectrum": "1",
    "teacher_components": "random",
}


class Match(NamedTuple):
    """One point, and where it is: the number of each file that has it, and its position there."""

    keys: Keys
    places: list[tuple[int, int]]


def match_points(files: Sequence[xr.Dataset]) -> list[Match]:
    """The distinct points, in the order in which they first appear."""
    tables = [stored_keys(ds, key_columns(ds)) for ds in files]
    rows = [keys for table in tables for keys in table]
    for name in {name for keys in rows for name in keys}:
        spelling = first_spellings(keys[name] for keys in rows if name in keys)
        for keys in rows:
            if name in keys:
                keys[name] = spelling[keys[name]]
    # A data set is the same under any name.
    names: dict[KeyValue, KeyValue] = {}
    for keys in rows:
        if "checksum_of_file" in keys:
            keys["file"] = names.setdefault(keys["checksum_of_file"], keys["file"])

    used: dict[tuple[Any, ...], set[str]] = defaultdict(set)
    matches: dict[frozenset[tuple[str, KeyValue]], Match] = {}
    for number, table in enumerate(tables):
        for position, keys in enumerate(table):
            former = _former_values(keys)
            identity = frozenset(item for item in keys.items() if item not in former.items())
            match = matches.setdefault(identity, Match({}, []))
            match.keys.update(keys)
            match.places.append((number, position))
            used[_model(keys)] |= keys.keys()

    # Or an old point would seem to hold for every `momentum` of a newer file.
    columns = [set(key_columns(ds)) for ds in files]
    for match in matches.values():
        for name, value in _former_values(match.keys).items():
            known = any(name in columns[number] for number, _ in match.places)
            if not known and name in used[_model(match.keys)]:
                match.keys[name] = value
    return list(matches.values())


def _model(keys: Keys) -> tuple[Any, ...]:
    return keys.get("task"), keys.get("learner")


def _former_values(keys: Keys) -> Keys:
    return _FORMERLY | {"teacher_activation": keys.get("activation", "")}
