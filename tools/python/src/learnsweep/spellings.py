"""The formulas behind derived keys. A file holds `batch: sqrt(N)` as a number for each point."""

import re
from collections import Counter
from collections.abc import Sequence

from ._facts import lacking, words_in
from ._types import Keys, KeyValue
from .roles import FileKeys, roles_of
from .rounding import same_value


def _options(keys: Keys, name: str) -> list[KeyValue | None]:
    return [
        formula or keys.get(name)
        for formula, values in roles_of(keys).formulas.get(name, {}).items()
        if tuple(map(keys.get, (name, *words_in(formula)))) in values
    ] or [keys.get(name)]


def spellings(keys: Keys, name: str) -> list[KeyValue | None]:
    """The sweep's formulas that give this value, and the value itself if it was typed or none does.

    There can be several: `batch: [10, sqrt(N)]` has only one point at N = 100.
    """
    if name in roles_of(keys).derived_keys and not roles_of(keys).knows_formulas:
        lacking(f"the formulas behind {name}, so its values count as plain numbers")
    return _options(keys, name)


def squeezed(formula: str) -> str:
    return "".join(formula.lower().split()).replace("**", "^")


def gives(text: str, keys: Keys, name: str) -> bool:
    """Whether the text is a formula behind this key, or its value as a power or a fraction."""
    if found := re.fullmatch(r"([1-9]\d{0,2})(?:\^(-?\d\d?)|/([1-9]\d*))", squeezed(text)):
        base, power, divisor = found.groups()
        return same_value(keys[name], float(base) ** int(power or 1) / int(divisor or 1))
    return any(squeezed(str(f)) == squeezed(text) for f in spellings(keys, name))


def as_written(table: Sequence[Keys]) -> list[Keys]:
    """With formulas in place of derived values. Of several, a row takes the most widely used."""
    roles = roles_of(*table)
    if not roles.derived_keys:
        return list(table)
    written: list[Keys] = [FileKeys(keys, roles) for keys in table]
    for name in roles.derived_keys:
        options = [_options(keys, name) for keys in table]
        uses = Counter(option for row in options for option in row)
        for keys, row in zip(written, options, strict=True):
            if (chosen := max(row, key=uses.__getitem__)) is not None:
                copies = (n for n in keys if roles.of_key(n).get("copies") == name)
                keys.update({n: chosen for n in (name, *copies) if keys[n] == keys[name]})
    return written
