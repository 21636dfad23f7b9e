"""The multilayer case, which both papers' arguments cover."""

from collections.abc import Iterator

import learnsweep

from .claims import Claim, Measured, between, equals, finite_size, finite_time, mean
from .runs import Runs, largest, one


def committees(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("committee-flow")
    for units, engine in ((2, "reduced"), (3, "reduced"), (2, "full"), (3, "full")):
        point = largest(ds, K=units, engine=engine)
        size = int(point["N"])
        for alpha, name in ((10.0, "eg"), (100.0, "R")):
            now = point.sel(alpha=alpha)
            if name == "R":
                now = now.isel(unit=0, teacher_unit=0)
            label = "eg on the plateau" if name == "eg" else "R₁₁ at α = 100"
            statement = f"K = {units}, `{engine}`, N = {size}: {label}"
            predicted = float(now[f"theory_{name}"])
            yield equals(statement, "RU (11)", predicted, mean(now[name]), finite_size(size))

    (escape,) = learnsweep.escape_scaling(runs.results("committee-escape"))
    slope = Measured(escape.slope.value, escape.slope.error) if escape.slope else Measured(0)
    yield between("Random start: slope of the escape time in ln N", "", 0, float("inf"), slope)

    point = one(runs.results("committee-bayes")).isel(alpha=-1)
    alpha, units = float(point["alpha"]), int(point["K"])
    found = mean(2 * alpha * point["kl_plugin"] / units)
    statement = f"2t·KL/(KN) for `bayes`, α = {alpha:g}"
    yield equals(statement, "O (9)", 1, found, finite_time(alpha / units))


SECTIONS = {"Committees, M = 2": committees}
