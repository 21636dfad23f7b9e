"""The loops that an informed user would write in Numba, one replica at a time."""

import math

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

GAUSSIAN, BINARY, STUDENT_T = range(3)
STUDENT_DOF = 5.0
NOISE = 0.5

Array = NDArray[np.float64]


@njit(fastmath=True)
def reduced_perceptron(rng: Generator, size: int, steps: int) -> float:
    """Returns the cosine between student and teacher, as the others do."""
    along, across = 0.0, 1.0
    for _ in range(steps):
        b = rng.standard_normal()
        z = rng.standard_normal()
        if b * (along * b + across * z) < 0:
            gain = math.copysign(1 / size, b)
            along += gain * b
            across = math.sqrt((across + gain * z) ** 2 + gain**2 * rng.chisquare(size - 2))
    return along / math.hypot(along, across)


@njit(fastmath=True)
def unit_vector(rng: Generator, size: int) -> Array:
    vector = rng.standard_normal(size)
    return vector / math.sqrt((vector * vector).sum())


@njit(fastmath=True)
def full_perceptron(rng: Generator, size: int, steps: int, law: int) -> float:
    teacher, student, x = unit_vector(rng, size), unit_vector(rng, size), np.empty(size)
    student_t_scale = math.sqrt((STUDENT_DOF - 2) / STUDENT_DOF)
    for _ in range(steps):
        if law == GAUSSIAN:
            for i in range(size):
                x[i] = rng.standard_normal()
        elif law == BINARY:
            for first in range(0, size, 50):
                bits = int(rng.random() * 2.0**52)
                for i in range(min(50, size - first)):
                    x[first + i] = 2 * (bits >> i & 1) - 1
        else:
            for i in range(size):
                x[i] = student_t_scale * rng.standard_t(STUDENT_DOF)
        b = h = 0.0
        for i in range(size):
            b += teacher[i] * x[i]
            h += student[i] * x[i]
        if b * h < 0:
            gain = math.copysign(1 / size, b)
            for i in range(size):
                student[i] += gain * x[i]
    return float((teacher * student).sum() / math.sqrt((student * student).sum()))


@njit(fastmath=True)
def bayes(rng: Generator, size: int, steps: int) -> float:
    teacher, mean, covariance = unit_vector(rng, size), np.zeros(size), np.eye(size) / size
    x, direction = np.empty(size), np.empty(size)
    for _ in range(steps):
        b = h = variance = 0.0
        for i in range(size):
            x[i] = rng.standard_normal()
            b += teacher[i] * x[i]
            h += mean[i] * x[i]
        for i in range(size):
            row = 0.0
            for j in range(size):
                row += covariance[i, j] * x[j]
            direction[i] = row
            variance += row * x[i]
        label = math.copysign(1.0, b + NOISE * rng.standard_normal())
        spread = math.sqrt(variance + NOISE**2)
        t = label * h / spread
        mills = math.sqrt(2 / math.pi) * math.exp(-t * t / 2) / math.erfc(-t / math.sqrt(2))
        g1, g2 = label * mills / spread, -mills * (mills + t) / spread**2
        for i in range(size):
            mean[i] += g1 * direction[i]
            factor = g2 * direction[i]
            for j in range(size):
                covariance[i, j] += factor * direction[j]
    return float((teacher * mean).sum() / math.sqrt((mean * mean).sum()))


@njit(fastmath=True)
def wide_loop(rng: Generator, size: int, steps: int, units: int, is_relu: int) -> float:
    """The units are the fast index, so that the compiler puts them in vector lanes."""
    w = rng.standard_normal((size, units)) / math.sqrt(size)
    h, force = np.empty(units), np.empty(units)
    for _ in range(steps):
        x = rng.standard_normal(size)
        h[:] = 0
        for j in range(size):
            for k in range(units):
                h[k] += w[j, k] * x[j]
        f = 0.0
        if is_relu:
            for k in range(units):
                f += max(h[k], 0.0)
                force[k] = h[k] > 0
        else:
            for k in range(units):
                f += math.erf(h[k] / math.sqrt(2))
                force[k] = math.sqrt(2 / math.pi) * math.exp(-h[k] * h[k] / 2)
        y = max(x[0], 0.0) if is_relu else math.erf(x[0] / math.sqrt(2))
        for j in range(size):
            gain = (y - f / units) * x[j] / (10 * size)
            for k in range(units):
                w[j, k] += gain * force[k]
    return float(w[0].sum() / np.linalg.norm(w.sum(axis=1)))


@njit(fastmath=True)
def softmax_loop(rng: Generator, size: int, steps: int, classes: int) -> float:
    """Its teachers are the first axes, which saves their fields."""
    w = rng.standard_normal((classes, size)) / math.sqrt(size)
    for _ in range(steps):
        x = rng.standard_normal(size)
        h = w @ x
        delta = -np.exp(h - h.max())
        delta /= -delta.sum()
        delta[np.argmax(x[:classes])] += 1
        for c in range(classes):
            gain = delta[c] / size
            for j in range(size):
                w[c, j] += gain * x[j]
    return float(w[0, 0] / np.linalg.norm(w[0]))


@njit(fastmath=True)
def relu_descent(w: Array, v: Array, fields: Array, x: Array, label: float, rate: float) -> None:
    """One step of a two-layer network. It skips the units that are off."""
    error = label
    # Iterating over the rows themselves would keep Numba from vectorising.
    for k in range(v.size):
        field = 0.0
        for j in range(x.size):
            field += w[k, j] * x[j]
        fields[k] = field
        error -= v[k] * max(field, 0.0)
    for k in range(v.size):
        if fields[k] <= 0:
            continue
        gain = rate * error * v[k]
        for j in range(x.size):
            w[k, j] += gain * x[j]
        v[k] += rate * error * fields[k]


@njit(fastmath=True)
def network_on_table(w: Array, x: Array, y: Array, rows: NDArray[np.int64]) -> float:
    v, fields = np.full(len(w), 1 / len(w)), np.empty(len(w))
    for row in rows:
        relu_descent(w, v, fields, x[row], y[row], 0.1 / x.shape[1])
    return float(v.sum())


@njit(fastmath=True)
def network_on_teachers(rng: Generator, w: Array, teachers: Array, steps: int) -> float:
    size = w.shape[1]
    v, fields, x = np.full(len(w), 1 / len(w)), np.empty(len(w)), np.empty(size)
    for _ in range(steps):
        for j in range(size):
            x[j] = rng.standard_normal()
        label = 0.0
        for m in range(len(teachers)):
            field = 0.0
            for j in range(size):
                field += teachers[m, j] * x[j]
            label += max(field, 0.0)
        relu_descent(w, v, fields, x, label, 0.1 / size / (1 + len(w) / 32))
    return float(v.sum())


@njit(fastmath=True)
def linear_on_table(x: Array, y: Array, rows: NDArray[np.int64]) -> float:
    size = x.shape[1]
    w = np.zeros(size)
    for row in rows:
        field = 0.0
        for j in range(size):
            field += w[j] * x[row, j]
        gain = (y[row] - field) / (2 * size)
        for j in range(size):
            w[j] += gain * x[row, j]
    return float(w.sum())


@njit(fastmath=True)
def adam_loop(rng: Generator, size: int, steps: int) -> float:
    teacher, x = unit_vector(rng, size), np.empty(size)
    w, mean, square = np.zeros(size), np.zeros(size), np.zeros(size)
    for t in range(1, steps + 1):
        for j in range(size):
            x[j] = rng.standard_normal()
        error = 0.0
        for j in range(size):
            error += (teacher[j] - w[j]) * x[j]
        rate, correction = 0.1 / size / (1 - 0.9**t), 1 / (1 - 0.999**t)
        for j in range(size):
            mean[j] = 0.9 * mean[j] + 0.1 * error * x[j]
            square[j] = 0.999 * square[j] + 0.001 * (error * x[j]) ** 2
            w[j] += rate * mean[j] / (math.sqrt(correction * square[j]) + 1e-8)
    return float((teacher * w).sum() / math.sqrt((w * w).sum()))
