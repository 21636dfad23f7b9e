"""Pieces of the messages about data."""

import re
import shlex
from collections.abc import Sequence


def shown(value: object) -> str:
    """Text is quoted, which also shows its spaces and control characters."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else f"{value[:57]}...")
    return str(value).removesuffix(".0")


def listed(items: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def some(values: Sequence[object], most: int = 12) -> str:
    return listed([shown(value) for value in values], most)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def option(flag: str, *values: str) -> str:
    """As it is typed in a shell. A space keeps a value such as -1,5 from passing for an option."""
    is_dashed = re.compile(r"-(?!\d*\.?\d+$).").match
    return shlex.join([flag, *(f" {value}" if is_dashed(value) else value for value in values)])
