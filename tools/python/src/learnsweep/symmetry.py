"""Which changes of sign leave a student's function or its teacher's the same.

The program finds them by evaluating the activations and the target, and stores them in the file.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._facts import facts_at, lacking, words_in
from ._types import Array, Floats, Keys
from .keys import matrices_in
from .point import Point
from .roles import value_with
from .units import has_biases, has_hidden_units, teachers_are_classes

#: The parities of the named activations, for files that state no symmetries.
_PARITIES = {"erf": -1, "tanh": -1, "linear": -1, "relu": 0}


@dataclass(frozen=True)
class Symmetry:
    """Of one point. The arrays are by teacher unit."""

    #: The teachers' lengths, and the cosines between them.
    lengths: Floats
    cosines: Floats
    #: Whether B → −B leaves the task the same.
    mirrored: Array
    #: The signs of the covariances of the label with the odd and the even part of g(b).
    odd: Floats
    even: Floats
    #: 1 if the student's units are even, −1 if they are odd, and otherwise 0. A bias turns with
    #: its unit.
    parity: int = 0
    #: Whether the teachers all play the same part.
    alike: bool = True
    #: Why no time of escape can be given; empty if one can.
    obstacle: str = ""

    def coordinates(self, r: Floats) -> Floats:
        """Each student as a sum of the teachers' directions. For orthonormal ones, this is R."""
        found: Floats = (r / self.lengths) @ np.linalg.pinv(self.cosines, hermitian=True)
        return found

    def progress(self, r: Floats, v: Floats) -> Floats:
        """The coordinates, with the sign that is positive where a unit imitates that teacher.

        Of +B and −B, that is the end at which the unit explains more of the label. If they differ
        only in the sign of what they explain, v decides. If they do not differ, both count.
        """
        along = self.coordinates(r)
        end = self.odd * np.where(self.even != 0, self.even, np.sign(v)[..., None])
        return np.where(self.odd == 0, np.abs(along), end * along)


def symmetry_of(point: Point) -> Symmetry:
    count = int(value_with(point.keys, "teachers", 1))
    facts = facts_at(point.ds, point.position).get("symmetry") or _by_name(point.keys)
    overlap = value_with(point.keys, "teacher_overlap", 0)
    cosines = np.where(np.eye(count), 1.0, matrices_in(overlap).get("", overlap))
    plain = {"lengths": 1.0, "mirrored": False, "odd": 1.0, "even": 1.0}
    by_teacher = {name: np.full(count, facts.get(name, value)) for name, value in plain.items()}
    found = Symmetry(cosines=cosines, **facts | by_teacher)
    if teachers_are_classes(point.keys):
        found = _for_classes(found, point.keys)
    return _with_biases(found, point.keys) if has_biases(point.keys) else found


def _for_classes(found: Symmetry, keys: Keys) -> Symmetry:
    """The label is no sum of units, so of the file's facts only the student's parity holds."""
    ones = np.ones_like(found.lengths)
    obstacle = "its teachers stand for classes, so its units need not follow one each"
    if not has_hidden_units(keys):
        obstacle = "it has no hidden units that could specialise"
    return Symmetry(ones, found.cosines, ones < 0, 0 * ones, ones, found.parity, True, obstacle)


def _with_biases(found: Symmetry, keys: Keys) -> Symmetry:
    """The file's facts are those of units without a bias."""
    if keys.get("eta_bias") or "z" in words_in(str(keys.get("student_bias", ""))):
        return found
    # No run can reach the opposite bias, and with its own an even unit is even no more.
    unknown = "a fixed bias leaves open at which sign its units imitate a teacher"
    return replace(found, parity=0, obstacle=found.obstacle or unknown * (found.parity > 0))


def _by_name(keys: Keys) -> dict[str, Any]:
    """Known only where the teacher is a plain sum of units like the student's."""
    unit = str(value_with(keys, "student_activation", ""))
    plain = {"target": "", "teacher_activation": unit}
    plain |= {"teacher_weights": "1", "teacher_lengths": "1"}
    if all(value_with(keys, role, value) == value for role, value in plain.items()):
        if unit in _PARITIES:
            alike = "unit" not in words_in(str(keys.get("teacher_bias", "")))
            return {"parity": _PARITIES[unit], "even": 1 + _PARITIES[unit], "alike": alike}
        if not unit:
            return {}
    return {"obstacle": lacking("a network's symmetries, so it has no signs or time of escape")}


def teacher_drifts(keys: Keys) -> bool:
    return bool(value_with(keys, "drift", 0))


def target_changes(keys: Keys) -> bool:
    return "alpha" in words_in(str(value_with(keys, "target", "")))
