"""Data files for `task: data`: `write_data` for arrays, and `learnsweep-data` for tables."""

from .file import write_data

__all__ = ["write_data"]
