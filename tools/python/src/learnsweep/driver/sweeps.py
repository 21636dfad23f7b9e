"""Sweeps that are given as dictionaries, written out for the program to read."""

import contextlib
import hashlib
import numbers
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from .._paths import PathLike, expanded
from .._types import InputError

Sweep = Mapping[str, Any] | PathLike
#: How the temporary file of a dictionary begins, so that messages can leave out its name.
TEMPORARY_PREFIX = ".learnsweep-dict-"


def plain(value: object, key: str = "the sweep") -> Any:
    """The value in the types of YAML. A key that is None is left out, and so has its default."""
    if isinstance(value, Mapping):
        return {str(k): plain(v, str(k)) for k, v in value.items() if v is not None}
    if value is None:
        return "none"
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, np.floating):
        return float(str(value))  # float32(0.1) means 0.1, and not 0.10000000149
    if isinstance(value, numbers.Real):
        return float(value)
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        array = np.asarray(value)
        return plain(list(array) if array.ndim else array[()], key)
    if isinstance(value, set | frozenset):
        members = [plain(member, key) for member in value]
        return sorted(members, key=lambda m: (0, m) if isinstance(m, int | float) else (1, str(m)))
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [plain(member, key) for member in value]
    advice = ' Write a formula as text, such as "y * (y*h < 0)".' if callable(value) else ""
    raise InputError(f"{key}: a sweep cannot hold a {type(value).__name__}.{advice}")


def as_yaml(value: object, *, flow: bool | None = None, sort_keys: bool = False) -> str:
    text: str = yaml.safe_dump(
        value, sort_keys=sort_keys, default_flow_style=flow, allow_unicode=True, width=2**30
    )
    return text.removesuffix("...\n")


def checked(sweep: object) -> dict[str, Any] | Path:
    if isinstance(sweep, Mapping):
        return dict(plain(sweep))
    if isinstance(sweep, str) and "\n" in sweep:
        raise InputError("the sweep is a text of several lines: pass a dict, or a file's path")
    if isinstance(sweep, str | os.PathLike):
        return expanded(sweep)
    raise InputError(f"the sweep is a {type(sweep).__name__}: pass a dict, or a file's path")


def from_yaml(text: str) -> Any:
    """As the program reads it. PyYAML's own rules make text of 1e5, and eight of 010."""
    return _mapped(yaml.load(text, yaml.BaseLoader), _as_number)


def _mapped(value: Any, leaf: Callable[[Any, str], Any], key: str = "") -> Any:
    """A copy in which `leaf` has changed each single value, given the key above it."""
    if isinstance(value, dict):
        return {name: _mapped(member, leaf, name) for name, member in value.items()}
    if isinstance(value, list):
        return [_mapped(member, leaf, key) for member in value]
    return leaf(value, key)


def _as_number(value: str, _: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(value)
    return value


def name_of(sweep: dict[str, Any], overrides: object = None) -> str:
    """A name that is the same whenever the sweep and its data are, and otherwise differs."""
    contents = _with_files([sweep, plain(overrides)], lambda name: _checksum(name) or name)
    # Values that Python calls equal get one spelling.
    whole = _mapped(contents, lambda v, _: int(v) if isinstance(v, float) and v.is_integer() else v)
    return _hashed(as_yaml(whole, sort_keys=True))


def results_in(folder: Path, sweep: dict[str, Any], overrides: object) -> Path:
    """The sweep's own results file. One whose name follows the dict's spelling is still found."""
    path = folder / f"{name_of(sweep, overrides)}.h5"
    if path.exists():
        return path
    spelt = _with_files([sweep, plain(overrides)], lambda name: f"{name} {_checksum(name)}")
    return former if (former := folder / f"{_hashed(as_yaml(spelt))}.h5").exists() else path


def _hashed(text: str) -> str:
    return f"sweep-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def _checksum(name: str) -> str:
    """Empty for a file that cannot be read, for which the program has a better message."""
    digest = hashlib.sha256()
    with contextlib.suppress(OSError), expanded(name).open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
        return digest.hexdigest()
    return ""


def _with_files(value: Any, changed: Callable[[str], str]) -> Any:
    """A copy in which the name of each data file has been `changed`."""
    return _mapped(value, lambda leaf, key: changed(str(leaf)) if key.lower() == "file" else leaf)


@contextlib.contextmanager
def sweep_file(sweep: dict[str, Any] | Path) -> Iterator[Path]:
    """The path of the sweep.

    A dictionary gets a temporary file in the current folder. Unlike /tmp, that is shared with
    ranks on other nodes, and the names of data files mean there what their user meant.
    """
    if isinstance(sweep, Path):
        yield sweep
        return
    folder = Path.cwd() if os.access(os.curdir, os.W_OK) else None
    if folder is None:
        sweep = _with_files(sweep, lambda name: str(expanded(name).absolute()))
    with tempfile.NamedTemporaryFile(prefix=TEMPORARY_PREFIX, suffix=".yaml", dir=folder) as file:
        file.write(as_yaml(sweep).encode())
        file.flush()
        yield Path(file.name)
