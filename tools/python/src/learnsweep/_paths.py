"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With `~` as the home folder, which a shell leaves alone in `--output=~/report`."""
    # Path.expanduser fails on a file whose name merely begins with a tilde.
    return Path(os.path.expanduser(path))  # noqa: PTH111
