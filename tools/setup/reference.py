"""Writes the manual's reference tables from the program and the package: reference.py PROGRAM."""

import argparse
import inspect
import json
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import learnsweep
from learnsweep import plot
from learnsweep.data import cli as data_cli
from learnsweep.report import cli as report_cli

DOCS = Path(__file__).resolve().parents[2] / "docs"
#: The sections of `learnsweep models --json`, and their headings.
CATALOG = {
    "top_level": "Top level",
    "keys": "Keys",
    "tasks": "Tasks",
    "learners": "Learners",
    "inputs": "Input laws",
    "observables": "Observables",
    "functions": "Functions",
    "variables": "Variables",
}


def _escaped(text: str) -> str:
    """Plain text for Markdown, but for its spans of code."""
    parts = re.split("(`[^`]*`)", " ".join(text.split()))
    parts[::2] = [re.sub(r"[*<\[$]", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts).replace("|", r"\|")


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column is code."""
    cells = [[_escaped(cell) for cell in (f"`{name}`", *rest)] for name, *rest in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *cells])


def _ask(program: Path, command: str) -> Any:
    return json.loads(subprocess.check_output([program, command, "--json"]))


def _merged(learners: list[dict[str, str]]) -> list[list[str]]:
    """A learner has an entry for each kind of task."""
    summaries: dict[str, dict[str, None]] = {}
    for learner in learners:
        summaries.setdefault(learner["name"], {})[learner["summary"]] = None
    return [[name, ". On other tasks: ".join(own)] for name, own in summaries.items()]


def _catalog(program: Path) -> Iterable[str]:
    catalog = _ask(program, "models")
    for name, heading in CATALOG.items():
        entries = catalog[name]
        yield f"## {heading}"
        rows = _merged(entries) if name == "learners" else [[*one.values()] for one in entries]
        yield _table([column.capitalize() for column in entries[0]], rows)
    yield "## Learners of each task"
    learners: dict[str, list[str]] = {}
    for pair in catalog["combinations"]:
        learners.setdefault(pair["task"], []).append(pair["learner"] or "none")
    yield _table(["Task", "Learners"], [(task, ", ".join(own)) for task, own in learners.items()])


def _spelling(names: Iterable[str], value: str) -> str:
    return f"{', '.join(filter(None, names))} {value}".strip()


def _python_command(parser: argparse.ArgumentParser) -> Iterable[str]:
    rows = []
    for action in parser._actions:
        value = action.metavar or "|".join(action.choices or ())
        value = value if isinstance(value, str) else " ".join(value)
        more = " ..." if action.nargs == "+" else ""
        if action.dest not in ("help", "version"):
            rows.append((_spelling(action.option_strings, value + more), action.help or ""))
    yield f"## {parser.prog}"
    yield _escaped(f"{parser.description} {parser.epilog}")
    yield _table(["Argument", "Meaning"], rows)


def _commands(program: Path) -> Iterable[str]:
    for command in _ask(program, "help"):
        rows = [
            (_spelling([option["short_name"], option["name"]], option["value"]), option["help"])
            for option in command["options"]
        ]
        yield f"## {command['name']}"
        yield _escaped(f"{command['summary']}.")
        yield _table(["Argument", "Meaning"], rows)
        if command["details"]:
            yield f"```text\n{command['details']}\n```"
    yield from _python_command(data_cli.argument_parser())
    yield from _python_command(report_cli.argument_parser())


def _call_of(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    return f"{name}{inspect.Signature(bare)}"


def _api(module: ModuleType) -> Iterable[str]:
    functions, classes = [], []
    for name in module.__all__:
        member = getattr(module, name)
        summary = (inspect.getdoc(member) or "").partition("\n\n")[0]
        if inspect.isfunction(member) and member.__name__ == name:
            functions.append((_call_of(name, member), summary))
        elif inspect.isclass(member):
            declared = (inspect.get_annotations(owner) for owner in member.__mro__)
            fields = [field for own in declared for field in own if field[0] != "_"]
            classes.append((name, summary, ", ".join(f"`{field}`" for field in fields)))
    yield f"## {module.__name__}"
    yield _table(["Function", "What it does"], functions)
    yield _table(["Class", "What it is", "Fields"], classes)


def current_pages(program: Path) -> dict[Path, str]:
    """Each page with tables, as it should be."""
    blocks = {
        "keys.md": _catalog(program),
        "commands.md": _commands(program),
        "api.md": [*_api(learnsweep), *_api(plot)],
    }
    pages = {}
    for name, parts in blocks.items():
        own, mark, _ = (DOCS / name).read_text(encoding="utf-8").partition("<!-- reference -->")
        pages[DOCS / name] = own + "\n\n".join([mark, *parts, "<!-- end of reference -->\n"])
    return pages


if __name__ == "__main__":
    for page, text in current_pages(Path(sys.argv[1]).resolve()).items():
        page.write_text(text, encoding="utf-8")
