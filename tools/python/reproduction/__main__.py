"""The command behind tools/reproduce."""

import argparse
import re
import shutil
import sys
from pathlib import Path

from learnsweep import InputError

from . import committees, later, opper, reents_urbanczik, stability, structured, updates, width
from .claims import Claim, markdown
from .figures import draw_figures, draw_later_figures
from .runs import RunError, Runs

ROOT = Path(__file__).resolve().parents[3]
PAPERS = opper.SECTIONS | reents_urbanczik.SECTIONS | committees.SECTIONS
LATER = later.SECTIONS | structured.SECTIONS | updates.SECTIONS | width.SECTIONS
LATER |= stability.SECTIONS
SECTIONS = PAPERS | LATER
#: By the name that marks its place in the manual: a table's sections and its second heading.
TABLES = {"table": (PAPERS, "Equation"), "later table": (LATER, "Sweep")}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/reproduce",
        description="Run the sweeps for both papers and for later results, and compare each claim "
        "with its prediction. Run it again to resume.",
        epilog="Exit codes: 0 all agree, 1 a claim disagrees, 2 the comparison could not be made.",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=ROOT / "build/reproduction",
        metavar="DIR",
        help="for the results, table.md and the figures (default: build/reproduction)",
    )
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/learnsweep", help="the program to test"
    )
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--only", metavar="TEXT", help="only the sections whose titles contain this")
    scope.add_argument(
        "--update-docs", action="store_true", help="copy the tables and the figures into docs"
    )
    return parser


def _tables(sections: dict[str, list[Claim]]) -> dict[str, str]:
    tables = {}
    for name, (titles, source) in TABLES.items():
        if own := {title: claims for title, claims in sections.items() if title in titles}:
            tables[name] = markdown(own, source)
    return tables


def _update_docs(tables: dict[str, str], figures: list[Path]) -> None:
    page = ROOT / "docs/reproduction.md"
    text = page.read_text(encoding="utf-8")
    for name, table in tables.items():
        place = re.search(f"<!-- {name} -->\n(.*)<!-- end of {name} -->", text, re.DOTALL)
        if not place:
            raise InputError(f"{page} has no place marked <!-- {name} -->")
        text = f"{text[: place.start(1)]}\n{table}\n{text[place.end(1) :]}"
    page.write_text(text, encoding="utf-8")
    (ROOT / "docs/figures").mkdir(exist_ok=True)
    for figure in figures:
        shutil.copy(figure, ROOT / "docs/figures")


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    chosen = [title for title in SECTIONS if (options.only or "").lower() in title.lower()]
    if not chosen:
        parser.error(
            f"no section's title contains {options.only!r}. They are:\n" + "\n".join(SECTIONS)
        )
    try:
        options.output.mkdir(parents=True, exist_ok=True)
        runs = Runs(options.program.resolve(), ROOT / "jobs/sweeps", options.output)
        sections = {title: list(SECTIONS[title](runs)) for title in chosen}
        tables = _tables(sections)
        table = "\n".join(tables.values())
        (options.output / "table.md").write_text(table, encoding="utf-8")
        figures = [] if options.only else draw_figures(runs) + draw_later_figures(runs)
        if options.update_docs:
            _update_docs(tables, figures)
    except (RunError, InputError, OSError) as error:
        print(f"reproduce: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("reproduce: interrupted; run it again to resume", file=sys.stderr)
        return 130
    agreements = [claim.agrees for claims in sections.values() for claim in claims]
    print(f"{table}\n{sum(agreements)} of {len(agreements)} claims agree.")
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
