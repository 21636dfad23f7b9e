"""The report on very large files, and from an installed package."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from system.conftest import ROOT

pytestmark = pytest.mark.slow


def report_in_own_process(path, folder):
    """Returns the peak memory in bytes."""
    code = "import sys; from learnsweep.report.cli import main; sys.exit(main())"
    pid = os.posix_spawn(
        sys.executable, [sys.executable, "-c", code, path, "-o", folder], os.environ
    )
    _, status, usage = os.wait4(pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024


def test_a_5_gb_file_needs_under_1_gb(program, tmp_path):
    # So few points that one point's history of one observable, 560 MB, must be read in pieces.
    sweep = """
replicas: 690000
alpha: {from: 0, to: 4, points: 101}
sweep: {task: perceptron, learner: perceptron, N: [10, 20, 40]}
"""
    path = tmp_path / "large.h5"
    try:
        program("run", program.write("large.yaml", sweep), "-o", path, timeout=1200)
        size = path.stat().st_size
        peak = report_in_own_process(path, tmp_path)
    finally:
        path.unlink(missing_ok=True)
    print(f"{size / 1e9:.2f} GB file, {peak / 1e6:.0f} MB peak")
    assert size > 5e9
    assert peak < 1e9


def test_500_points_give_few_figures_and_all_findings(program, tmp_path):
    sweep = """
replicas: 32
alpha: {from: 0, to: 10, points: 21}
sweep:
  task: perceptron
  learner: [perceptron, adatron]
  N: [20, 40, 80, 160, 320]
  noise: {from: 0, to: 0.8, points: 5}
  eta: {from: 0.1, to: 3, points: 10, spacing: log}
"""
    program("run", program.write("many.yaml", sweep))
    report_in_own_process(program.folder / "many.h5", tmp_path)
    findings = json.loads((tmp_path / "findings.json").read_text())
    assert (len(findings["points"]), len(findings["self_averaging"])) == (500, 300)
    assert len(list(tmp_path.glob("*.png"))) <= 6
    assert (tmp_path / "index.html").stat().st_size < 5e6


def test_the_wheel_and_a_git_url_install_and_report(results, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)

    source = tmp_path / "source"
    leftovers = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT / "tools/python", source / "tools/python", ignore=leftovers)
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Package"]):
        run(*git, *command)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source / "tools/python")
    (wheel,) = tmp_path.glob("learnsweep-*-py3-none-any.whl")

    run(sys.executable, "-m", "venv", "env")
    pip = (tmp_path / "env/bin/pip", "install", "--no-compile")
    url = f"git+{source.as_uri()}#subdirectory=tools/python"
    for index, options in enumerate([[wheel], ["--force-reinstall", "--no-deps", url]]):
        run(*pip, *options)
        run(tmp_path / "env/bin/learnsweep-report", results("bayes"), "-o", f"report-{index}")
        assert (tmp_path / f"report-{index}/efficiency.pdf").is_file()
        assert list(tmp_path.glob("env/lib/*/site-packages/learnsweep/py.typed"))
