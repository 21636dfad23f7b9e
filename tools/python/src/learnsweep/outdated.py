"""Results that an earlier release got wrong.

Its files cannot say so themselves, so the faults are told by the keys, as in the program's
`revisions.cpp`.
"""

import xarray as xr

from ._facts import measures, value_at
from ._types import Keys

#: The revision of results from after the correction is at least this.
CORRECTED = 100
_LIKELIHOOD_TASKS = ("perceptron", "logistic", "linear")


def revision_at(ds: xr.Dataset, position: int) -> int:
    return int(value_at(ds, "learnsweep_revision", position, value_at(ds, "revision", position, 1)))


def _took_inputs_for_normal(ds: xr.Dataset, keys: Keys) -> bool:
    law, task = keys["inputs"], keys["task"]
    if law == "gaussian":
        return False
    has_means = any("mean(" in text for text in (*measures(ds).values(), str(keys.get("until"))))
    if law not in ("sphere", "binary", "student-t") or has_means:
        return True
    units = {keys.get("activation"), keys.get("teacher_activation", "linear")}
    is_linear = task == "linear" or (task == "committee" and units == {"linear"})
    return not is_linear and not (law == "sphere" and "flip" in keys)


def fault_of(ds: xr.Dataset, keys: Keys, revision: int) -> str:
    """What is wrong with a point's results of that revision; empty if nothing is."""
    if revision >= CORRECTED:
        return ""
    task = keys.get("task")
    if "noise" in keys and "inputs" in keys:
        if _took_inputs_for_normal(ds, keys):
            return "eg or mean(...) was that of Gaussian inputs, and not of the point's own"
        is_own = task not in (*_LIKELIHOOD_TASKS, "committee", "formula") and "learner" in keys
        if is_own and "flip" not in keys:
            return "eg was that of the task linear"
    is_network = task == "mixture" and keys.get("learner") == "network"
    if is_network and (float(keys["K"]) > 2 or float(keys["signal"]) > 5):
        return "eg missed rare mistakes"
    return ""
