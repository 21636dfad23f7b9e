"""A student so wide that its learning curve no longer depends on the number of its units."""

from collections.abc import Iterator

import numpy as np

from .claims import Claim, between, equals, mean
from .later import fit, ratio, values
from .runs import Runs, one


def mean_field(runs: Runs) -> Iterator[Claim]:
    sweep = "later-width"
    ds = runs.results(sweep)
    widths = values(ds, "K")
    errors = {
        float(alpha): np.array([one(ds, K=k)["eg"].sel(alpha=alpha) for k in widths])
        for alpha in ds["alpha"]
    }
    # An erf unit of length 1 has a mean square of 1/3, and random ones average to nothing.
    limit, _ = fit([np.ones(len(widths)), 1 / np.array(widths)], errors.pop(0))
    statement = "eg at the start, extrapolated in K, is M/6"
    yield equals(statement, f"`{sweep}`", float(ds["M"][0]) / 6, mean(limit))
    for alpha, found in errors.items():
        statement = f"α = {alpha:g}: eg at K = {widths[0]:g} over eg at K = {widths[-1]:g}"
        yield between(statement, f"`{sweep}`", 0.95, 1.05, ratio(found[0], found[-1]))


SECTIONS = {"Later: a curve that stops depending on the width": mean_field}
