"""The report's headlines go by one observable, name it, and test the theory at every time."""

import html
import json
import re

from learnsweep.report import write_report

NETWORK = """
replicas: 32
alpha: [0, 10, 30]
measure: {err: mean(f*y < 0)}
sweep: {task: formula, target: sign(b), learner: network, K: 2, N: 30, eta: [0.01, 0.1, 1]}
"""
# Fluctuations end the plateau long before the flow leaves it, and the ends agree.
GRADED = """
replicas: 32
alpha: {from: 0, to: 1000, step: 50}
sweep: {task: committee, learner: network, teacher_lengths: sqrt(unit), eta: 0.7, noise: 0.3, N: 300,
        start: {Q: [[0.1, 0], [0, 0.1]], R: [[1e-9, 0], [0, 0]]}}
"""


def report_on(program, name, sweep, **options):
    if not (path := program.folder / f"{name}.h5").exists():
        program("run", program.write(f"{name}.yaml", sweep), "--quiet")
    page = write_report(path, program.folder / name, workers=1, quiet=True, **options)
    headlines = re.search(r'class="headlines">(.*?)</ul>', page.read_text(), re.DOTALL)[1]
    return html.unescape(headlines), json.loads(page.with_name("findings.json").read_text())


def test_one_observable_governs_the_findings(program):
    words = {None: "error rate", "eg": "squared error", "err": "mean of err"}
    for observable, named in words.items():
        headlines, findings = report_on(program, "governed", NETWORK, observable=observable)
        assert f"lowest {named} at α = 30" in headlines
        for kind in ("points", "rankings", "best_rates"):
            assert {found["observable"] for found in findings[kind]} == {observable or "eg_sign"}
        lowest = min(findings["points"], key=lambda point: point["mean"])
        assert findings["rankings"][0]["ranks"][0]["point"] == lowest["point"]
        assert findings["best_rates"][0]["eta"] == lowest["keys"]["eta"]


def test_an_early_departure_from_the_theory_is_named(program):
    headlines, findings = report_on(program, "early", GRADED)
    (found,) = findings["agreement"]
    assert not found["agrees"]
    assert found["alpha"] < 500
    (last,) = findings["points"]
    assert abs(last["mean"] - last["theory"]) < 3 * last["sem"]
    assert "at 0 of 1 points" in headlines
    assert f"at α = {found['alpha']:g}" in headlines
