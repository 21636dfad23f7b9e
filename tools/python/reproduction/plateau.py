"""Saad and Solla's flow for an erf committee and its plateau, apart from the program's own."""

import itertools
import math

import numpy as np
from scipy import integrate, optimize

from .extrapolation import Floats

UNITS = 2


def _drift(c: Floats) -> float:
    """E[g′(u₀) u₁ g(u₂)] for normal fields of covariance c."""
    determinant = (1 + c[0, 0]) * (1 + c[2, 2]) - c[0, 2] ** 2
    overlap = c[1, 2] - c[0, 1] * c[0, 2] / (1 + c[0, 0])
    return float(2 / math.pi * overlap / math.sqrt(determinant))


def _diffusion(c: Floats) -> float:
    """E[g′(u₀) g′(u₁) g(u₂) g(u₃)]. The slopes are Gaussian, and so only narrow the others' law."""
    widened = np.eye(2) + c[:2, :2]
    rest = np.eye(2) + c[2:, 2:] - c[2:, :2] @ np.linalg.solve(widened, c[:2, 2:])
    angle = math.asin(rest[0, 1] / math.sqrt(rest[0, 0] * rest[1, 1]))
    return 4 / math.pi**2 * angle / math.sqrt(np.linalg.det(widened))


def overlap_rates(q: Floats, r: Floats, teachers: Floats, eta: float) -> tuple[Floats, Floats]:
    """The rates of Q and R without noise. `teachers` holds the overlaps of the teacher's units."""
    units, targets = r.shape
    covariance = np.block([[q, r], [r.T, teachers]])
    # The error is the teacher's units minus the student's.
    signs = list(enumerate([-1] * units + [1] * targets))

    def among(*fields: int) -> Floats:
        return covariance[np.ix_(fields, fields)]

    def drift(unit: int, field: int) -> float:
        return eta * sum(sign * _drift(among(unit, field, n)) for n, sign in signs)

    def diffusion(i: int, k: int) -> float:
        pairs = itertools.product(signs, signs)
        return eta**2 * sum(a * b * _diffusion(among(i, k, n, m)) for (n, a), (m, b) in pairs)

    dq = np.empty((units, units))
    for i, k in itertools.combinations_with_replacement(range(units), 2):
        dq[i, k] = dq[k, i] = drift(i, k) + drift(k, i) + diffusion(i, k)
    return dq, np.array([[drift(i, units + n) for n in range(targets)] for i in range(units)])


def flow(state: Floats, eta: float) -> Floats:
    """The rates of (Q₁₁, Q₁₂, Q₂₂, R₁₁, R₁₂, R₂₁, R₂₂) for K = M = 2 and orthonormal teachers."""
    q, r = state[[0, 1, 1, 2]].reshape(UNITS, UNITS), state[3:].reshape(UNITS, UNITS)
    dq, dr = overlap_rates(q, r, np.eye(UNITS), eta)
    return np.concatenate([dq[np.triu_indices(UNITS)], dr.ravel()])


def error(q: Floats, r: Floats, teachers: Floats) -> float:
    """Half the mean squared difference between the outputs of student and teacher."""
    covariance = np.block([[q, r], [r.T, teachers]])
    signs, widths = np.repeat([-1, 1], r.shape), np.sqrt(1 + np.diag(covariance))
    return float(signs @ np.arcsin(covariance / np.outer(widths, widths)) @ signs / math.pi)


def learning_curve(
    q: Floats, r: Floats, teachers: Floats, eta: float, times: list[float]
) -> list[float]:
    """The error at these times, along the flow from Q and R."""

    def unpacked(state: Floats) -> tuple[Floats, Floats]:
        both = state.reshape(len(q), -1)
        return both[:, : len(q)], both[:, len(q) :]

    def rates(_: float, state: Floats) -> Floats:
        return np.hstack(overlap_rates(*unpacked(state), teachers, eta)).ravel()

    start = np.hstack([q, r]).ravel()
    path = integrate.solve_ivp(rates, (0, times[-1]), start, t_eval=times, rtol=1e-8, atol=1e-10)
    return [error(*unpacked(state), teachers) for state in path.y.T]


def eigenvalues(eta: float) -> Floats:
    """Those of the flow's Jacobian on the plateau, in falling order."""

    def symmetric(overlaps: Floats) -> Floats:
        return overlaps[[0, 1, 0, 2, 2, 2, 2]]

    def rates(overlaps: Floats) -> Floats:
        return flow(symmetric(overlaps), eta)[[0, 1, 3]]

    # Equal units are a fixed point too. The flow from orthogonal ones picks the right one.
    path = integrate.solve_ivp(lambda _, x: rates(x), (0, 100), [0.2, 0, 0], method="LSODA")
    return _real_parts(symmetric(optimize.fsolve(rates, path.y[:, -1], xtol=1e-10)), eta)


def growth_when_perfect(eta: float) -> float:
    """The largest of those where each student unit equals a teacher unit."""
    return float(_real_parts(np.array([1.0, 0, 1, 1, 0, 0, 1]), eta)[0])


def _real_parts(fixed: Floats, eta: float) -> Floats:
    step = 1e-5
    jacobian = [
        (flow(fixed + shift, eta) - flow(fixed - shift, eta)) / (2 * step)
        for shift in step * np.eye(fixed.size)
    ]
    return np.sort(np.linalg.eigvals(np.array(jacobian)).real)[::-1]
