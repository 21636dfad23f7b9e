"""The report on a results file: one page, its figures, and the findings as JSON."""

from .build import write_report

__all__ = ["write_report"]
