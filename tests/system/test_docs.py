"""The manual's sweep files, commands and links work."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from learnsweep import write_data

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in fenced if language in languages]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.name != "extending.md"], ids=lambda p: p.name
)
def test_sweep_files_pass_check(learnsweep, page):
    for _, text in blocks(page, "yaml"):
        for name in re.findall(r"\w+\.h5", text):
            write_data(learnsweep.folder / name, np.tile(np.eye(30), (20, 1)), np.arange(600) % 2)
        learnsweep("check", learnsweep.write("example.yaml", text))


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_and_flags_exist(learnsweep, page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert target.resolve().is_relative_to(page.parent), f"{name} is not installed with docs"
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for _, script in blocks(page, "sh"):
        for command, rest in re.findall(r"\blearnsweep ([a-z]+) (.*)", script):
            known = learnsweep(command, "--help").stdout
            for flag in re.findall(r"--[a-z-]+", rest.partition(" -- ")[0]):
                assert flag in known, f"{command} {flag}"


def follow(learnsweep, page, sweep_name):
    """Does what the page says, block by block, and returns what that printed."""
    folders = [learnsweep.path.parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment = learnsweep.environment | {
        "PATH": os.pathsep.join(map(str, folders)),
        "MPLBACKEND": "Agg",
    }
    printed = ""
    for language, text in blocks(ROOT / "docs" / page, "yaml", "sh", "python"):
        if language == "yaml":
            learnsweep.write(sweep_name, text)
            continue
        command = [*(["bash", "-e"] if language == "sh" else [sys.executable]), "-c", text]
        printed += subprocess.check_output(
            command, cwd=learnsweep.folder, env=environment, text=True
        )
    return printed


def test_the_tutorial_runs_from_start_to_end(learnsweep):
    follow(learnsweep, "index.md", "rates.yaml")
    assert learnsweep.status("rates.h5")["done"] == 12 * 128
    assert (learnsweep.folder / "report" / "index.html").is_file()
    assert (learnsweep.folder / "rates.pdf").is_file()


def percentages(text):
    return [float(number) for number in re.findall(r"(\d+\.\d+)%", text)]


def test_the_tutorial_on_data_runs_from_the_table_to_the_figure(learnsweep):
    printed = follow(learnsweep, "data.md", "passes.yaml")
    (_, steps), (_, errors) = blocks(ROOT / "docs" / "data.md", "text")
    assert steps in printed
    # Another build may round differently, which gives batch-bayes other samples.
    assert percentages(printed) == pytest.approx(percentages(errors), abs=0.05)
    assert (learnsweep.folder / "passes.pdf").is_file()
    assert (learnsweep.folder / "report" / "index.html").is_file()


@pytest.mark.slow
def test_the_tutorial_on_the_digits_runs_from_the_table_to_the_figure(learnsweep):
    printed = follow(learnsweep, "digits.md", "widths.yaml")
    (_, steps), (_, errors) = blocks(ROOT / "docs" / "digits.md", "text")
    assert steps in printed
    # Another build rounds differently, and a relu's kink can magnify that.
    assert percentages(printed) == pytest.approx(percentages(errors), abs=0.2)
    assert (learnsweep.folder / "widths.png").is_file()


def test_the_reference_tables_are_those_of_the_program(program_path):
    generator = runpy.run_path(ROOT / "tools/setup/reference.py")
    for page, text in generator["current_pages"](program_path).items():
        assert page.read_text(encoding="utf-8") == text, "run tools/manual"
