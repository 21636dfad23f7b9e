"""The folder in which a wheel keeps the program, and the command that starts it.

It stands beside the package learnsweep, whose import would delay every command by a second.
"""

import os
import signal
import sys

PATH = os.path.join(os.path.dirname(__file__), "learnsweep")  # noqa: PTH118, PTH120


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PATH, [PATH, *sys.argv[1:]])
