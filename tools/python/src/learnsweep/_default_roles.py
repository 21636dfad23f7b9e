"""The roles in a file that declares none: those of the first release's models.

Nothing is ever added to them. A new model declares its roles in C++, and its files carry them.
"""

KEYS = {
    "task": "choice examples difficulty",
    "learner": "choice self_explaining",
    "N": "count examples",
    "noise": "real examples difficulty amplitude leading",
    "flip": "real examples difficulty",
    "eta": "real rate leading",
    "start": "choice start_length follows=task,learner",
    "q0": "real start_length follows=task,learner",
    "inputs": "choice examples",
    "model": "choice belief assumes=task follows=task",
    "model_noise": "real belief assumes=noise copies=noise",
    "model_flip": "real belief assumes=flip copies=flip",
    "prior_variance": "real belief",
    "potential": "choice examples difficulty self_explaining",
    "signal": "real examples difficulty amplitude",
    "confine": "real optional_on=walk",
    "condition": "real examples",
    "dof": "real examples",
    "atom": "choice examples",
    "K": "count examples students assumes=M",
    "M": "count examples teachers",
    "activation": "choice examples self_explaining student_activation",
}
_OBSERVABLES = {
    "r": "scale=overlap",
    "eg": "scale=task_error bound=theory_eg_batch",
    **dict.fromkeys(
        ("error", "fisher_error", "kl_plugin", "kl_predictive"), "scale=squared_distance"
    ),
}


def of_key(name: str) -> str:
    if name not in KEYS and name.startswith("model_"):
        return f"copies={name.removeprefix('model_')}"
    return KEYS.get(name, "")


def of_observable(name: str) -> str:
    return _OBSERVABLES.get(name, "scale=none")


def of_task(task: str) -> str:
    return "error=squared_distance" if task in ("linear", "committee") else "error=angle"


def of_learner(learner: str) -> str:
    if learner.startswith("batch-"):
        return "offline"
    return "bayesian" if learner.startswith("bayes") else "online"
