"""The program's commands as functions. Each starts the program as a subprocess."""

from .commands import check, optimise, rerun, run, run_audit, status, submit, theory

__all__ = ["check", "optimise", "rerun", "run", "run_audit", "status", "submit", "theory"]
