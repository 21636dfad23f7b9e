"""Shares the report's work among the cores, and shows how far it has got."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from .._types import InputError
from ..driver.watching import has_screen

T = TypeVar("T")

#: Set in each worker. It inherits the tasks, so neither they nor the Dataset are pickled.
_tasks: Sequence[Callable[[], Any]] = ()


@dataclass(frozen=True)
class Workers:
    """`count` is the number of processes, by default one for each available core.

    Only on Linux is it safe to fork after NumPy has been used, so elsewhere there is one.
    """

    count: int | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        if self.count is not None and not (isinstance(self.count, Integral) and self.count > 0):
            raise InputError(f"workers must be a whole number of at least 1, and is {self.count}")

    def run(self, stage: str, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """The tasks' results, in their order."""
        count = 1
        if sys.platform == "linux" and not multiprocessing.current_process().daemon:
            count = min(self.count or len(os.sched_getaffinity(0)), len(tasks))
        # The matrices are small. One thread also gives the same bits with any number of workers.
        with threadpool_limits(1), _results(tasks, count) as results:
            layout = "{desc}: {percentage:3.0f}%|{bar:25}| {remaining} left"
            hidden = self.quiet or not has_screen()
            return list(tqdm(results, stage, len(tasks), False, bar_format=layout, disable=hidden))


@contextlib.contextmanager
def _results(tasks: Sequence[Callable[[], T]], count: int) -> Iterator[Iterator[T]]:
    if count < 2:
        yield (task() for task in tasks)
        return
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start, (tasks,))
    try:
        yield pool.map(_perform, range(len(tasks)))
    except BrokenProcessPool as error:
        raise OSError(
            "a worker process was killed, perhaps for want of memory: try fewer workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(tasks: Sequence[Callable[[], Any]]) -> None:
    global _tasks
    _tasks = tasks
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _perform(index: int) -> Any:
    return _tasks[index]()
