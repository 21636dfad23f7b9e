"""Cases that run the program. Their truth is exact, or comes from a far larger run."""

import csv
import functools
import json

import numpy as np

import learnsweep

from .cases import APPLIES, EDGE, OUTSIDE, case, count, covers, named, near, spread
from .sizes import YES, limit_claims, variance_claims


class Lab:
    def __init__(self, program):
        self.program = program
        self.stops = functools.cache(self._stops)

    def run(self, rng, grid, **settings):
        sweep = {"seed": int(rng.integers(2**31)), "sweep": grid, **settings}
        path = self.program.write("trial.yaml", json.dumps(sweep, default=lambda x: x.tolist()))
        self.program("run", path, "--overwrite", "--no-theory", "--quiet", "--threads=1")
        return path.with_suffix(".h5")

    def load(self, rng, grid, **settings):
        with learnsweep.open(self.run(rng, grid, **settings)) as ds:
            return ds.load()

    def summary(self, path):
        """The last row."""
        *_, row = csv.DictReader(self.program("summary", path).stdout.splitlines())
        numbers = (name for name in row if name.startswith(("eg_", "alpha_stop_")))
        return {name: float(row[name] or "nan") for name in numbers}

    def is_precise(self, path):
        return not self.program.status(path)["short"]

    def _stops(self, size, level):
        """The mean and the median of `alpha_stop`, and the mean `eg` at 20 without `until`."""
        rng, grid = np.random.default_rng(size), perceptron(size, level)
        stops = self.load(rng, grid, replicas=50_000, alpha=[2000])["alpha_stop"].values
        del grid["until"]
        eg = self.load(rng, grid, replicas=50_000, alpha=[20])["eg"].values
        return stops.mean(), np.median(stops), eg.mean()


def linear(size, eta, noise):
    return {"task": "linear", "learner": "sgd", "N": size, "eta": eta, "noise": noise}


def exact_eg(grid, alpha):
    """Each step multiplies E|w − B|² by a factor and adds the noise's share. It starts at 2."""
    size, eta = grid["N"], grid["eta"]
    loss = eta * (2 - eta * (size + 2) / size) / size
    rest = eta**2 * grid["noise"] ** 2 / size / loss
    return (rest + (2 - rest) * (1 - loss) ** round(alpha * size)) / 2


def linear_claims(rng, lab, grid, alpha, replicas, precision):
    truth = exact_eg(grid, alpha)
    row = lab.summary(lab.run(rng, grid, replicas=replicas, alpha=[alpha]))
    path = lab.run(rng, grid, replicas=16, precision=precision, max_replicas=4096, alpha=[alpha])
    return {
        "`summary`: mean": near(row["eg_mean"], row["eg_sem"], replicas, truth),
        "`precision`: mean": precise(lab, path, "eg", precision, truth),
    }


def precise(lab, path, name, precision, truth):
    if not lab.is_precise(path):
        return None
    row = lab.summary(path)
    return near(row[f"{name}_mean"], precision * row[f"{name}_mean"], row[f"{name}_n"], truth)


@case(APPLIES)
def noisy_regression(rng, lab):
    grid = linear(count(rng, 20, 200), rng.uniform(0.2, 1.2), rng.uniform(0.1, 1))
    alpha, replicas = count(rng, 1, 20), count(rng, 32, 500)
    return linear_claims(rng, lab, grid, alpha, replicas, spread(rng, 0.01, 0.1))


@case(EDGE)
def regression_near_its_critical_rate(rng, lab):
    grid = linear(count(rng, 8, 40), rng.uniform(1, 1.6), rng.uniform(0, 0.5))
    alpha, replicas = count(rng, 1, 40), count(rng, 32, 1000)
    return linear_claims(rng, lab, grid, alpha, replicas, spread(rng, 0.03, 0.5))


@case(OUTSIDE)
def regression_that_rare_runs_carry(rng, lab):
    grid = linear(10, rng.uniform(1.6, 1.8), 0)
    alpha, replicas = count(rng, 20, 60), count(rng, 32, 2000)
    return linear_claims(rng, lab, grid, alpha, replicas, spread(rng, 0.1, 0.5))


def perceptron(size, level):
    return {"task": "perceptron", "learner": "perceptron", "N": size, "until": f"eg < {level}"}


def stop_claims(rng, lab, reach, replicas):
    """The runs end at `reach` times the median."""
    size, level = (20, 30, 60)[rng.integers(3)], (0.1, 0.2)[rng.integers(2)]
    (mean, median, _), grid = lab.stops(size, level), perceptron(size, level)
    row = lab.summary(lab.run(rng, grid, replicas=replicas, alpha=[reach * median]))
    precision = spread(rng, 0.01, 0.1)
    wishes = {"replicas": 16, "precision": precision, "max_replicas": 8192}
    path = lab.run(rng, grid, alpha=[reach * median], **wishes)
    return {
        "`summary`: mean of `alpha_stop`": near(
            row["alpha_stop_mean"], row["alpha_stop_sem"], replicas, mean
        ),
        "`summary`: median of `alpha_stop`": near(
            row["alpha_stop_median"], row["alpha_stop_median_error"], replicas, median
        ),
        "`precision`: mean of `alpha_stop`": precise(lab, path, "alpha_stop", precision, mean),
    }


@case(APPLIES)
def perceptrons_that_all_stop(rng, lab):
    return stop_claims(rng, lab, 50, count(rng, 32, 1000))


@case(EDGE)
def perceptrons_that_mostly_stop(rng, lab):
    return stop_claims(rng, lab, rng.uniform(1.2, 3), count(rng, 16, 200))


@case(OUTSIDE)
def perceptrons_that_often_do_not_stop(rng, lab):
    return stop_claims(rng, lab, rng.uniform(0.7, 1.1), count(rng, 32, 500))


@case(OUTSIDE)
def perceptrons_that_have_not_stopped(rng, lab):
    size, replicas = (20, 30, 60)[rng.integers(3)], count(rng, 32, 1000)
    truth = lab.stops(size, 0.1)[2]
    row = lab.summary(lab.run(rng, perceptron(size, 0.1), replicas=replicas, alpha=[20]))
    return {"`summary`: mean": near(row["eg_mean"], row["eg_sem"], replicas, truth)}


@case(APPLIES)
def growth_between_two_sizes(rng, lab):
    level, replicas = (0.1, 0.2)[rng.integers(2)], count(rng, 32, 500)
    small, large = (lab.stops(size, level)[1] for size in (20, 60))
    row = lab.summary(lab.run(rng, perceptron([20, 60], level), replicas=replicas, alpha=[2000]))
    truths = {"slope": large - small, "exponent": np.log(large / small)}
    return {
        f"`summary`: {name} of `alpha_stop`": near(
            row[f"alpha_stop_{name}"], row[f"alpha_stop_{name}_error"], replicas, truth / np.log(3)
        )
        for name, truth in truths.items()
    }


def regression_in_n(rng, lab, first, eta, replicas):
    grid = linear(first * int(rng.integers(2, 5)) ** np.arange(3), eta, rng.uniform(0.2, 1))
    ds = lab.load(rng, grid, replicas=replicas, alpha=[10])
    return ds, exact_eg(grid | {"N": 10**9}, 10)


@case(APPLIES)
def regression_at_large_sizes(rng, lab):
    first, eta = count(rng, 50, 100), rng.uniform(0.3, 1)
    ds, limit = regression_in_n(rng, lab, first, eta, count(rng, 128, 500))
    return variance_claims(ds, YES, 1) | limit_claims(ds, limit)


@case(EDGE)
def regression_at_small_sizes(rng, lab):
    first, eta = count(rng, 8, 20), rng.uniform(0.8, 1.3)
    ds, limit = regression_in_n(rng, lab, first, eta, count(rng, 64, 8000))
    return variance_claims(ds, YES) | limit_claims(ds, limit)


def committee(sizes):
    return {"task": "committee", "learner": "sgd", "N": sizes}


def plateau_claims(rng, lab, grid, alpha, limit):
    sizes = count(rng, 50, 200) * int(rng.integers(3, 5)) ** np.arange(rng.integers(2, 4))
    ds = lab.load(rng, grid | {"N": sizes}, replicas=count(rng, 32, 128), alpha=[alpha])
    return variance_claims(ds, YES, 1) | limit_claims(ds, limit)


@case(OUTSIDE)
def committees_that_are_leaving_the_plateau(rng, lab):
    return plateau_claims(rng, lab, committee([]), rng.uniform(70, 110), 0.0207)


@case(OUTSIDE)
def oja_rule_that_is_leaving_the_equator(rng, lab):
    grid = {"task": "axis", "learner": "sgd", "potential": "spike", "signal": 1, "eta": 0.1}
    return plateau_claims(rng, lab, grid, rng.uniform(25, 45), 0.5)


#: 1/(2λ), for the plateau's growth rate λ at the default learning rate.
ESCAPE_SLOPE = 9.4


def escape(rng, lab, last, recordings):
    sizes = count(rng, 60, 100) * 4 ** np.arange(3)
    alpha = {"from": 0, "to": last, "points": recordings}
    ds = lab.load(rng, committee(sizes), replicas=count(rng, 32, 64), alpha=alpha)
    (found,) = learnsweep.escape_scaling(ds)
    return {"`escape_scaling`: slope": covers(found.slope, ESCAPE_SLOPE)}, found


@case(APPLIES)
def committees_that_are_recorded_often(rng, lab):
    return escape(rng, lab, 200, count(rng, 30, 100))[0]


@case(OUTSIDE)
def committees_that_are_recorded_seldom(rng, lab):
    claims, found = escape(rng, lab, rng.uniform(200, 400), count(rng, 3, 10))
    return claims | {"`escape_scaling`: verdict": named(found.verdict, "logarithmic")}


def table_claims(rng, lab, signal, learners, truths):
    """Labels that are coin flips, but for a `signal` in the first feature."""
    rows, features = count(rng, 100, 1000), count(rng, 5, 30)
    x, y = rng.standard_normal((rows, features)), rng.choice([-1, 1], rows)
    x[:, 0] += signal * y
    learnsweep.write_data(lab.program.folder / "table.h5", x, y)
    grid = {"task": "data", "file": "table.h5", "test_share": rng.choice([0.1, 0.2, 0.5])}
    ds = lab.load(rng, [grid | each for each in learners], replicas=count(rng, 16, 500), alpha=[30])
    (found,) = learnsweep.rankings(ds)
    best = found.ranks[0]
    worse = [truths[rank.point] > truths[best.point] for rank in found.ranks if rank.is_worse]
    return {"`rankings` on data: verdict": all(worse) if worse else None}, found


@case(APPLIES)
def a_table_that_one_learner_cannot_learn(rng, lab):
    learners = [{"learner": "sgd"}, {"learner": "sgd", "eta": 1e-3}]
    return table_claims(rng, lab, rng.uniform(2, 3), learners, [0, 1])[0]


@case(OUTSIDE)
def a_table_of_coin_flips(rng, lab):
    learners = [{"learner": name} for name in ("bayes", "sgd", "hebb")]
    claims, found = table_claims(rng, lab, 0, learners, [0.5] * 3)
    return claims | {
        "`rankings` on data: mean": covers(found.ranks[0].mean, 0.5),
        "`rankings` on data: excess": covers(found.ranks[-1].excess, 0),
    }
