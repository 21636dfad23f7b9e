"""Reads the output of `learnsweep audit --json`, to set it beside the verdicts from samples."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._paths import PathLike, expanded
from ._types import InputError, Keys
from .roles import FileKeys, roles_of
from .rounding import same_value
from .spellings import gives

CONDITIONS = {"lipschitz": "(a) Lipschitz flow", "drift": "(b) drift", "growth": "(c) growth"}


@dataclass(frozen=True)
class Condition:
    holds: bool | None
    explanation: str


@dataclass(frozen=True)
class Audit:
    """The audit of one point. `convergence` is mean-square, in-probability or no-guarantee."""

    keys: Keys
    conditions: dict[str, Condition]
    convergence: str
    conclusion: str


def read_audit(path: PathLike) -> list[Audit]:
    """The audits in a file that holds the output of `learnsweep audit --json`.

    Raises InputError if the file is missing or is not an audit.
    """
    try:
        document = json.loads(expanded(path).read_bytes())
        return [_audit(point) for point in document["points"]]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not the output of `learnsweep audit --json`") from error


def _audit(point: dict[str, Any]) -> Audit:
    conditions = {}
    for name in CONDITIONS:
        holds = point[name]["holds"]
        if not isinstance(holds, bool | None):
            raise TypeError(name)
        conditions[name] = Condition(holds, str(point[name].get("explanation", "")))
    keys = {
        name: json.dumps(value, separators=(",", ":")) if isinstance(value, dict | list) else value
        for name, value in point["keys"].items()
    }
    if not keys:
        raise KeyError("keys")
    return Audit(
        keys, conditions, str(point.get("convergence", "")), str(point.get("conclusion", ""))
    )


def audit_of(keys: Keys, audits: Sequence[Audit]) -> Audit | None:
    """The audit of the process with these keys. The conditions do not depend on N or the engine."""
    wanted = {name: value for name, value in keys.items() if name not in ("N", "engine")}
    for audit in audits:
        if audit.keys.keys() - {"N", "engine"} == wanted.keys() and all(
            same_value(audit.keys[name], value)
            or (isinstance(value, str) and gives(value, FileKeys(audit.keys, roles_of(keys)), name))
            for name, value in wanted.items()
        ):
            return audit
    return None
