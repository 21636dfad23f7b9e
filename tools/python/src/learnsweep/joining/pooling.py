"""Which file supplies each trajectory of the joined points.

Each seed has its own range of replicas, the same at all points. Two trajectories with the same N
thus share a replica exactly if they share their examples, as in a single file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from .._facts import value_at
from .._types import Array, Floats, Keys, Status, is_finished
from ..outdated import CORRECTED, fault_of, revision_at
from ..rounding import first_spellings, same_value
from .matching import Match


@dataclass(frozen=True)
class Source:
    """A file, and its place on the joined axes."""

    name: str
    ds: xr.Dataset
    #: Where its replicas begin.
    offset: int
    #: For each joined time its index in the file, or -1.
    times: Array


@dataclass(eq=False)
class Copy:
    """What one file has of a point."""

    source: Source
    position: int
    #: Like `Source.times`, with -1 after the point's end too.
    times: Array
    #: Like `times`, for the joined replicas: -1 where this copy supplies nothing.
    replicas: Array
    revision: int

    def value(self, name: str, default: object = None) -> Any:
        return value_at(self.source.ds, name, self.position, default)

    @property
    def last_time(self) -> int:
        return int(np.flatnonzero(self.times >= 0).max(initial=-1))


@dataclass(frozen=True)
class Pool:
    """A joined point. An earlier copy takes precedence over a later one."""

    keys: Keys
    copies: list[Copy]
    status: Array
    revision: int
    #: The index of the time at which it ends.
    last_time: int
    #: Whether its finished trajectories differ in their recording times.
    uneven: bool
    #: Whether its longer runs were ended with the shortest.
    shortened: bool
    #: The copies that an earlier release got wrong, if there are correct ones.
    left_out: list[Copy]

    @property
    def theory_copies(self) -> list[Copy]:
        """Those of the newest format that have a theory. It may withhold what older ones gave."""
        solved = [copy for copy in self.copies if copy.value("theory_status", 1)]
        formats = [copy.source.ds.attrs["format_version"] for copy in solved]
        return [copy for copy, own in zip(solved, formats, strict=True) if own == max(formats)]


@dataclass(frozen=True)
class Axes:
    alpha: Floats
    #: For each joined replica, its seed and its number under that seed.
    seeds: Array
    numbers: Array


def lay_out(files: dict[str, xr.Dataset]) -> tuple[Axes, list[Source]]:
    widths: dict[int, int] = {}
    for ds in files.values():
        requested = (ds["status"].values != Status.NOT_REQUESTED.value).any(axis=0)
        seed = int(ds.attrs["seed"])
        widths[seed] = max(int(np.flatnonzero(requested).max(initial=-1)) + 1, widths.get(seed, 0))
    offsets = dict(zip(widths, np.cumsum([0, *widths.values()]).tolist(), strict=False))
    spelling = first_spellings(
        time for ds in files.values() for time in ds["alpha"].values.tolist()
    )
    alpha = np.unique(list(spelling.values()))

    sources = []
    for name, ds in files.items():
        times = np.full(alpha.size, -1)
        own = [spelling[time] for time in ds["alpha"].values.tolist()]
        times[np.searchsorted(alpha, own)] = np.arange(len(own))
        sources.append(Source(name, ds, offsets[int(ds.attrs["seed"])], times))
    seeds = np.repeat(np.array(list(widths), np.uint64), list(widths.values()))
    return Axes(alpha, seeds, np.concatenate([np.arange(n) for n in widths.values()])), sources


def pool(match: Match, sources: Sequence[Source], axes: Axes) -> Pool:
    copies = [_copy(sources[number], position, axes) for number, position in match.places]
    wrong = _wrong_copies(copies, match.keys)
    copies = [copy for copy in copies if copy not in wrong]
    copies.sort(key=lambda copy: (-copy.last_time, -copy.revision))
    status = np.full(axes.seeds.size, Status.NOT_REQUESTED.value, np.int8)
    revisions = np.zeros(status.size, int)
    for copy in copies:
        own = copy.value("status")
        held = np.flatnonzero(own != Status.NOT_REQUESTED.value)
        joined, own = held + copy.source.offset, own[held]
        is_open = ~is_finished(status[joined])
        news = is_open & ((own != Status.PENDING.value) | (status[joined] != Status.FAILED.value))
        status[joined[news]] = own[news]
        revisions[joined[news]] = copy.revision
        # Another run of a trajectory adds times and observables, if it has the same numbers.
        is_mixed = copy.revision % CORRECTED == 0
        alike = (revisions[joined] == copy.revision) & (not is_mixed)
        supplied = is_finished(own) & (is_open | alike)
        copy.replicas[joined[supplied]] = held[supplied]

    finished = is_finished(status)
    coverage = _coverage(copies, finished)
    ends = [int(np.flatnonzero(times).max(initial=-1)) for times in coverage]
    last_time = max(ends, default=copies[0].last_time)
    # Runs that never stopped can be compared only if they were all watched for equally long.
    shortened = "until" in match.keys and len(set(ends)) > 1
    if shortened:
        last_time = min(ends)
    for copy in copies:
        copy.times[last_time + 1 :] = -1
    oldest, *newer = np.unique(revisions[finished]).tolist() or [0]
    return Pool(
        keys=match.keys,
        copies=copies,
        status=status,
        revision=oldest - oldest % CORRECTED if newer else oldest,
        last_time=last_time,
        uneven=len({times[: last_time + 1].tobytes() for times in coverage}) > 1,
        shortened=shortened,
        left_out=wrong,
    )


def _wrong_copies(copies: Sequence[Copy], keys: Keys) -> list[Copy]:
    def is_wrong(copy: Copy) -> bool:
        # The keys cannot tell whether data have equal rows, but a corrected copy does.
        outdone = "checksum_of_file" in keys and copy.revision < CORRECTED <= newest
        return outdone or bool(fault_of(copy.source.ds, keys, copy.revision))

    newest = max(copy.revision for copy in copies)
    sound = (copy for copy in copies if not is_wrong(copy))
    has_results = any(is_finished(copy.value("status")).any() for copy in sound)
    return [copy for copy in copies if is_wrong(copy)] if has_results else []


def _copy(source: Source, position: int, axes: Axes) -> Copy:
    times, end = source.times.copy(), float(value_at(source.ds, "alpha_max", position, np.inf))
    times[[i for i in np.flatnonzero(axes.alpha > end) if not same_value(axes.alpha[i], end)]] = -1
    replicas = np.full(axes.seeds.size, -1, np.int32)
    return Copy(source, position, times, replicas, revision_at(source.ds, position))


def _coverage(copies: Sequence[Copy], finished: Array) -> list[Array]:
    """The recording times of the finished trajectories, once for each combination of copies."""
    suppliers = np.array([copy.replicas[finished] >= 0 for copy in copies])
    recorded = np.array([copy.times >= 0 for copy in copies])
    return [recorded[chosen].any(axis=0) for chosen in np.unique(suppliers.T, axis=0)]
