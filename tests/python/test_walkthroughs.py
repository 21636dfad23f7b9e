"""The example notebook and the manual's page on Python, run as a reader would."""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from system.conftest import ROOT

pytest_plugins = ["python.driving"]
pytestmark = pytest.mark.usefixtures("shell")


def test_the_notebook_runs_with_a_progress_bar_and_figures(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "docs/examples/notebook.ipynb", as_version=4)
    comparison = "assert compared['mean'][1] < compared['mean'][0] - 3 * compared['sem'][0]"
    notebook.cells.append(nbformat.v4.new_code_cell(comparison))
    NotebookClient(notebook, timeout=600).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert re.search(r"%\|.*\| \d+ of 320 trajectories", text)
    assert "Warning" not in text
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert (tmp_path / "margin-report/index.html").is_file()


def test_the_examples_in_the_manual_run(capsys):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    exec(code, {})
    (promised,) = re.findall(r"print\(.*\)  # (.*)", code)
    assert promised in capsys.readouterr().out
