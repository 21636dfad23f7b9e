"""The formulas behind derived keys. A file holds `batch: sqrt(N)` as a number for each point."""

import contextlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import yaml

from ._formula import UnknownFormula, evaluate, names_in
from ._types import Keys, KeyValue
from .roles import FileKeys, roles_of

#: The program keeps 12 digits of a formula's value.
_TOLERANCE = 1e-9


@lru_cache(maxsize=8)
def _typed_values(sweep: str) -> Mapping[str, list[str]]:
    """What the sweep's grids give for each key, as text. Ranges are left out."""
    typed: dict[str, list[str]] = {}
    with contextlib.suppress(yaml.YAMLError, AttributeError):
        for document in yaml.load_all(sweep, yaml.BaseLoader):
            grids = {_folded(name): value for name, value in document.items()}.get("sweep", [])
            for grid in grids if isinstance(grids, list) else [grids]:
                for name, given in grid.items():
                    values = given if isinstance(given, list) else [given]
                    texts = typed.setdefault(_folded(name), [])
                    texts += [v.strip() for v in values if isinstance(v, str) and v not in texts]
    return typed


def _folded(name: str) -> str:
    return name.lower().replace("-", "_")


def gives(formula: str, keys: Keys, name: str) -> bool:
    """Whether the formula comes to the point's value of that key."""
    held = keys.get(name)
    if held is None or isinstance(held, str):
        return False
    try:
        value = float(evaluate(formula, keys))
    except UnknownFormula:
        return False
    if isinstance(held, int):
        value = math.floor(value + 0.5)
    return math.isclose(value, held, rel_tol=_TOLERANCE)


def spellings(keys: Keys, name: str) -> list[KeyValue | None]:
    """The sweep's formulas that give this value, and the value itself if it was typed or none does.

    There can be several: `batch: [10, sqrt(N)]` has only one point at N = 100.
    """
    roles = roles_of(keys)
    if name not in roles.derived_keys or name not in keys:
        return [keys.get(name)]
    known = {key.lower() for key in keys}
    found = [t for t in _typed_values(roles.sweep).get(_folded(name), []) if gives(t, keys, name)]
    return list(dict.fromkeys(t if names_in(t) & known else keys[name] for t in found)) or [
        keys[name]
    ]


def as_written(table: Sequence[Keys]) -> list[Keys]:
    """With formulas in place of derived values. Of several, a row takes the most widely used."""
    roles = roles_of(*table)
    if not roles.derived_keys:
        return list(table)
    written: list[Keys] = [FileKeys(keys, roles) for keys in table]
    for name in roles.derived_keys:
        options = [spellings(keys, name) for keys in table]
        uses = Counter(option for row in options for option in row)
        for keys, row in zip(written, options, strict=True):
            if (chosen := max(row, key=uses.__getitem__)) is not None:
                copies = (n for n in keys if roles.of_key(n).get("copies") == name)
                keys.update({n: chosen for n in (name, *copies) if keys[n] == keys[name]})
    return written
