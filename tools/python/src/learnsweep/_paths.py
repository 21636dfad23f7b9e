"""Paths as users type them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """With `~` as the home folder, which a shell leaves alone in `--output=~/report`."""
    # Path.expanduser fails on a file whose name merely begins with a tilde.
    return Path(os.path.expanduser(path))  # noqa: PTH111
