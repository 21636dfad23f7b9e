"""`teacher_overlap` as a matrix, from the sweep file to the analyses."""

import json

import h5py
import numpy as np
import pytest

import learnsweep
from learnsweep.keys import key_table, labels
from learnsweep.symmetry import symmetry_of

COSINES = [[1, 0.6, -0.2], [0.6, 1, 0], [-0.2, 0, 1]]
EVEN = [[1, 0.3, 0.3], [0.3, 1, 0.3], [0.3, 0.3, 1]]
GRID = {"task": "committee", "learner": "network", "K": 3, "M": 3, "N": 20, "engine": "full"}
GRID |= {"start": "exact", "r0": 0.1, "q0": 0.5, "eta": 0.5}


def write(program, name, overlap, **keys):
    grid = GRID | {"teacher_overlap": overlap} | keys
    sweep = {"alpha": [0, 2], "replicas": 4, "record": ["weights"], "sweep": grid}
    return program.write(f"{name}.yaml", json.dumps(sweep))


def run(program, name, overlap):
    program("run", write(program, name, overlap), "--quiet")
    return program.folder / f"{name}.h5"


def test_the_teachers_have_the_cosines_and_the_error_its_closed_form(program):
    with learnsweep.open(run(program, "one", COSINES)) as ds:
        assert ds.sizes["point"] == 1
        teachers = ds["teacher"].values[0, 0].reshape(3, 20)
        assert teachers @ teachers.T == pytest.approx(np.array(COSINES))
        vectors = np.vstack([ds["w"].values[0, 0, 1].reshape(3, 20), teachers])
        gram, signs = vectors @ vectors.T, np.repeat([1, -1], 3)
        lengths = np.sqrt(1 + np.diag(gram))
        exact = signs @ np.arcsin(gram / np.outer(lengths, lengths)) @ signs / np.pi
        assert ds["eg"].values[0, 0, 1] == pytest.approx(exact, rel=1e-10)
        assert ds["theory_eg"].values[0, 0] == pytest.approx(ds["eg"].values[0, 0, 0])
        symmetry = symmetry_of(next(iter(learnsweep.points(ds))))
        assert symmetry.cosines.tolist() == COSINES
        assert not symmetry.alike


def test_a_file_of_numbers_takes_matrices_and_joins_others(program):
    with h5py.File(run(program, "mixed", [0, 0.3])) as file:
        assert file["teacher_overlap"].dtype == float
        before = file["eg"][:]
    run(program, "mixed", [EVEN, 0.3, 0, json.dumps(COSINES)])
    path = run(program, "mixed", [COSINES, EVEN, 0.3, 0])
    with learnsweep.open(path) as ds:
        assert ds["teacher_overlap"].values.tolist()[:3] == [
            "0",
            "0.3",
            json.dumps(EVEN).replace(" ", ""),
        ]
        assert np.array_equal(ds["eg"].values[:2], before)
        for name in ("eg", "theory_eg"):
            assert np.array_equal(ds[name].values[1], ds[name].values[2])
        for wanted, points in ((0.3, [1]), (np.array(COSINES), [3]), ([EVEN, 0], [0, 2])):
            assert learnsweep.select(ds, teacher_overlap=wanted)["point"].values.tolist() == points
        with pytest.raises(learnsweep.InputError, match=r"0, 0\.3, \[\["):
            learnsweep.select(ds, teacher_overlap=0.5)
        assert learnsweep.grid(ds)["point"].sel(teacher_overlap="0.3") == 1
        assert len(set(labels(key_table(ds)))) == 4
    for wanted in ("0.30", str(COSINES)):
        assert (
            " 4 trajectories" in program("rerun", path, f"--where=teacher_overlap={wanted}").stderr
        )
    with learnsweep.open([run(program, "numbers", [0.3, 0.5]), path]) as joined:
        found = [keys["teacher_overlap"] for keys in key_table(joined)]
        assert found[:3] == [0.3, 0.5, 0]
        assert len(found) == 5


@pytest.mark.parametrize(
    ("overlap", "keys", "complaint"),
    [
        ([[1, 0], [0, 1]], {}, "M is 3, but this matrix is 2 by 2"),
        ([[1, 0], [0]], {}, "this is not a matrix"),
        ([0.1, [0.2, 0.3]], {}, "this is not a matrix"),
        ([[1, 0.2], [0.3, 1]], {"M": 2}, "not symmetric"),
        ([[0.5, 0], [0, 1]], {"M": 2}, "on the diagonal"),
        ([[1, 2], [2, 1]], {"M": 2}, "out of range"),
        ([[1, 0.9, 0], [0.9, 1, 0.9], [0, 0.9, 1]], {}, "positive definite"),
        (COSINES, {"eta": "teacher_overlap"}, "is a matrix here"),
        (COSINES, {"schedule": "teacher_overlap"}, "is a matrix here"),
    ],
)
def test_refusals_name_their_cause(program, overlap, keys, complaint):
    result = program("check", write(program, "bad", overlap, **keys), expect=None)
    assert result.returncode != 0
    assert complaint in result.stderr
