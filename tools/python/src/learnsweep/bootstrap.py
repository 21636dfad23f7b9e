"""Errors of what is derived from several times or points of one size, by resampling whole replicas.

Replica i sees the same examples at every point of one size N, and is one trajectory through all
times. So each resample gives it one weight everywhere. The weights are exponential (the Bayesian
bootstrap), which keeps the pairing between points that have different numbers of replicas.

An array of *draws* has the estimate itself in row 0 and a resample in each further row, so any
formula applied to draws gives draws again.
"""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from ._types import Floats
from .estimates import RISK, Estimate, margin

RESAMPLES = 2000
_RANKS = [round(share * (RESAMPLES - 1)) for share in (RISK / 2, 0.5, 1 - RISK / 2)]
#: Beyond this many, replicas are pooled and share a weight. They are independent, so that
#: leaves the errors right, and the cost no longer grows with their number.
_POOLS = 512


def estimate(draws: Floats, replicas: int) -> Estimate:
    """Sums up the draws of one number. `replicas` is the smallest sample behind it."""
    value, ordered = float(draws[0]), np.sort(draws[1:])  # NaN goes last
    if replicas < 2 or not all(map(math.isfinite, (value, ordered[0], ordered[-1]))):
        return Estimate(value)
    # A small sample's resamples spread too little, and its error is itself uncertain.
    unbiased = math.sqrt((replicas + 1) / (replicas - 1))
    widening = unbiased * margin(replicas - 1) / margin(math.inf)
    low, middle, high = ordered[_RANKS].tolist()
    below, above = widening * (middle - low), widening * (high - middle)
    # The samples that miss are those that understate their skew, so it counts twice.
    interval = (value - max(below, 2 * below - above), value + max(above, 2 * above - below))
    return Estimate(value, unbiased * float(ordered.std()), interval)


@cache
def _weights() -> Floats:
    weights = np.random.default_rng(0).standard_exponential((_POOLS, 1 + RESAMPLES))
    weights[:, 0] = 1
    return weights


def mean_draws(blocks: Iterable[Floats]) -> Floats:
    """Draws of the mean of each column's finite values.

    `blocks` are consecutive runs of replicas from the first on, a row for each.
    """
    sums, counts, seen = np.zeros((0, 1)), np.zeros((0, 1)), 0
    for block in blocks:
        finite = np.isfinite(block)
        sums = _pooled(sums, np.where(finite, block, 0), seen)
        counts = _pooled(counts, finite.astype(float), seen)
        seen += len(block)
    if (counts == counts[:, :1]).all():
        counts = counts[:, :1]
    weighted = np.vstack([sums.T, counts.T]) @ _weights()[: len(sums)]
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
