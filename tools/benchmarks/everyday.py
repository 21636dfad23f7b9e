"""Networks, tables, pools and optimisers, against what a user would write in Python."""

import math
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers import Work, compare, loop_nanoseconds
from threadpoolctl import threadpool_limits

import learnsweep

Array = NDArray[np.float64]
ROWS, FEATURES, UNITS, BATCH = 20_000, 784, 32, 128
PRIOR_VARIANCE = 10
NETWORK = "learner: network, activation: relu, output_weights: 1/K, eta: 0.1, eta_output: 0.003"
rng = np.random.default_rng(1)


def _timed(work: Callable[[], float], examples: int) -> Callable[[], float]:
    """The first run, in which the peer compiles, does not count."""
    work()

    def nanoseconds() -> float:
        start = time.process_time()
        if not math.isfinite(work()):
            raise RuntimeError("the peer has diverged")
        return 1e9 * (time.process_time() - start) / examples

    return nanoseconds


def _table(rows: int, size: int, exponent: float = 0) -> tuple[Array, Array]:
    """Two noisy classes. The variance of feature j is proportional to j to the minus `exponent`."""
    variances = np.arange(1.0, size + 1) ** -exponent
    x = rng.standard_normal((rows, size)) * np.sqrt(variances / variances.mean())
    fields = x @ rng.standard_normal(size) / math.sqrt(size)
    return x, np.sign(fields + 0.4 * rng.standard_normal(rows))


def _start(units: int, size: int) -> Array:
    return rng.standard_normal((units, size)) / math.sqrt(size)


def _numpy_batches(x: Array, y: Array, batches: NDArray[np.int64]) -> float:
    w, v = _start(UNITS, FEATURES), np.full(UNITS, 1 / UNITS)
    for rows in batches:
        inputs = x[rows]
        outputs = np.maximum(inputs @ w.T, 0)
        errors = 0.1 / FEATURES * (y[rows] - outputs @ v)
        w += (np.outer(errors, v) * (outputs > 0)).T @ inputs
        v += errors @ outputs
    return float(v.sum())


def _jax_batches(x: Array, y: Array, batches: NDArray[np.int64]) -> Callable[[], float]:
    os.environ["JAX_ENABLE_X64"] = "1"
    import jax

    def loss(weights: Any, inputs: Any, labels: Any) -> Any:
        return ((labels - jax.nn.relu(inputs @ weights[0].T) @ weights[1]) ** 2).sum() / 2

    @jax.jit
    def train(weights: Any, inputs: Any, labels: Any, order: Any) -> Any:
        def step(old: Any, rows: Any) -> tuple[Any, None]:
            slopes = jax.grad(loss)(old, inputs[rows], labels[rows])
            return jax.tree.map(lambda w, slope: w - 0.1 / FEATURES * slope, old, slopes), None

        return jax.lax.scan(step, weights, order)[0][1].sum()

    weights = _start(UNITS, FEATURES), np.full(UNITS, 1 / UNITS)
    arguments = jax.device_put((weights, x, y, batches))
    return lambda: float(train(*arguments))


def _networks_on_data(build: Path) -> None:
    from numba_loops import network_on_table

    x, y = _table(ROWS, FEATURES)
    learnsweep.write_data("flat.h5", x, y)
    rows = rng.integers(ROWS, size=400 * BATCH)
    batches = rows.reshape(-1, BATCH)
    peers: list[tuple[str, int, Callable[[], float]]] = [
        ("NumPy", BATCH, partial(_numpy_batches, x, y, batches)),
        ("JAX", BATCH, _jax_batches(x, y, batches)),
        ("Numba", 1, lambda: network_on_table(_start(UNITS, FEATURES), x, y, rows)),
    ]
    for name, batch, peer in peers:
        keys = f"task: data, file: flat.h5, {NETWORK}, K: {UNITS}, batch: {batch}"
        ours = partial(Work(keys, FEATURES, 1, 50 * ROWS).nanoseconds, build)
        compare(f"{name} over data, batch {batch}", _timed(peer, len(rows)), ours)


def _networks_on_teachers(build: Path) -> None:
    from numba_loops import network_on_teachers

    for engine, size, units, teachers, replicas in (
        ("full", 20, 8, 2, 32),
        ("full", 1000, 32, 4, 1),
        ("auto", 100, 32, 4, 1),
        ("auto", 10, 1000, 1, 1),
    ):
        steps = 2 * 10**8 // (size * (units + 20))
        keys = f"task: committee, {NETWORK}, K: {units}, M: {teachers}, engine: {engine}"
        work = Work(keys, size, replicas, steps * (1 if replicas > 1 else 25))
        arguments = rng, _start(units, size), _start(teachers, size), steps
        compare(
            f"Numba over {engine}, K = {units}, N = {size} x {replicas}",
            _timed(partial(network_on_teachers, *arguments), steps),
            partial(work.nanoseconds, build, "--no-theory"),
        )


def _pool_and_adam(build: Path) -> None:
    from numba_loops import adam_loop, linear_on_table

    linear = "task: linear, learner: sgd"
    rows = rng.integers(1000, size=10**6)
    compare(
        "Numba over pool: 2, N = 500",
        _timed(partial(linear_on_table, *_table(1000, 500), rows), len(rows)),
        partial(Work(f"{linear}, eta: 0.5, noise: 0.4, pool: 2", 500, 1, 1e7).nanoseconds, build),
    )
    compare(
        "Numba over adam, N = 1000",
        partial(loop_nanoseconds, adam_loop, 1000, 30_000),
        partial(Work(f"{linear}, eta: 0.1, optimiser: adam", 1000, 1, 4e5).nanoseconds, build),
    )


def _logistic_regression(build: Path) -> None:
    from sklearn.linear_model import LogisticRegression

    def fit(solver: str, x: Array, y: Array) -> float:
        options = {"solver": solver, "tol": 1e-9, "max_iter": 5000, "fit_intercept": False}
        return float(
            LogisticRegression(C=PRIOR_VARIANCE / FEATURES, **options).fit(x, y).coef_[0, 0]
        )

    keys = "task: data, file: table.h5, test_share: 0, learner: batch-map, model: logistic"
    work = Work(f"{keys}, model_noise: 1, prior_variance: {PRIOR_VARIANCE}", FEATURES, 1, ROWS)
    for name, exponent in (("flat", 0), ("steep", 1.5)):
        x, y = _table(ROWS, FEATURES, exponent)
        learnsweep.write_data("table.h5", x, y)
        solvers = [_timed(partial(fit, each, x, y), ROWS) for each in ("lbfgs", "newton-cholesky")]
        faster = min(solvers, key=lambda nanoseconds: nanoseconds())
        compare(f"scikit-learn over batch-map, {name}", faster, partial(work.nanoseconds, build))


def everyday_work(build: Path) -> None:
    # JAX has no other way to stay on one core.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    with threadpool_limits(1):
        for part in (
            _networks_on_data,
            _networks_on_teachers,
            _pool_and_adam,
            _logistic_regression,
        ):
            part(build)
    os.sched_setaffinity(0, cores)
