"""The loops that an informed user would write in Numba, one replica at a time."""

import math

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

GAUSSIAN, BINARY, STUDENT_T = range(3)
STUDENT_DOF = 5.0
NOISE = 0.5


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
def unit_vector(rng: Generator, size: int) -> NDArray[np.float64]:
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
