"""The findings of a large sweep are not all converted at once."""

import dataclasses
import json
import tracemalloc

import learnsweep
from learnsweep.report.findings import analyse, json_pieces

pytest_plugins = ["python.driving"]


def test_writing_the_findings_takes_no_memory_for_each_point(shell):
    sweep = {"task": "perceptron", "learner": "hebb", "N": [10, 20, 40]}
    with learnsweep.run({"replicas": 8, "alpha": [0, 1], "sweep": sweep}) as ds:
        few = analyse(learnsweep.points(ds), None)
    many = dataclasses.replace(few, points=few.points * 500)
    tracemalloc.start()
    try:
        with (shell.folder / "findings.json").open("w") as file:
            file.writelines(json_pieces(many, {}, []))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200_000
    assert len(json.loads((shell.folder / "findings.json").read_text())["points"]) == 1500
