"""Several results files as one Dataset."""

from .dataset import BOOKKEEPING, join

__all__ = ["BOOKKEEPING", "join"]
