"""Sweep files as editors, word processors and web pages leave them."""

import json

import h5py
import pytest

CLEAN = """\
# A comment
alpha: [0, 1]
sweep:
  - task: "perceptron"
    learner: 'bayes-scalar'
    N: &size 10
    q0: 0.5
    r0: [-1e-1,0.25]
    replicas: 2
"""
COMPACT = (
    '{"alpha":[0,1],"sweep":{"task":"perceptron","learner":"bayes-scalar",'
    '"N":10,"q0":0.5,"r0":["-1e-1",0.25],"replicas":2}}'
)
BOM, NO_BREAK, EN_DASH, MINUS = "\ufeff", "\xa0", "\u2013", "\u2212"


def curled(text):
    for straight, opening, closing in ('"\u201c\u201d', "'\u2018\u2019"):
        while straight in text:
            text = text.replace(straight, opening, 1).replace(straight, closing, 1)
    return text


SAVED = {
    "bom": (BOM + CLEAN).encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "dos-end": CLEAN.encode() + b"\x1a",
    "utf-16-le": (BOM + CLEAN.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": (BOM + curled(CLEAN).replace("-1", MINUS + "1")).encode("utf-16-be"),
    "latin-1": CLEAN.replace("comment", "comment:\xa0caf\xe9\xa0").encode("latin-1"),
    "no-break-spaces": CLEAN.replace(" ", NO_BREAK).encode(),
    "zero-width": CLEAN.replace("task", "\u200btask").encode(),
    "tabs": CLEAN.replace("q0: 0.5\n", "q0:\t0.5\t# so\n\t\n").encode(),
    "curly-quotes": curled(CLEAN).encode(),
    "curly-json": curled(COMPACT).encode(),
    "one-curly-quote": CLEAN.replace('n"', "n\u201d").replace("'b", "\u2018b").encode(),
    "en-dashes": CLEAN.replace("-", EN_DASH).encode(),
    "minus": CLEAN.replace("-1", MINUS + "1").encode(),
}


def points_of(learnsweep, data):
    (learnsweep.folder / "s.yaml").write_bytes(data)
    points = json.loads(learnsweep("check", "s.yaml", "--json").stdout)["points"]
    return [(p["task"], p["learner"], p["N"], p["q0"], p["r0"], p["replicas"]) for p in points]


POINTS = [("perceptron", "bayes-scalar", 10, 0.5, r0, 2) for r0 in (-0.1, 0.25)]


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_points(learnsweep, form):
    assert points_of(learnsweep, SAVED[form]) == POINTS


def test_latin_1_outside_a_comment_is_refused(learnsweep):
    text = CLEAN.replace("q0: ", "q0:" + NO_BREAK)
    (learnsweep.folder / "s.yaml").write_bytes(text.encode("latin-1"))
    assert "s.yaml:" in learnsweep("check", "s.yaml", expect=2).stderr


@pytest.mark.parametrize("form", ["utf-16-be", "latin-1"])
def test_the_stored_text_is_a_sweep_in_utf_8(learnsweep, form):
    (learnsweep.folder / "s.yaml").write_bytes(SAVED[form])
    learnsweep("run", "s.yaml", "--no-theory")
    learnsweep("rerun", "s.h5", "--points", "0", "--no-theory")
    with h5py.File(learnsweep.folder / "s.h5") as file:
        assert points_of(learnsweep, file.attrs["sweep"].encode()) == POINTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_decimal_commas_are_noticed_in_any_encoding(learnsweep, encoding):
    text = CLEAN.replace("comment", "\u03b5").replace("[0, 1]", "[0,5, 1,5]")
    (learnsweep.folder / "s.yaml").write_text(text, encoding=encoding)
    assert "s.yaml:2: alpha: the comma" in learnsweep("check", "s.yaml", expect=2).stderr
