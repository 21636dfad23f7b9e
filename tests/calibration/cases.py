"""What a case of the calibration is, and how it is scored.

A case draws a sweep whose truth is known, has the product analyse it, and returns for each claim
whether it was right: True, False, or None if the product declined.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

#: The method applies, is at its edge, or does not apply.
APPLIES, EDGE, OUTSIDE = "applies", "edge", "outside"
MOST_MISSES, MOST_WRONG_VERDICTS, FEWEST_ANSWERS = 0.04, 0.02, 0.9


@dataclass(frozen=True)
class Case:
    scope: str
    trial: Callable

    @property
    def name(self):
        return self.trial.__name__

    @property
    def is_simulated(self):
        """Whether it runs the program. The others draw their ensembles themselves."""
        return self.trial.__code__.co_argcount == 2

    def score(self, seeds, lab=None):
        """For each claim, the numbers of answers and of wrong ones."""
        tally = defaultdict(lambda: np.zeros(2, int))
        for seed in range(seeds):
            rng = np.random.default_rng([zlib.crc32(self.name.encode()), seed])
            for claim, right in self.trial(rng, *[lab] * self.is_simulated).items():
                tally[claim] += (right is not None, right is not None and not right)
        return dict(tally)


CASES = []


def case(scope):
    def register(trial):
        CASES.append(Case(scope, trial))
        return trial

    return register


def most_wrong(claim):
    return MOST_WRONG_VERDICTS if claim.endswith("verdict") else MOST_MISSES


def covers(estimate, truth):
    return None if estimate is None else within(estimate.interval, truth)


def within(interval, truth):
    if interval is None or np.isnan(interval).any():
        return None
    return bool(interval[0] <= truth <= interval[1])


def near(value, error, runs, truth):
    """By Student's 99% interval, which a reader would make of a bare standard error."""
    reach = stats.t.ppf(0.995, runs - 1) * error
    return within((value - reach, value + reach), truth)


def named(verdict, *true):
    return None if verdict == "undecided" else verdict in true


def spread(rng, low, high):
    """Uniform in the logarithm."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def count(rng, low, high):
    return round(spread(rng, low, high))


def sizes_of(rng, fewest=3, most=5, steps=(3, 10)):
    first, step = count(rng, 50, 300), spread(rng, *steps)
    return np.round(first * step ** np.arange(rng.integers(fewest, most + 1))).astype(int)


def noise(rng, *shape, skewed=(10, 1000)):
    """Of mean 0 and variance 1, and as skewed as the squared error of that many weights."""
    freedom = spread(rng, *skewed)
    return (rng.chisquare(freedom, shape) - freedom) / math.sqrt(2 * freedom)


def lognormal(rng, sigma, *shape):
    """Of mean 1."""
    return np.exp(sigma * rng.standard_normal(shape) - sigma**2 / 2)
