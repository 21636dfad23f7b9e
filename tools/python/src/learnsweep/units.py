"""What a point's student is made of: its units, classes and weights."""

import numpy as np

from ._types import Keys, is_finished
from .point import Point
from .roles import value_with


def class_count(keys: Keys) -> int:
    """Of a student that has an output for each class, and otherwise 0."""
    if keys.get("labels") == "classes":
        return int(keys.get("classes", 0))
    return int(value_with(keys, "teachers", 0)) if teachers_are_classes(keys) else 0


def teachers_are_classes(keys: Keys) -> bool:
    return keys.get("task") == "argmax" or keys.get("centres") == "orthogonal"


def has_hidden_units(keys: Keys) -> bool:
    """A student without them has one vector, or one for each class."""
    return bool(value_with(keys, "students", 0))


def unit_counts(point: Point) -> tuple[int, int]:
    """Of the student and of the teacher; 0 where no key gives the number."""
    students = value_with(point.keys, "students", class_count(point.keys))
    return int(students), int(value_with(point.keys, "teachers", 0))


def has_biases(keys: Keys) -> bool:
    return bool(keys.get("eta_bias")) or keys.get("student_bias", "0") != "0"


def weight_count(point: Point) -> int:
    """With the output weights and biases, unless those stay 1 and 0."""
    keys = point.keys
    has_outputs = bool(keys.get("eta_output")) or keys.get("output_weights", "1") != "1"
    outputs = (class_count(keys) or has_outputs) if has_hidden_units(keys) else 0
    return max(1, unit_counts(point)[0]) * (point.size + outputs + has_biases(keys))


def holds(point: Point, name: str) -> bool:
    """Whether it stored this vector or matrix, which its file may have only for other points."""
    finished = np.flatnonzero(is_finished(point.status))
    if name not in point.ds.variables or not finished.size:
        return False
    variable = point.ds.variables[name]
    # One element will do, where all those of a wide network may not fit in memory.
    runs = np.union1d(finished[:4], finished[-4:])
    corner = (point.position, runs, slice(None), *[0] * (variable.ndim - 3))
    return bool(variable[corner].notnull().any())
