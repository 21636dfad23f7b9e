"""Errors of what is derived from several times or points of one size, by resampling whole replicas.

Replica i sees the same examples at every point of one size N, and is one trajectory through all
times. So each resample gives it one weight everywhere, and the weights of different N are
independent. The weights are exponential (the Bayesian bootstrap), which keeps the pairing
between points that have different numbers of replicas.

An array of *draws* has the estimate itself in row 0 and a resample in each further row, so any
formula applied to draws gives draws again.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy import special

from ._types import Floats
from .estimates import RISK, Estimate, margin

_TAIL = RISK / 2
RESAMPLES = 2000
#: Beyond this many, replicas are pooled and share a weight. They are independent, so that
#: leaves the errors right, and the cost no longer grows with their number.
_POOLS = 512
_FEW_POOLS = 64


def estimate(draws: Floats, replicas: int) -> Estimate:
    """Sums up the draws of one number. `replicas` is the smallest sample behind it."""
    value, ordered = float(draws[0]), np.sort(draws[1:])  # NaN goes last
    if replicas < 2 or not all(map(math.isfinite, (value, ordered[0], ordered[-1]))):
        return Estimate(value)
    unbiased, widening = _corrections(replicas)
    low, middle, high = (_quantile(ordered, share) for share in (_TAIL, 0.5, 1 - _TAIL))
    below, above = widening * (middle - low), widening * (high - middle)
    # The samples that miss are those that understate their skew, so it counts twice.
    interval = (value - max(below, 2 * below - above), value + max(above, 2 * above - below))
    ordered -= ordered.sum() / ordered.size
    return Estimate(value, unbiased * math.sqrt(ordered @ ordered / ordered.size), interval)


@lru_cache(maxsize=256)
def _corrections(replicas: int) -> tuple[float, float]:
    """A small sample's resamples spread too little, and its error is itself uncertain."""
    unbiased = math.sqrt((replicas + 1) / (replicas - 1))
    return unbiased, unbiased * margin(replicas - 1) / -float(special.ndtri(_TAIL))


def _quantile(ordered: Floats, share: float) -> float:
    rank, part = divmod(share * (ordered.size - 1), 1)
    below, above = ordered[int(rank) : int(rank) + 2].tolist()
    return float(below + part * (above - below))


def _weights(size: int, pools: int) -> Floats:
    """The first rows of the weights of that N. Few replicas need few, and many sizes then fit."""
    rows = 1 << max(pools - 1, 1).bit_length()
    return (_few_weights if rows <= _FEW_POOLS else _many_weights)(size, rows)[:pools]


def _draw_weights(size: int, pools: int) -> Floats:
    weights = np.random.default_rng(size).standard_exponential((pools, 1 + RESAMPLES))
    weights[:, 0] = 1
    return weights


_few_weights, _many_weights = (lru_cache(kept)(_draw_weights) for kept in (64, 16))


def mean_draws(blocks: Iterable[Floats], size: int) -> Floats:
    """Draws of the mean of each column's finite values.

    `blocks` are consecutive runs of replicas from the first on, a row for each; `size` is N.
    """
    sums, counts, seen = np.zeros((0, 1)), np.zeros((0, 1)), 0
    for block in blocks:
        finite = np.isfinite(block)
        sums = _pooled(sums, np.where(finite, block, 0), seen)
        counts = _pooled(counts, finite.astype(float), seen)
        seen += len(block)
    if (counts == counts[:, :1]).all():
        counts = counts[:, :1]
    weighted = np.vstack([sums.T, counts.T]) @ _weights(size, len(sums))
    with np.errstate(all="ignore"):
        draws: Floats = (weighted[: sums.shape[1]] / weighted[sums.shape[1] :]).T
    return draws


def _pooled(pools: Floats, block: Floats, first: int) -> Floats:
    """The pools' sums, with a block added that begins at replica `first`."""
    if not first and len(block) <= _POOLS:
        return block
    before = first % _POOLS
    padded = np.zeros((math.ceil((before + len(block)) / _POOLS) * _POOLS, block.shape[1]))
    padded[before : before + len(block)] = block
    pooled: Floats = padded.reshape(-1, _POOLS, block.shape[1]).sum(axis=0)
    pooled[: len(pools)] += pools
    return pooled[: first + len(block)]


def fit_line(x: Floats, draws: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Draws of the intercept and the slope of a least-squares line; a column for each x."""
    share = np.full(x.size, 1 / x.size) if weights is None else weights / weights.sum()
    centre = share @ x
    slope = draws @ (share * (x - centre)) / (share @ (x - centre) ** 2)
    return draws @ share - slope * centre, slope
