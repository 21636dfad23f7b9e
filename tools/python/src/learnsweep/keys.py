"""The keys of a sweep: which vary, how to select by them and how to name them."""

import contextlib
import hashlib
import json
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from ._types import InputError, Keys, KeyValue
from .roles import FileKeys, Roles, roles_of
from .rounding import first_spellings, rounding_floor, same_value, typed
from .spellings import as_written, gives, squeezed

#: Characters of a value, in a table and in a legend.
_LONGEST_LABEL, _LONGEST_BRIEF = 64, 24
_WORD = re.compile(r"[\w.]+\W*|\W+")
_CHECKSUM = "checksum_of_file"
T = TypeVar("T")
K = TypeVar("K")


def require_dataset(given: object) -> None:
    if isinstance(given, str | os.PathLike):
        raise InputError(f"{given} is a path: pass learnsweep.open({str(given)!r})")
    if isinstance(given, xr.DataArray):
        raise InputError("pass the whole Dataset, and name the observable as an argument")
    if not isinstance(given, xr.Dataset):
        raise InputError(
            f"got a {type(given).__name__}: pass what learnsweep.open or learnsweep.select returns"
        )


def key_names(ds: xr.Dataset) -> list[str]:
    """All keys of the file, the most telling first."""
    require_dataset(ds)
    if "point" not in ds.dims:
        raise InputError(
            "the dataset has no `point` dimension: pass what learnsweep.open or "
            "learnsweep.select returns, not a grid; isel(point=[0]) keeps the dimension"
        )
    return Roles(ds).in_order(sorted(key_columns(ds)))


def key_columns(ds: xr.Dataset) -> list[str]:
    return [str(name) for name, c in ds.coords.items() if c.dims == ("point",) and name != "point"]


def holds_numbers(key: xr.Variable) -> bool:
    """Such a key is stored as text if some point has a matrix in place of its number."""
    return key.dtype.kind not in "OSU" or "real" in key.attrs.get("learnsweep_roles", "").split()


def stored_keys(ds: xr.Dataset, names: Iterable[str], counts: Container[str] = ()) -> list[Keys]:
    """For each point, those of these keys that have a value. The `counts` become integers."""
    table: list[Keys] = [{} for _ in range(ds.sizes["point"])]
    for name in names:
        is_numeric = holds_numbers(ds.variables[name])
        for keys, value in zip(table, ds.variables[name].values.tolist(), strict=True):
            if isinstance(value, str):
                if value:
                    keys[name] = float(value) if is_numeric and not matrices_in(value) else value
            elif not math.isnan(value):
                keys[name] = int(value) if name in counts else value
    return table


def key_table(ds: xr.Dataset) -> list[Keys]:
    """For each point, the keys that it uses."""
    names, roles = key_names(ds), Roles(ds)
    table = stored_keys(ds, names, roles.keys_with("count", names))
    rows: list[Keys] = [FileKeys(keys, roles) for keys in _respelt(table, names)]
    roles.swept = swept_keys(rows)
    return rows


def _respelt(table: list[Keys], names: Sequence[str]) -> list[Keys]:
    """With one spelling for each value, where older files have several. Twin points stay apart."""
    for name in names:
        numbers = {v for keys in table if isinstance(v := keys.get(name), float)}
        spellings = first_spellings(sorted(numbers, key=lambda v: (len(typed(v)), v)))
        if len(set(spellings.values())) < len(numbers):
            merged = [
                {**keys, name: spellings[keys[name]]} if keys.get(name) in spellings else keys
                for keys in table
            ]
            if distinct(merged, names) == distinct(table, names):
                table = merged
    return table


def swept_keys(table: Sequence[Keys]) -> list[str]:
    """The keys that tell the points apart, without those that only follow other keys.

    A sweep over `noise` also varies `model_noise`, and one over `learner` may vary `q0` and
    `engine`, because the file holds every default. One over `N` varies `r0: 1/sqrt(N)`.
    """
    roles, layouts = roles_of(*table[:1]), dict.fromkeys(map(tuple, table))
    names = roles.in_order(dict.fromkeys(name for layout in layouts for name in layout))
    values = {name: {keys.get(name) for keys in table} for name in names}
    swept = [n for n in names if len(values[n] - {None}) > 1 and not _follows(table, n)]
    # What is left to tell points apart is the engine, or a key that is absent on purpose.
    told = distinct(table, swept)
    for name in (name for name in names if name not in swept and len(values[name]) > 1):
        if told < len(table) and (more := distinct(table, [*swept, name])) > told:
            swept.append(name)
            told = more
    return swept


def distinct(table: Sequence[Keys], names: Sequence[str]) -> int:
    """How many combinations of values these keys take."""
    return len({tuple(map(keys.get, names)) for keys in table})


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """The items by their key, in the order in which they come."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _follows(table: Sequence[Keys], name: str) -> bool:
    users = [keys for keys in table if name in keys]
    roles, derived = roles_of(*table).of_key(name), roles_of(*table).derived_keys
    if name in derived:
        given = {other for keys in users for other in keys if other not in derived}
        leaders = [other for other in given if not _follows(table, other)]
    elif "copies" in roles:
        return all(keys[name] == keys.get(roles["copies"]) for keys in users)
    elif "follows" in roles:
        leaders = roles["follows"].split(",")
    else:
        return name == "engine"
    return distinct(users, [*leaders, name]) == distinct(users, leaders)


def select(ds: xr.Dataset, **wanted: object) -> xr.Dataset:
    """The points whose keys have these values, each a single value or a list. It stays lazy.

    Names and numbers may be spelled as in a sweep file. None or "none" asks for a key's absence.
    A number may be given as a formula, such as "10^3" or "sqrt(N)".

    Numbers match to within rounding. A key's formula that is a plain number matches that number,
    as in `schedule=0.5`. Any other must be given as text.
    """
    names, table = key_names(ds), key_table(ds)
    known = {_key_name(name): name for name in (*Roles(ds).keys_with("optional_on"), *names)}
    chosen = np.ones(len(table), dtype=bool)
    for given, values in wanted.items():
        name = known.get(_key_name(given))
        if name is None:
            raise InputError(f"there is no key {given}; the keys are {', '.join(names)}")
        listed = list(values) if isinstance(values, set | frozenset) else values
        options = _options(listed, any(matrices_in(keys.get(name, "")) for keys in table))
        held = sorted(
            {keys[name] for keys, c in zip(table, chosen, strict=True) if c and name in keys},
            key=lambda value: (isinstance(value, str), value),
        )
        floor = rounding_floor(keys.get(name) for keys in table)
        chosen &= np.array(
            [any(_matches(keys, name, o, floor) for o in options) for keys in table], bool
        )
        if not chosen.any():
            choices = ", ".join(v if isinstance(v, str) else typed(v) for v in held) or "none"
            raise InputError(f"no point has {name} = {values}; its values are: {choices}")
    return ds.isel(point=np.flatnonzero(chosen))


def _options(given: Any, may_be_matrix: bool) -> list[Any]:
    """As in a sweep file, a list of lists of numbers is one matrix."""
    if not may_be_matrix:
        flat: list[Any] = np.array(given, dtype=object).ravel().tolist()
        return flat
    if not isinstance(given, list | tuple | np.ndarray) or (len(given) and np.ndim(given[0]) == 1):
        return [given]
    return list(given)


def _folded(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def _key_name(text: str) -> str:
    return _folded(text).replace("optimizer", "optimiser")


def _matches(keys: Keys, name: str, option: Any, floor: float) -> bool:
    held = keys.get(name)
    if held is None:
        absent = option is None or (isinstance(option, str) and _folded(option) == "none")
        task = roles_of(keys).of_key(name).get("optional_on")
        return absent and task in (None, keys.get("task"))
    if isinstance(held, str):
        if matrices_in(held):
            return _same_matrices(held, option)
        if "formula" in roles_of(keys).of_key(name):
            with contextlib.suppress(TypeError, ValueError):
                return same_value(float(held), float(option))
            return squeezed(str(option)) == squeezed(held)
        return isinstance(option, str) and _folded(option) == _folded(held)
    try:
        return same_value(held, float(option), floor)
    except (TypeError, ValueError):
        return isinstance(option, str) and gives(option, keys, name)


def matrices_in(value: KeyValue) -> dict[str, Any]:
    """The matrices of a key such as a committee's start, by name; empty for any other value.

    A matrix on its own has an empty name.
    """
    with contextlib.suppress(ValueError):
        if isinstance(value, str) and value.startswith(("{", "[[")):
            parsed = json.loads(value, parse_int=float)
            return parsed if isinstance(parsed, dict) else {"": parsed}
    return {}


def _same_matrices(held: str, option: Any) -> bool:
    """`option` is a mapping or a matrix, or JSON as the file holds it."""
    try:
        given = json.loads(option) if isinstance(option, str) else option
        named = given if isinstance(given, Mapping) else {"": given}
        matrices = {str(k).upper(): np.asarray(v, dtype=float).tolist() for k, v in named.items()}
    except (TypeError, ValueError):
        return False
    return same_value(matrices_in(held), matrices)


def shared_keys(table: Sequence[Keys]) -> Keys:
    """The keys that have one value in all of the table."""
    shared = dict(table[0])
    for keys in table:
        if not shared.items() <= keys.items():
            shared = {name: value for name, value in shared.items() if keys.get(name) == value}
    return FileKeys(shared, roles_of(table[0]))


def format_value(value: KeyValue) -> str:
    """For a label, in which a number is cut short if it has over nine digits."""
    if isinstance(value, str):
        is_matrix = bool(matrices_in(value))  # a committee's matrices would fill any label
        if len(value) <= _LONGEST_LABEL and not is_matrix:
            return value
        mark = hashlib.sha256(value.encode()).hexdigest()[:4]
        if not is_matrix:
            return f"{value[:40]}… #{mark}"
        return f"matrices #{mark}" if value.startswith("{") else f"matrix #{mark}"
    if isinstance(value, int):
        return str(value)
    short = f"{value:.9g}"
    return short if same_value(float(short), value) else f"{value:.4g}"


def describe(keys: Keys, names: Iterable[str] | None = None) -> str:
    """A label such as "hebb, N = 100, eta = 0.5", from the named keys or from all."""
    return ", ".join(
        format_value(keys[name])
        if "self_explaining" in roles_of(keys).of_key(name)
        else f"{name} = {format_value(keys[name])}"
        for name in (keys if names is None else names)
        if name in keys
    )


def labels(table: Sequence[Keys], *without: str | None) -> list[str]:
    """A short label for each row, made of what tells it from the others."""
    table = briefly(as_written(table))
    names = [name for name in swept_keys(table) if name not in without]
    rows = [{name: keys[name] for name in names if name in keys} for keys in table]
    found = []
    for keys, row in zip(table, rows, strict=True):
        # Only the lack of a key may tell a row from another, as with `pool: [none, 2]`.
        fuller = (other for other in rows if len(row) < len(names) and row.items() < other.items())
        lacking = [f"no {name}" for name in next(fuller, ()) if name not in row]
        found.append(", ".join(filter(None, [describe(keys, names), *lacking[:1]])))
    return found


def briefly(table: Sequence[Keys], among: Sequence[Keys] = ()) -> list[Keys]:
    """With excerpts in place of long texts, and a version number in place of a file's checksum.

    They tell the rows from each other, or from those of a whole sweep that they are `among`.
    """
    brief: list[Keys] = [FileKeys(keys, roles_of(keys)) for keys in table]
    among = among or table
    for name in {name for keys in table for name in keys}:
        short = excerpts(keys[name] for keys in among if name in keys)
        for keys in (keys for keys in brief if keys.get(name) in short):
            keys[name] = short[keys[name]]
    files = dict.fromkeys((keys.get("file"), keys.get(_CHECKSUM)) for keys in among)
    for keys, row in zip(table, brief, strict=True):
        versions = [checksum for file, checksum in files if file == keys.get("file")]
        if row.pop(_CHECKSUM, None) and len(versions) > 1:
            row["version"] = versions.index(keys[_CHECKSUM]) + 1
    return brief


def excerpts(values: Iterable[KeyValue]) -> dict[KeyValue, str]:
    """For each long text, the part in which it differs from the others."""
    texts = {v: _spelt_out(v) for v in values if isinstance(v, str)}
    words = {v: _WORD.findall(text) for v, text in texts.items() if len(text) > _LONGEST_BRIEF}
    start = max(0, _alike(words.values()) - 1)  # the word before a difference says what it is
    tail = _alike(parts[::-1] for parts in words.values())
    found: dict[KeyValue, str] = {}
    for value, parts in words.items():
        cut = "".join(parts[start : max(start + 2, len(parts) - tail)])[:_LONGEST_BRIEF]
        found[value] = (
            "…" * (start > 0) + cut.rstrip(" ,*/+-") + "…" * (not texts[value].endswith(cut))
        )
    if len(set(found.values())) < len(found):
        return {value: f"{cut} ({n})" for n, (value, cut) in enumerate(found.items(), 1)}
    return {value: text for value, text in texts.items() if text != value} | found


def _alike(rows: Iterable[list[str]]) -> int:
    """How many words come before the first difference; 0 if there is none."""
    return next((i for i, words in enumerate(zip_longest(*rows)) if len(set(words)) > 1), 0)


def _spelt_out(text: str) -> str:
    elements = [
        f"{name or 'cos'}{i + 1}{j + 1}: {number:g}"
        for name, matrix in matrices_in(text).items()
        for (i, j), number in np.ndenumerate(matrix)
        if name or i < j  # one matrix on its own holds cosines
    ]
    return ", ".join(elements) or text


def sort_order(keys: Keys, name: str) -> tuple[int, KeyValue]:
    """Numbers come first, then text, then the rows without the key."""
    return (int(isinstance(keys[name], str)), keys[name]) if name in keys else (2, 0)


def find_key(table: Sequence[Keys], given: object) -> str:
    """The name of a key that some row uses, from any spelling of it."""
    known = {_key_name(name): name for keys in table for name in keys}
    if not isinstance(given, str) or _key_name(given) not in known:
        swept = ", ".join(swept_keys(table)) or "none"
        raise InputError(f"these points have no key {given}; their swept keys are: {swept}")
    return known[_key_name(given)]
