"""Follows a computing command: shows its progress, and lets Ctrl-C stop it in good order."""

import codecs
import contextlib
import errno
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from typing import NoReturn

from tqdm import tqdm

from . import program
from .program import BANNER, ERROR_PREFIX, EXIT_SOME_FAILED, EXIT_STOPPED, failure, show

_ERASE_LINE = "\x1b[K"
_PROGRESS = re.compile(r"(?:\[[#.]*\]|learnsweep:)? *(\d+)%, (.*)")
#: The program ends its progress line at the edge of the terminal.
_COLUMNS = 240


def has_screen() -> bool:
    """Whether someone watches standard error, in a terminal or a notebook."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")


class _Display:
    """Shows the program's lines. Errors are kept back for the exception."""

    def __init__(self, with_bar: bool):
        self.lines: list[str] = []
        self._with_bar = with_bar
        self._bar: tqdm[NoReturn] | None = None
        self._has_failed = False
        self._is_own = False

    def add(self, line: str) -> None:
        if self._with_bar and (progress := _PROGRESS.fullmatch(line)):
            self._draw(int(progress[1]), progress[2])
            return
        self.lines.append(line)
        self._has_failed |= line.startswith(ERROR_PREFIX)
        # A message may have several lines. A launcher's banners matter only if the run fails.
        self._is_own = line.startswith("learnsweep: ") or (self._is_own and not BANNER.match(line))
        if self._is_own and not self._has_failed:
            self.close()
            show(line)

    def _draw(self, percent: int, detail: str) -> None:
        if self._bar is None:
            layout = "{percentage:3.0f}%|{bar:25}| {desc}"
            self._bar = tqdm(
                desc=detail, total=100, initial=percent, bar_format=layout, leave=False
            )
        self._bar.n = percent
        self._bar.set_description_str(detail)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


class _Terminal:
    """The program reports its progress often only to a terminal, so it gets one of its own."""

    def __init__(self) -> None:
        # Windows lacks these modules, and must still be able to import the analyses.
        import fcntl
        import struct
        import termios

        try:
            self._ours, self._theirs = os.openpty()
        except OSError:  # Some containers have no terminals. Progress then comes as in a log.
            self._ours, self._theirs = os.pipe()
        else:
            fcntl.ioctl(self._theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, _COLUMNS, 0, 0))
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unread = ""

    def start(self, command: Sequence[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
        """In a session of its own, since Ctrl-C would make mpirun kill ranks that are saving.

        By opening the terminal, the shell makes it that session's. If Python dies, the run then
        gets a hang-up, and saves its work and ends.
        """
        if os.isatty(self._theirs):
            command = [
                "/bin/sh",
                "-c",
                'exec "$@" 1<>"$0" 2>&1',
                os.ttyname(self._theirs),
                *command,
            ]
        try:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._theirs,
                stderr=self._theirs,
                env=environment,
                start_new_session=True,
            )
        finally:
            os.close(self._theirs)

    def lines(self) -> Iterator[str]:
        """Until the program ends. After an interruption, another call goes on from there."""
        while chunk := self._read():
            *whole, self._unread = re.split(r"[\r\n]", self._unread + self._decoder.decode(chunk))
            # A progress line has no end until the next one replaces it.
            if self._unread.startswith(_ERASE_LINE) and _PROGRESS.fullmatch(self._unread[3:]):
                whole.append(self._unread)
            yield from filter(None, (line.removeprefix(_ERASE_LINE) for line in whole))
        if self._unread:
            yield self._unread.removeprefix(_ERASE_LINE)

    def _read(self) -> bytes:
        try:
            return os.read(self._ours, 2**16)
        except OSError as error:
            if error.errno != errno.EIO:  # Linux's way to say that the other end is closed
                raise
            return b""

    def close(self) -> None:
        os.close(self._ours)


def watch(command: Sequence[str], *, launched: bool, with_bar: bool) -> int:
    """Runs the command to its end, and returns an exit code after which there are results."""
    with (
        contextlib.closing(_Terminal()) as terminal,
        contextlib.closing(_Display(with_bar)) as display,
    ):
        kind = {"TERM": "xterm" if with_bar else "dumb"}
        process = terminal.start(command, program.environment(launched=launched) | kind)

        def follow() -> int:
            for line in terminal.lines():
                display.add(line)
            return process.wait()

        def send(number: signal.Signals) -> None:
            if process.poll() is None:
                os.killpg(process.pid, number)

        try:
            code = follow()
        except BaseException:
            try:
                # Launchers pass USR1 on, and then wait for their ranks.
                send(signal.SIGUSR1 if launched else signal.SIGINT)
                code = follow()
                if any(line.startswith(ERROR_PREFIX) for line in display.lines):
                    show(f"{ERROR_PREFIX}{failure(code, display.lines)}")
            finally:
                # After a second Ctrl-C. A launcher that was killed would leave its ranks running.
                send(signal.SIGTERM if launched else signal.SIGKILL)
                process.wait()
            raise
    if code not in (0, EXIT_SOME_FAILED, EXIT_STOPPED):
        raise failure(code, display.lines)
    for line in display.lines:
        if line.startswith(ERROR_PREFIX):
            show(line)
    return code


def watched_output(command: Sequence[str]) -> str:
    """What a command prints as its result, after a progress bar."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8", errors="replace") as result:
        redirected = ["/bin/sh", "-c", 'exec "$@" >"$0"', result.name, *command]
        watch(redirected, launched=False, with_bar=True)
        return result.read()
