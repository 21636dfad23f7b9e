"""`learnsweep theory` prints each point's note."""

import csv

SWEEP = """
alpha: [10, 2000]
sweep:
  - {task: committee, learner: sgd, N: [4, 8], start: exact, r0: 0}
  - {task: perceptron, learner: bayes-scalar, N: 10, condition: [1, 3, 5]}
"""


def test_notes_are_the_last_column_and_each_is_said_once(learnsweep):
    result = learnsweep("theory", learnsweep.write("s.yaml", SWEEP))
    table = csv.DictReader(result.stdout.splitlines())
    rows = list(table)
    assert table.fieldnames[-1] == "theory_note"
    assert len(rows) == 10
    for row in rows:
        if row["task"] == "committee":
            assert "withheld" in row["theory_note"]
            assert bool(row["theory_eg"]) == (row["alpha"] == "10")
        else:
            assert bool(row["theory_eg"]) == (row["condition"] == "1") == (not row["theory_note"])
    notes = {row["theory_note"] for row in rows} - {""}
    assert [result.stderr.count(note) for note in notes] == [1, 1]
