"""Beyond isotropic inputs: a power-law spectrum, features, clusters, and a real table."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import integrate, special

import learnsweep

from .claims import Claim, Measured, between, equals, exact, mean
from .extrapolation import Floats
from .later import ratio, settled_error, values
from .runs import RunError, Runs, one

#: The sweeps that need a data file. Those in jobs/sweeps run as they are.
SWEEPS = Path(__file__).with_name("sweeps")


def shells_of(size: int, count: int) -> tuple[Floats, Floats]:
    """Each shell's number of components, and the j at which its variances are taken."""
    ends = [0]
    for shell in range(1, count + 1):
        ends.append(max(ends[-1] + 1, round(size ** (shell / count))))
    edges = np.array(ends, dtype=float)
    return np.diff(edges), np.sqrt((edges[:-1] + 1) * edges[1:])


def mean_shares(counts: Floats, powers: Floats) -> Floats:
    """The means of a_s χ²(n_s) over their sum, from 1/S = ∫ exp(−uS) du."""
    powers = powers / (counts @ powers)

    def integrand(log_u: float) -> Floats:
        scaled = 2 * math.exp(log_u) * powers
        terms: Floats = counts * scaled / (2 + 2 * scaled) * np.exp(-counts @ np.log1p(scaled) / 2)
        return terms

    shares: Floats = integrate.quad_vec(integrand, -40, 60, points=[0])[0]
    return shares


def exact_curve(counts: Floats, gains: Floats, shares: Floats, steps: list[int]) -> Floats:
    """The mean eg of noise-free linear sgd from 0. A shell's gain is its variance times η/N.

    With γ = η/N, an example takes a weight's mean squared error e_j to
    (1 − 2γλ_j + 2γ²λ_j²) e_j + γ²λ_j Σ λ_k e_k at any N, and eg is ½ Σ λ_j e_j.
    """
    step = np.diag(1 - 2 * gains + 2 * gains**2) + (counts * gains**2)[:, None]
    return np.array([(np.linalg.matrix_power(step, t) @ shares).sum() / 2 for t in steps])


def power_law_curve(point: xr.Dataset) -> tuple[list[int], Floats]:
    """The examples at each recording, and the exact mean eg there."""
    size = int(point["N"])
    counts, j = shells_of(size, int(point["shells"]))
    variances = j ** -float(point["a"])
    gains = float(point["eta"]) * variances / (counts @ variances)
    shares = mean_shares(counts, variances * j ** -float(point["beta"]))
    steps = [round(alpha * size) for alpha in point["alpha"].values]
    return steps, exact_curve(counts, gains, shares, steps)


def power_law(runs: Runs) -> Iterator[Claim]:
    sweep = "later-power-law"
    point = one(runs.results(sweep))
    steps, curve = power_law_curve(point)
    errors = dict(zip(steps, point["eg"].values.T, strict=True))
    for t in (10, 1000, 100_000):
        predicted = curve[steps.index(t)]
        yield equals(f"eg after {t} examples", f"`{sweep}`", predicted, mean(errors[t]))
    a, beta = float(point["a"]), float(point["beta"])
    # The components up to j ∝ t^(1/a) are learnt by time t, and eg is the sum over the others.
    fall = ratio(errors[10_000], errors[100_000])
    power = Measured(math.log10(fall.value), fall.error / (fall.value * math.log(10)))
    statement = "Power of 1/t in eg is (a + β − 1)/a, t = 10000 to 100000"
    yield equals(statement, f"`{sweep}`", (a + beta - 1) / a, power)


def least_squares_error(features: Floats, a: float, beta: float) -> float:
    """Half the mean square of the teacher's field that no weights on these features explain."""
    j = np.arange(1, features.shape[1] + 1)
    spreads = j ** (-a / 2)
    teacher = spreads * j**-beta
    rows = features * spreads
    residual = teacher - np.linalg.solve(rows @ rows.T, rows @ teacher) @ rows
    return float(residual @ residual / (teacher @ teacher) / 2)


def random_features(runs: Runs) -> Iterator[Claim]:
    sweep = "later-random-features"
    ds = runs.results(sweep)
    random = np.random.default_rng(1)
    shares = []
    for size in map(int, values(ds, "N")):
        point = one(ds, N=size)
        powers = float(point["a"]), float(point["beta"])
        final = point["eg"].values[:, -1]
        own = point["feature_matrix"].values[:, :size]
        shares.extend(final / [least_squares_error(features, *powers) for features in own])
        # Ten times as many matrices leave the prediction's own error well below that of the runs.
        others = (random.standard_normal(own.shape[1:]) for _ in range(10 * len(own)))
        floor = float(np.mean([least_squares_error(features, *powers) for features in others]))
        statement = f"The floor of eg is the mean least-squares residual, N = {size}"
        yield equals(statement, f"`{sweep}`", floor, mean(final))
    statement = "Each run's final eg over the residual of its own features"
    yield between(statement, f"`{sweep}`", 1, 1.01, mean(shares))


def best_xor_error(signal: float) -> float:
    wrong_side = float(special.ndtr(-signal / math.sqrt(2)))
    return 2 * wrong_side * (1 - wrong_side)


def xor(runs: Runs) -> Iterator[Claim]:
    sweep = "later-xor"
    point = one(runs.results(sweep))
    # A constant rate always leaves some excess. The standard error covers only the runs, although
    # eg is itself a numerical integral here, which is accurate to about 1%.
    errors = settled_error(point) / best_xor_error(float(point["signal"]))
    yield between("Final eg over the best possible", f"`{sweep}`", 1, 1.1, mean(errors))


def tumours() -> tuple[Floats, Floats]:
    """The standardised features with a constant, and +1 for the malignant cases."""
    try:
        from sklearn.datasets import load_breast_cancer
    except ImportError as error:
        raise RunError("the rows on real data need scikit-learn") from error
    x, is_benign = load_breast_cancer(return_X_y=True)
    standard = (x - x.mean(axis=0)) / x.std(axis=0)
    return np.column_stack([standard, np.ones(len(x))]), 1.0 - 2 * is_benign


def logistic_regression(x: Floats, y: Floats, prior_variance: float) -> Floats:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=prior_variance / x.shape[1], fit_intercept=False, solver="newton-cholesky", tol=1e-12
    )
    weights: Floats = model.fit(x, y).coef_[0]
    return weights


def tumour_results(runs: Runs, name: str) -> xr.Dataset:
    """The sweep is copied to the data file's folder, with a comment that changes with the data."""
    x, y = tumours()
    learnsweep.write_data(runs.folder / "tumours.h5", x, y)
    digest = hashlib.sha256(x.tobytes() + y.tobytes()).hexdigest()
    sweep = (SWEEPS / f"{name}.yaml").read_bytes() + f"# Data: {digest}\n".encode()
    (runs.folder / f"{name}.yaml").write_bytes(sweep)
    return replace(runs, sweeps=runs.folder).results(name)


def real_data(runs: Runs) -> Iterator[Claim]:
    sweep = "later-tumours-map"
    ds = tumour_results(runs, sweep)
    differences = [
        one(ds, prior_variance=variance)["w"].values - logistic_regression(*tumours(), variance)
        for variance in values(ds, "prior_variance")
    ]
    statement = "`batch-map` minus scikit-learn's logistic regression, in w"
    yield exact(statement, f"`{sweep}`", differences, 1e-5)

    sweep = "later-tumours"
    ds = tumour_results(runs, sweep).isel(alpha=-1)
    on_line, off_line = (one(ds, learner=name)["eg"].values for name in ("bayes", "batch-bayes"))
    statement = "One pass: eg of `bayes` over that of `batch-bayes`"
    yield between(statement, f"`{sweep}`", 0.9, 1.1, ratio(on_line, off_line))
    rates = learnsweep.select(ds, learner="sgd")
    best = rates.isel(point=int(np.argmin(rates["eg"].values.mean(axis=1))))
    rate = f"η = {float(best['eta']):.3g}, `eta_decay: {float(best['eta_decay']):g}`"
    statement = f"The same for the best `sgd`: {rate}"
    yield between(statement, f"`{sweep}`", 1, math.inf, ratio(best["eg"].values, off_line))


SECTIONS = {
    "Later: a power-law spectrum, N = 10⁹": power_law,
    "Later: power-law random features, D = 500": random_features,
    "Later: `xor` clusters and a `relu` network, K = 8": xor,
    "Later: real data on breast tumours": real_data,
}
