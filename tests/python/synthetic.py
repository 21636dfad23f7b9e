"""Datasets with known answers, for checking the estimators."""

import numpy as np
import xarray as xr
from scipy import special


def dataset(table, alpha, status=None, **arrays):
    """`table` has each point's keys. Arrays named theory_* are by point and time."""
    names = dict.fromkeys(name for keys in table for name in keys)
    coords = {"alpha": np.asarray(alpha, float), "point": np.arange(len(table))}
    for name in names:
        text = any(isinstance(keys.get(name), str) for keys in table)
        coords[name] = ("point", [keys.get(name, "" if text else np.nan) for keys in table])
    extra = {"Q": ("unit", "unit_2"), "R": ("unit", "teacher_unit")}
    data = {}
    for name, values in arrays.items():
        base = ("point", "alpha") if name.startswith("theory_") else ("point", "replica", "alpha")
        data[name] = (base + extra.get(name.removeprefix("theory_"), ()), np.asarray(values, float))
    shape = next(v.shape[:3] for dims, v in data.values() if "replica" in dims)
    data.setdefault("q", (("point", "replica", "alpha"), np.ones(shape)))
    status = np.ones(shape[:2]) if status is None else status
    data["status"] = (("point", "replica"), np.asarray(status, np.int8))
    data["step"] = (
        ("point", "alpha"),
        np.round(np.outer([k["N"] for k in table], alpha)).astype(int),
    )
    return xr.Dataset(data, coords)


def sizes_with_variance(variance, sizes, replicas, rng, mean=lambda size: 1.0):
    eg = [mean(n) + np.sqrt(variance(n)) * rng.standard_normal((replicas, 1)) for n in sizes]
    return dataset([{"N": n} for n in sizes], [1], eg=eg)


def stopping(times, limit=100, sizes=(100, 1000, 10_000, 100_000), status=None):
    """Runs that would stop at these times, and are followed up to `limit`."""
    alpha = np.linspace(0, limit, 11)
    values = np.where(alpha <= times[..., None], 1 + times[..., None], np.nan)
    table = [
        {"learner": "sgd", "N": int(n), "until": "eg < 0.1", "until_every": 0.01}
        for n in sizes[: len(times)]
    ]
    ds = dataset(table, alpha, status, eg=values, q=values)
    return ds.assign(alpha_stop=(("point", "replica"), np.where(times <= limit, times, np.nan)))


def committees(sizes, escapes, alpha, duration=5):
    """Overlaps whose specialisation rises through ½ at the given times, as a logistic curve."""
    level = special.expit((alpha - escapes[..., None]) / duration)[..., None, None]
    r = (1 - level) / 2 + level * np.eye(2)
    r[:, ::2] = r[:, ::2, :, ::-1]
    table = [{"N": n, "K": 2, "M": 2} for n in sizes]
    return dataset(table, alpha, Q=np.broadcast_to(np.eye(2), r.shape), R=r)
