"""The package learns what keys, tasks and learners mean from the file's attributes."""

import json
import shutil
from pathlib import Path

import h5py
import pytest

import learnsweep
from learnsweep.comparison import is_bayesian_or_offline
from learnsweep.keys import key_names, labels, swept_keys
from learnsweep.report.cli import main
from learnsweep.roles import Roles
from learnsweep.scales import ROUNDING, ran_away, rounding_floor

RELEASED = Path(__file__).parents[1] / "fixtures" / "150285d"
ROLES = "learnsweep_roles"


def altered(path, folder, **attributes):
    """A copy in which these datasets have other attributes."""
    copy = shutil.copy(path, folder / "altered.h5")
    with h5py.File(copy, "r+") as file:
        for name, values in attributes.items():
            file[name].attrs.update(values)
    return copy


def findings(path, folder):
    assert main([str(path), "-o", str(folder)]) == 0
    return json.loads((folder / "findings.json").read_text())


def test_the_models_declare_what_is_assumed_of_released_files(program):
    program("run", RELEASED / "finished.yaml", "-o", "declared.h5", "--no-theory", "--quiet")
    with (
        learnsweep.open(RELEASED / "finished.h5") as old,
        learnsweep.open(program.folder / "declared.h5") as new,
    ):
        assumed, declared = Roles(old), Roles(new)
        for name in key_names(old):
            assert ROLES in new[name].attrs
            assert ROLES not in old[name].attrs
            # A released choice may since have come to take formulas too.
            kinds = dict.fromkeys(("real", "choice", "formula"), "")
            assert {**kinds, **declared.of_key(name)} == {**kinds, **assumed.of_key(name)}, name
        for name in old.attrs["quantities"].split():
            assert declared.of_observable(name) == assumed.of_observable(name), name
        for keys in (point.keys for point in learnsweep.points(new)):
            assert f"{ROLES}_of_{keys['task']}" in new["task"].attrs
            assert declared.of_task(keys) == assumed.of_task(keys), keys
            assert declared.of_learner(keys) == assumed.of_learner(keys), keys
            if "learner" in keys:
                assert f"{ROLES}_of_{keys['learner']}_on_{keys['task']}" in new["learner"].attrs


def test_a_report_does_not_depend_on_the_names_of_the_models(results, tmp_path):
    path = shutil.copy(results("unstable"), tmp_path / "unstable.h5")
    before = json.dumps(findings(path, tmp_path / "before"))
    names = {"eta": "gain", "noise": "hum", "K": "rows", "M": "columns", "confine": "cage"}
    with h5py.File(path, "r+") as file:
        for old, new in names.items():
            file.move(old, new)
        for owner in (file, *file.values()):
            for attribute in {"keys", "coordinates", ROLES} & set(owner.attrs):
                words = [word.split("=") for word in owner.attrs[attribute].split()]
                renamed = ("=".join(names.get(part, part) for part in word) for word in words)
                owner.attrs[attribute] = " ".join(renamed)
        file["task"][:] = [task.replace(b"linear", b"ridge") for task in file["task"]]
        for name in ("task", "learner"):
            for attribute, text in list(file[name].attrs.items()):
                if attribute.endswith("_linear"):
                    file[name].attrs[attribute.replace("linear", "ridge")] = text
    after = json.dumps(findings(path, tmp_path / "after")).replace(
        '"task": "ridge"', '"task": "linear"'
    )
    for old, new in names.items():
        after = after.replace(f'"{new}":', f'"{old}":').replace(
            f"against-{new}.", f"against-{old}."
        )
    assert json.loads(after) == json.loads(before)
    assert "rate-map.png" in after
    with learnsweep.open(path) as ds:
        assert learnsweep.select(ds, cage=None)["task"].values.tolist() == ["walk"]


def test_the_file_says_which_learners_are_off_line_and_which_keys_pair_them(results, tmp_path):
    methods = {
        f"{ROLES}_of_bayes_on_logistic": "offline",
        f"{ROLES}_of_batch-ml_on_logistic": "online",
    }
    with learnsweep.open(altered(results("separable"), tmp_path, learner=methods)) as ds:
        assert [is_bayesian_or_offline(point) for point in learnsweep.points(ds)] == [True, False]
        assert {found.reference for found in learnsweep.efficiency(ds)} == {
            "bayes",
            "theory_eg_batch",
        }
    path = altered(
        results("separable"),
        tmp_path,
        prior_variance={ROLES: "real examples"},
        eg={ROLES: "scale=none bound=theory_eg_online"},
    )
    with learnsweep.open(path) as ds:
        assert {found.reference for found in learnsweep.efficiency(ds)} == {"theory_eg_online"}


@pytest.mark.parametrize(
    ("error", "floor"), [("angle", ROUNDING), ("squared_distance", ROUNDING**2)]
)
def test_the_file_says_what_the_error_measures(results, tmp_path, error, floor):
    path = altered(results("unstable"), tmp_path, task={f"{ROLES}_of_linear": f"error={error}"})
    with learnsweep.open(path) as ds:
        (point,) = learnsweep.points(learnsweep.select(ds, N=50, noise=0.1, eta=2.5))
        assert rounding_floor(point, "eg", 0) == floor
        assert ran_away(point, "eg", -1) == (error != "angle")


def test_a_key_that_only_shares_a_standard_name_has_no_role(results, tmp_path):
    path = altered(
        results("perceptron"),
        tmp_path,
        eta={ROLES: "real"},
        model_noise={ROLES: "real"},
        learner={ROLES: "choice"},
    )
    with learnsweep.open(path) as ds:
        assert learnsweep.best_rates(ds) == []
        table = [point.keys for point in learnsweep.points(ds)]
        assert "model_noise" in swept_keys(table)
        assert labels(table)[0].startswith("learner = perceptron")


def test_what_a_user_derives_from_an_observable_inherits_no_role(results):
    with learnsweep.open(results("separable")) as ds:
        point = learnsweep.points(ds.assign(mine=ds["eg"]))[0]
        assert (rounding_floor(point, "eg", 0), rounding_floor(point, "mine", 0)) == (ROUNDING, 0)


def test_a_rebuilt_file_keeps_the_roles_of_another_programs_models(program):
    sweep = "alpha: [0, 1]\nsweep: {task: linear, learner: hebb, N: %s}"
    program("run", program.write("shared.yaml", sweep % "8"), "--quiet")
    with h5py.File(program.folder / "shared.h5", "r+") as file:
        file["learner"].attrs[f"{ROLES}_of_mine_on_linear"] = "offline"
    program("run", program.write("shared.yaml", sweep % "[8, 9]"), "--quiet")
    with learnsweep.open(program.folder / "shared.h5") as ds:
        assert ds.sizes["point"] == 2
        assert "offline" in Roles(ds).of_learner({"task": "linear", "learner": "mine"})
