"""Single points of a results file, and families of points that differ in one key."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any, cast

import numpy as np
import xarray as xr

from ._facts import omitted
from ._slabs import Slabs
from ._types import BOOKKEEPING, Array, Floats, InputError, Keys, Status, is_finished
from .keys import distinct, grouped, key_table, require_dataset, shared_keys, sort_order, swept_keys
from .outdated import fault_of, revision_at
from .roles import FileKeys, Roles, roles_of
from .rounding import same_value, typed
from .spellings import as_written, spellings

#: How many numbers are read from the file at once. This is what bounds the memory.
BLOCK_VALUES = 2**22
STOP = "alpha_stop"
_HISTORY = ("point", "replica", "alpha")
#: So many runs show at which times a point has an observable.
_PROBED_RUNS = 64


@dataclass(frozen=True)
class Counts:
    """Trajectories by status.

    `stopped` and `undefined` are those of the done that lack the value in question: the first
    because `until` ended them, and the second for any other reason.
    """

    done: int = 0
    diverged: int = 0
    failed: int = 0
    pending: int = 0
    undefined: int = 0
    stopped: int = 0

    @property
    def finished(self) -> int:
        return self.done + self.diverged

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(operator.add, vars(self).values(), vars(other).values()))

    def __str__(self) -> str:
        """What is missing from a mean, such as "3 diverged, 1 failed"; empty if nothing is."""
        lost = {"diverged": self.diverged, "failed": self.failed, "pending": self.pending}
        lost |= {"without a value": self.undefined, "stopped": self.stopped}
        return ", ".join(f"{count} {name}" for name, count in lost.items() if count)


@dataclass(frozen=True, eq=False)
class Point:
    """One point of a Dataset. It reads from the file only what is asked for."""

    ds: xr.Dataset = field(repr=False)
    position: int
    keys: Keys
    _slabs: Slabs = field(repr=False)
    _recorded: dict[str, Array] = field(default_factory=dict, init=False, repr=False)
    _widths: dict[str, int] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def number(self) -> int:
        """Its place in the file, as `learnsweep rerun --points` takes it."""
        return int(self.ds.variables["point"].values[self.position])

    @property
    def size(self) -> int:
        return int(self.keys["N"])

    @cached_property
    def alpha(self) -> Floats:
        return np.asarray(self.ds.variables["alpha"].values, dtype=float)

    @cached_property
    def status(self) -> Array:
        return self._read("status")

    @cached_property
    def counts(self) -> Counts:
        kinds = (Status.DONE, Status.DIVERGED, Status.FAILED, Status.PENDING)
        return Counts(*(int(np.count_nonzero(self.status == kind.value)) for kind in kinds))

    @property
    def roles(self) -> Roles:
        return roles_of(self.keys)

    @property
    def is_offline(self) -> bool:
        return "offline" in self.roles.of_learner(self.keys)

    @property
    def has_teacher(self) -> bool:
        return "no_teacher" not in self.roles.of_task(self.keys)

    @property
    def fault(self) -> str:
        """What an earlier release got wrong in its results; empty if nothing."""
        revision = revision_at(self.ds, self.position)
        return fault_of(self.ds, self.keys, revision) if self.counts.finished else ""

    @property
    def condition(self) -> str:
        """The condition on which its runs stop; empty if there is none."""
        return str(self.keys.get("until", "")) if STOP in self.ds.variables else ""

    @cached_property
    def stops(self) -> Floats:
        """Each replica's `alpha_stop`; NaN where there is none."""
        if not self.condition:
            return np.broadcast_to(np.nan, self.status.shape)
        times = self._read(STOP)
        return np.where(self.status == Status.DONE.value, times, np.nan)

    @cached_property
    def is_whole(self) -> Array:
        """At which times no run had stopped yet."""
        stopped = np.flatnonzero(np.isfinite(self.stops))
        if not stopped.size:
            return np.ones(self.alpha.size, dtype=bool)
        first = int(stopped[self.stops[stopped].argmin()])
        whole: Array = ~np.isnan(self._read("q", slice(first, first + 1))[0])
        return whole

    def counts_given(self, samples: Floats) -> Counts:
        """`counts`, with the done runs that have no finite value in `samples` told apart."""
        lacking = self.status == Status.DONE.value
        lacking[: samples.size] &= ~np.isfinite(samples)
        if not lacking.any():
            return self.counts
        stopped = int(np.count_nonzero(lacking & np.isfinite(self.stops)))
        return replace(self.counts, undefined=int(lacking.sum()) - stopped, stopped=stopped)

    def column(self, name: str) -> Floats:
        """`step` or a theory column, by time; NaN if the file has none of that name."""
        if name not in self.ds.variables:
            return np.full(self.alpha.size, np.nan)
        return np.asarray(self._read(name), dtype=float)

    def blocks(self, observable: str, times: int | slice | Array = slice(None)) -> Iterator[Floats]:
        """The histories up to the last finished replica, some replicas at a time."""
        # HDF5 reads whole rows far faster than it picks values out of them.
        rows, stop = max(1, BLOCK_VALUES // self._width(observable)), self._last_finished + 1
        for start in range(0, stop, rows):
            yield self._read(observable, slice(start, min(start + rows, stop)))[:, times].copy()

    @cached_property
    def _last_finished(self) -> int:
        return int(np.flatnonzero(is_finished(self.status)).max(initial=-1))

    def _width(self, observable: str) -> int:
        """How many numbers one run has of it."""
        if observable not in self._widths:
            require_history(self.ds, observable)
            self._widths[observable] = max(1, math.prod(self.ds.variables[observable].shape[2:]))
        return self._widths[observable]

    def samples(self, observable: str, time: int) -> Floats:
        """Each replica's value at the recording time of that index; NaN where there is none."""
        blocks = list(self.blocks(observable, time))
        return np.concatenate(blocks) if blocks else np.empty(0)

    def recorded(self, observable: str) -> Array:
        """At which times the point has this observable: none past `alpha_max`, for example."""
        if observable in self._recorded:
            return self._recorded[observable]
        # q is infinite after a divergence, and the rest NaN.
        name, status = (observable, Status.DONE) if self.counts.done else ("q", Status.DIVERGED)
        self._width(name)  # refuses what is no history
        found = np.zeros(self.alpha.size, dtype=bool)
        if self.counts.finished:
            first = int(np.argmax(self.status == status.value))
            # An off-line estimate may exist in only a few of the runs, and so may a late time.
            stop = self.status.size if self.is_offline or self.condition else first + _PROBED_RUNS
            for start in range(first, stop, _PROBED_RUNS):
                runs = slice(start, start + _PROBED_RUNS)
                rows = self._read(name, runs)[self.status[runs] == status.value]
                found |= (~np.isnan(rows)).any(axis=(0, *range(2, rows.ndim)))
        return self._recorded.setdefault(observable, found)

    def _read(self, name: str, rows: slice = slice(None)) -> Array:
        return self._slabs.read(name, self.position, rows)


#: What the analyses take: a Dataset from `open` or `select`, or some of its points.
Source = xr.Dataset | Point | Sequence[Point]


def points(source: Source) -> list[Point]:
    """The points of a Dataset, each as a `Point` with its `keys` and its `samples`."""
    if isinstance(source, Point):
        return [source]
    if isinstance(source, Iterable) and not isinstance(source, xr.Dataset | xr.DataArray | str):
        members = list(source)
        if strays := [type(item).__name__ for item in members if not isinstance(item, Point)]:
            raise InputError(
                f"the list holds a {strays[0]}: pass one Dataset, or points from learnsweep.points"
            )
        return members
    table = key_table(source)
    _require_whole(source)
    slabs = Slabs(source)
    return [Point(source, position, keys, slabs) for position, keys in enumerate(table)]


def _require_whole(ds: xr.Dataset) -> None:
    if "alpha" not in ds.dims:
        raise InputError(
            "the dataset has no `alpha` dimension: pass the time as the argument alpha=, "
            "or keep the dimension with a list, as in sel(alpha=[5])"
        )
    if "replica" not in ds.dims:
        raise InputError(
            "the dataset has no `replica` dimension: pass the runs themselves, "
            "and choose among them with a list or a slice"
        )
    if not ds.sizes["alpha"]:
        raise InputError("the dataset has no times left: choose a wider range of alpha")
    if missing := [n for n in ("point", "alpha", "N", "status", "step", "q") if n not in ds]:
        raise InputError(f"the dataset lacks {', '.join(missing)}: keep all of its variables")
    if ds.variables["q"].dims != _HISTORY:
        raise InputError(f"the dimensions must be {', '.join(_HISTORY)}, in that order")


def points_with(source: Source, observable: str | None) -> list[Point]:
    """The points, for an analysis that needs one number for each run and time."""
    members = points(source)
    observable = "eg" if observable is None else observable
    for ds in {id(point.ds): point.ds for point in members}.values():
        require_history(ds, observable)
        if observable == STOP:
            raise InputError(f"{STOP} has no history: use learnsweep.stop_times or stop_scaling")
        if (dims := ds.variables[observable].dims) != _HISTORY:
            first = ", ".join(f"{dim}=0" for dim in dims if dim not in _HISTORY)
            remedy = f", or add an element: ds.assign(x=ds[{observable!r}].isel({first}))"
            raise InputError(
                f"{observable} is not one number for each run and time: use learnsweep.ensemble"
                + (remedy if "alpha" in dims else "")
            )
    return members


def families(source: Source, *over: str) -> list[list[Point]]:
    """The points, in groups that differ only in the keys `over` and are sorted by them.

    A derived key counts by its formula, so the points of `batch: sqrt(N)` are one family in N.
    """
    members = points(source)
    table = [point.keys for point in members]
    roles, others = roles_of(*table), [name for name in swept_keys(table) if name not in over]
    if set(over) & set(roles.derived_keys):
        # With eta = gamma/N, points that differ in eta differ in gamma too.
        told = distinct(table, [*others, *over])
        rests = (
            [name for name in others if name != own] for own in roles.own_keys if own in others
        )
        others = next((rest for rest in rests if distinct(table, [*rest, *over]) == told), others)
    groups: dict[tuple[Any, ...], list[Point]] = defaultdict(list)
    derived = [name for name in others if name in roles.derived_keys]
    plain = [name for name in others if name not in derived]
    for point in members:
        for spelt in product(*(spellings(point.keys, name) for name in derived)):
            groups[(*map(point.keys.get, plain), *spelt)].append(point)
    # A point with two spellings may repeat a family, or a part of one.
    found = {frozenset(group): group for group in groups.values()}
    holders = grouped(((point, own) for own in found for point in own), operator.itemgetter(0))
    return [
        sorted(group, key=lambda point: [sort_order(point.keys, name) for name in over])
        for own, group in found.items()
        if not any(own < other for _, other in holders[group[0]])
    ]


def common_keys(members: Sequence[Point], *without: str) -> Keys:
    """The keys that the points share. A derived key that varies is given by its formula."""
    table = [point.keys for point in members]
    written = shared_keys(as_written(table))
    shared = {**written, **shared_keys(table)}
    names = [name for name in table[0] if name in shared and name not in without]
    return FileKeys({name: shared[name] for name in names}, roles_of(written))


def shared_time(members: Sequence[Point], observable: str, alpha: float | None) -> int | None:
    """The index of `alpha`, or by default of the last time that all points with results share.

    That is a time at which no run had stopped yet, unless only the start is left.
    """
    times = members[0].alpha
    if alpha is not None:
        if not isinstance(cast(object, alpha), Real):
            raise InputError(f"alpha must be one number, and is a {type(alpha).__name__}")
        nearest = int(np.abs(times - alpha).argmin())
        if same_value(float(times[nearest]), float(alpha)):
            return nearest
        raise InputError(
            f"alpha = {typed(alpha)} was not recorded; the nearest time is {typed(times[nearest])}"
        )
    recorded = [mask for point in members if (mask := point.recorded(observable)).any()]
    shared = np.flatnonzero(np.all(recorded, axis=0)) if recorded else np.empty(0, int)
    for point in members:
        if shared.size and not point.is_whole.all():
            shared = shared[point.is_whole[shared] & (times[shared] > 0)]
    return int(shared[-1]) if shared.size else None


def require_history(ds: xr.Dataset, observable: str) -> None:
    require_dataset(ds)
    if "replica" not in ds.dims or "status" not in ds:
        raise InputError("the dataset needs its `replica` dimension and its variable `status`")
    if not isinstance(observable, str):
        raise InputError(f"the observable must be one name, and is a {type(observable).__name__}")
    if observable not in ds.variables and observable in omitted(ds):
        raise InputError(f"{observable} was not stored, since the sweep file lists it under omit")
    own = observable in BOOKKEEPING
    if own or observable not in ds.data_vars or "replica" not in ds.variables[observable].dims:
        held = [
            str(name)
            for name, variable in ds.data_vars.items()
            if "replica" in variable.dims and name not in ("status", *BOOKKEEPING)
        ]
        raise InputError(f"there is no observable {observable}; the file has {', '.join(held)}")
