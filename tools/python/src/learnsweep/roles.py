"""What the keys, observables, tasks and learners of a file mean, as its models declared it."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import xarray as xr

from ._facts import formulas_in
from ._types import Keys, KeyValue

_ATTRIBUTE = "learnsweep_roles"
_FRAME = ("task", "learner", "N")
#: The roles in a file that declares none: those of the first release's models. Nothing is ever
#: added to them. A new model declares its roles in C++, and its files carry them.
_KEYS = {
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


@cache
def _parsed(text: str) -> Mapping[str, str]:
    return {role: value for role, _, value in (word.partition("=") for word in text.split())}


class Roles:
    """Each answer maps roles to their values: "belief assumes=noise" has two, the first empty."""

    def __init__(self, ds: xr.Dataset | None = None):
        self._declared: dict[tuple[str, str], str] = {}
        self._of_key: dict[str, Mapping[str, str]] = {}
        self._holders: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        #: The keys in which the dataset's points differ, once `key_table` has read them.
        self.swept: list[str] = []
        attributes = {} if ds is None else ds.attrs
        #: The keys that the sweep made up, and those that its formulas made from other keys.
        self.own_keys = str(attributes.get("own_keys", "")).split()
        self.derived_keys = str(attributes.get("derived_keys", "")).split()
        self.formulas, self.knows_formulas = formulas_in(ds, self.derived_keys)
        if ds is None:
            return
        # What a user derives from a dataset inherits its attributes, but not its meaning.
        listed = f"{ds.attrs.get('keys', '')} {ds.attrs.get('quantities', '')}".split()
        for name, variable in ds.variables.items():
            for attribute, text in variable.attrs.items():
                if str(attribute).startswith(_ATTRIBUTE) and (name in listed or not listed):
                    self._declared[str(name), attribute.removeprefix(_ATTRIBUTE)] = str(text)

    def of_key(self, name: str) -> Mapping[str, str]:
        if name not in self._of_key:
            copies = f"copies={name.removeprefix('model_')}" * name.startswith("model_")
            self._of_key[name] = _parsed(self._declared.get((name, ""), _KEYS.get(name, copies)))
        return self._of_key[name]

    def holders(self, role: str, names: tuple[str, ...]) -> list[str]:
        """Those of these keys that have the role."""
        if (found := self._holders.get((role, names))) is None:
            found = self._holders[role, names] = [n for n in names if role in self.of_key(n)]
        return found

    def of_observable(self, name: str) -> Mapping[str, str]:
        return _parsed(self._declared.get((name, ""), _OBSERVABLES.get(name, "scale=none")))

    def of_task(self, keys: Keys) -> Mapping[str, str]:
        task = str(keys.get("task", ""))
        error = "squared_distance" if task in ("linear", "committee") else "angle"
        roles = _parsed(self._declared.get(("task", f"_of_{task}"), f"error={error}"))
        if "no_teacher" in roles and keys.get("labels") == "real":
            return {**roles, "error": "squared_error"}
        return roles

    def of_learner(self, keys: Keys) -> Mapping[str, str]:
        learner = str(keys.get("learner", ""))
        place = ("learner", f"_of_{learner}_on_{keys.get('task')}")
        kind = "bayesian" if learner.startswith("bayes") else "online"
        return _parsed(
            self._declared.get(place, "offline" if learner.startswith("batch-") else kind)
        )

    def keys_with(self, role: str, among: Iterable[str] | None = None) -> list[str]:
        """The keys that have the role, the most telling first. By default, of all that it knows."""
        if among is None:
            among = sorted({*_KEYS, *(name for name, _ in self._declared)})
        return self.in_order(name for name in among if role in self.of_key(name))

    def in_order(self, names: Iterable[str]) -> list[str]:
        """With the most telling keys first, and the rest as they were."""

        def rank(name: str) -> int:
            if name in _FRAME:
                return _FRAME.index(name)
            roles = self.of_key(name)
            return len(_FRAME) + ("rate" in roles if "leading" in roles else 2)

        return sorted(names, key=rank)


class FileKeys(dict[str, KeyValue]):
    """Key values that remember their file's roles, on their way into findings and labels."""

    def __init__(self, values: Any = (), roles: Roles | None = None):
        super().__init__(values)
        self.roles = roles or Roles()


def roles_of(*table: Keys) -> Roles:
    """Those of the first row; the defaults for plain dictionaries."""
    return table[0].roles if table and isinstance(table[0], FileKeys) else Roles()


def having(keys: Keys, role: str) -> Keys:
    """The part of `keys` that has the role."""
    return {name: keys[name] for name in roles_of(keys).holders(role, tuple(keys))}


def value_with(keys: Keys, role: str, default: KeyValue) -> KeyValue:
    """The value of the one key that has the role."""
    return next(iter(having(keys, role).values()), default)


def used_with(table: Iterable[Keys], role: str) -> list[str]:
    """The keys with the role that any row uses."""
    return list(dict.fromkeys(name for keys in table for name in having(keys, role)))
