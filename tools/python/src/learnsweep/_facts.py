"""What a file says of its sweep's formulas, and what the program has worked out from them."""

import json
import math
import re
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import xarray as xr

FACTS = "learnsweep_facts"
#: By derived key and formula, the values of that key and of those that the formula names. The
#: formula is empty for the values that were typed as numbers.
Formulas = dict[str, dict[str, set[tuple[Any, ...]]]]

_parsed = lru_cache(maxsize=1024)(json.loads)


def value_at(ds: xr.Dataset, name: str, position: int, default: Any = None) -> Any:
    """A point's entry in a dataset that files may lack."""
    return ds.variables[name].values[position] if name in ds.variables else default


def facts_at(ds: xr.Dataset, position: int) -> Mapping[str, Any]:
    return dict(_parsed(value_at(ds, FACTS, position) or "{}"))


def measures(ds: xr.Dataset) -> dict[str, str]:
    """The formulas of the sweep's own observables, by name."""
    names = str(ds.attrs.get("measure", "")).split()
    return {n: str(ds.variables[n].attrs.get("formula", "")) for n in names if n in ds}


def omitted(ds: xr.Dataset) -> list[str]:
    """The matrices that the sweep did not store."""
    return str(ds.attrs.get("omit", "")).split()


def lacking(what: str) -> str:
    """Warns that the file does not tell this, and gives the warning's text."""
    reason = (
        f"the dataset does not tell {what}. For a file of an earlier release, run "
        f"`learnsweep rerun --upgrade` on it, and otherwise keep its variable {FACTS}"
    )
    warnings.warn(reason, stacklevel=3)
    return reason


@lru_cache(maxsize=1024)
def words_in(formula: str) -> list[str]:
    """The program spells each name in a stored formula exactly as its key or variable."""
    return re.findall(r"\w+", formula)


def formulas_in(ds: xr.Dataset | None, derived: list[str]) -> tuple[Formulas, bool]:
    """Also tells whether those of all points are known."""
    found: Formulas = {name: {"": set()} for name in derived}
    if not derived or ds is None or FACTS not in ds or ds.variables[FACTS].dims != ("point",):
        return found, not derived
    columns = {name: v.values for name, v in ds.variables.items() if v.dims == ("point",)}

    def value(name: str, position: int) -> float | None:
        number = columns[name].item(position) if name in columns else None
        return number if isinstance(number, int | float) and not math.isnan(number) else None

    for position, text in enumerate(columns[FACTS]):
        own = _parsed(text or "{}").get("formulas", [])
        for name in derived:
            for formula in [formula for key, formula in own if key == name] or [""]:
                values = tuple(value(word, position) for word in (name, *words_in(formula)))
                found[name].setdefault(formula, set()).add(values)
    return found, all(columns[FACTS])
