"""The claims of Reents and Urbanczik, "Self-averaging and On-line Learning" (1998)."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import xarray as xr

import learnsweep
from learnsweep import fitting

from .claims import Claim, Measured, between, equals, exact, mean, says
from .runs import Runs, largest, one

_HOLDS = {True: "holds", False: "violated", None: "not judged"}


def _follows(statement: str, equation: str, point: xr.Dataset, name: str) -> Claim:
    return equals(statement, equation, float(point[f"theory_{name}"]), mean(point[name]))


def _scaled_variance(point: xr.Dataset, name: str) -> Measured:
    stats, size = learnsweep.ensemble(point, name), int(point["N"])
    if stats["n"] < point.sizes["replica"]:
        return Measured(math.nan)
    return Measured(size * float(stats["var"]), size * float(stats["var_sem"]))


def _verdict(ds: xr.Dataset, observable: str, **keys: Any) -> str:
    (found,) = learnsweep.self_averaging(learnsweep.select(ds, **keys), observable)
    return found.verdict


def _audited(entries: list[dict[str, Any]], **keys: Any) -> dict[str, Any]:
    for entry in entries:
        if all(entry["keys"].get(name) == value for name, value in keys.items()):
            return entry
    raise learnsweep.InputError(f"the audit has no point with {keys}")


def _holds(entries: list[dict[str, Any]], condition: str, **keys: Any) -> str:
    return _HOLDS[_audited(entries, **keys)[condition]["holds"]]


def theorem(runs: Runs) -> Iterator[Claim]:
    ds = runs.results("self-averaging-perceptron")
    sizes, alpha = sorted(int(size) for size in ds["N"]), float(ds["alpha"][-1])
    logarithms = []
    for size in sizes:
        point = one(ds, alpha, N=size)
        distance = sum(((point[v] - point[f"theory_{v}"]).values ** 2 for v in "qr"), np.zeros(1))
        found = mean(distance)
        logarithms.append(fitting.Measured(found.value, found.error, distance.size - 1).logarithm())
    power = fitting.Polynomial(-np.log(sizes), logarithms).term(1)
    statement = f"Power of 1/N in the squared distance from the flow, N = {sizes[0]} to {sizes[-1]}"
    yield equals(statement, "RU (20)", 1, power)

    for name in ("q", "r"):
        yield _follows(f"Mean {name}, N = {sizes[-1]}", "RU (4)", largest(ds, alpha), name)
    point = one(ds, alpha, N=10_000)
    for name in ("q", "r", "eg"):
        predicted, found = float(point[f"theory_var_{name}"]), _scaled_variance(point, name)
        yield equals(f"N·Var({name}), N = 10000", "RU (9)", predicted, found)
    audit = _audited(runs.audit("self-averaging-perceptron"))
    yield says("Audit: convergence", "RU (a)–(c)", ["mean-square"], audit["convergence"])


def input_laws(runs: Runs) -> Iterator[Claim]:
    ds, audit = runs.results("self-averaging-inputs"), runs.audit("self-averaging-inputs")
    alpha = float(ds["alpha"][-1])
    for law in ("binary", "sphere"):
        point = largest(ds, alpha, inputs=law)
        yield _follows(f"`{law}` inputs have the Gaussian eg", "RU (4)", point, "eg")
    # This variance is infinite, so a sample's has no standard error. But the share of runs
    # beyond k predicted deviations has one, and Chebyshev's inequality bounds it by 1/k².
    point = largest(ds, alpha, dof=2.5)
    gaussian = one(ds, alpha, inputs="binary", N=int(point["N"]))
    spread = math.sqrt(float(gaussian["theory_var_q"] / point["N"]))
    outside = mean(np.abs(point["q"] - point["q"].median()) > 10 * spread)
    statement = "`dof: 2.5`: share of runs whose q is 10 predicted deviations from the median"
    yield between(statement, "RU (c)", 1 / 9**2, math.inf, outside)
    for dof, expected in ((2.5, ["violated"]), (3.5, ["violated", "not judged"]), (8, ["holds"])):
        yield says(f"Audit of `dof: {dof}`", "RU (c)", expected, _holds(audit, "growth", dof=dof))


def exact_walk_mean(size: int, steps: int) -> Fraction:
    """The walk's ensemble mean of q from 0, by the moments of a noncentral χ²."""
    moments = [Fraction(power == 0) for power in range(2**steps + 1)]
    for _ in range(steps):
        moments = [_next_moment(moments, k, size) for k in range(len(moments) // 2 + 1)]
    return moments[1]


def _next_moment(moments: list[Fraction], k: int, size: int) -> Fraction:
    total = Fraction(0)
    for j in range(k + 1):
        rising = math.prod(Fraction(2 * i + size, size**2) for i in range(j, k))
        power = 2 * (k - j)
        mixed = sum(math.comb(power, i) * (-1) ** i * moments[j + i] for i in range(power + 1))
        total += math.comb(k, j) * rising * mixed
    return total


def walk(runs: Runs) -> Iterator[Claim]:
    ds, audit = runs.results("self-averaging-walk"), runs.audit("self-averaging-walk")
    free = ds.isel(point=np.flatnonzero(ds["confine"].isnull()))
    point = largest(free, 5, q0=0)
    yield equals("Typical q at α = 5 is α/(1 + α)", "RU (22)", 5 / 6, mean(point["q"]))
    early = mean(one(free, 0.5, N=4)["q"])
    yield equals("Mean q after 2 steps, N = 4", "RU (23)", float(exact_walk_mean(4, 2)), early)
    series = _audited(audit, N=4)["exact_mean"]
    reported = dict(zip(series["step"], series["log10_mean_q"], strict=True))[7]
    expected = math.log10(exact_walk_mean(4, 7))
    statement = f"The audit's log₁₀ of the mean q after 7 steps, N = 4, minus {expected:.2f}…"
    yield exact(statement, "RU (23)–(25)", reported - expected, 1e-9)
    blown = largest(free, q0=2)["q"] == math.inf
    share = mean(blown.sel(alpha=1.1) & ~blown.sel(alpha=0.9))
    yield equals("From `q0: 2`, share that diverges between α = 0.9 and 1.1", "RU (22)", 1, share)
    yield says("Audit", "RU (c)", ["violated"], _holds(audit, "growth", q0=0, confine=None))
    yield says("Audit with `confine`", "RU (21)", ["holds"], _holds(audit, "growth", confine=2))


def mixed_inputs(runs: Runs) -> Iterator[Claim]:
    ds, audit = runs.results("self-averaging-mixed"), runs.audit("self-averaging-mixed")
    alpha = float(ds["alpha"][-1])
    point = largest(ds, alpha, atom="zero", q0=0)
    yield _follows("`atom: zero`: eg follows the flow at half speed", "RU (4)", point, "eg")
    for engine in ("reduced", "full"):
        for atom, expected in (("zero", "self-averaging"), ("teacher", "not self-averaging")):
            found = _verdict(ds, "eg", atom=atom, q0=0, engine=engine)
            yield says(f"`atom: {atom}`, `{engine}`: verdict", "", [expected], found)
        perfect = largest(ds, alpha, atom="teacher", q0=0, engine=engine)["eg"] == 0
        yield equals(f"`atom: teacher`, `{engine}`: share with eg = 0", "", 0.5, mean(perfect))
    for q0, expected in ((0, "violated"), (1, "holds")):
        found = _holds(audit, "lipschitz", atom="teacher", q0=q0)
        yield says(f"Audit of `q0: {q0}`", "RU (a)", [expected], found)


SECTIONS = {
    "Reents and Urbanczik: the perceptron rule": theorem,
    "Reents and Urbanczik: other inputs": input_laws,
    "Reents and Urbanczik: the walk": walk,
    "Reents and Urbanczik: mixed inputs, from q0 = 0": mixed_inputs,
}
