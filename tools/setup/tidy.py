"""Runs clang-tidy on every source, with the options of a build folder that has the tests.

clang-tidy walks all the headers of each file anew, and that is most of its time. So many sources
are checked as one translation unit. Where their private names clash, the unit is halved.
"""

import argparse
import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The folders of each unit, longest first, and how many program states the static analyser may
# visit from one function. A source belongs to the nearest folder that is named.
UNITS = [
    (["src"], 10_000),
    (["src/models"], 10_000),
    (["src/numerics", "src/formula", "src/engines", "src/theory"], 10_000),
    (["tests"], 2_000),
    (["docs/examples", "tests/fuzz", "tests/system", "tools/benchmarks"], 2_000),
]
ENTRY_POINTS = ["main", "LLVMFuzzerTestOneInput"]
# The build gives it only to some sources.
BAN_ON_PACKS = "-DLEARNSWEEP_ONE_LEVEL"


def compiler_options(build: Path) -> list[str]:
    """The first source's options, with the macros and include folders of all."""
    options: list[str] = []
    for number, entry in enumerate(json.loads((build / "compile_commands.json").read_text())):
        words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        given = words[1 : words.index("-o")]
        options += [w for w in given if number == 0 or w.startswith(("-D", "-I", "-isystem"))]
    return [option for option in dict.fromkeys(options) if option != BAN_ON_PACKS]


def sources_by_folder(only: Path) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {folder: [] for folders, _ in UNITS for folder in folders}
    for source in sorted({s for folder in groups for s in (ROOT / folder).rglob("*.cpp")}):
        parents = [str(parent) for parent in source.relative_to(ROOT).parents]
        if source.is_relative_to(only) and "build" not in source.relative_to(ROOT).parts:
            groups[next(parent for parent in parents if parent in groups)].append(source)
    return groups


def unit_text(sources: list[Path]) -> str:
    lines = []
    for number, source in enumerate(sources):
        lines += [f"#define {name} {name}{number}" for name in ENTRY_POINTS]
        lines += [f'#include "{source}"  // NOLINT']
        lines += [f"#undef {name}" for name in ENTRY_POINTS]
    return "\n".join(lines) + "\n"


def findings(sources: list[Path], options: list[str], nodes: int, folder: Path) -> str:
    # The analyser follows no path through an included source unless the unit has such a name.
    unit = folder / "UnifiedSource.cpp"
    folder.mkdir(exist_ok=True)
    unit.write_text(unit_text(sources))
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit), "--"]
    command += [*options, "-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={nodes}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if len(sources) > 1 and "clang-diagnostic-error" in result.stdout:
        error = next(line for line in result.stdout.splitlines() if "diagnostic-error" in line)
        print(f"Halving a unit, which takes longer, because of {error}", file=sys.stderr)
        halves = sources[: len(sources) // 2], sources[len(sources) // 2 :]
        return "".join(findings(half, options, nodes, folder) for half in halves)
    return "" if result.returncode == 0 else result.stdout or result.stderr or "clang-tidy died\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", type=Path, default=ROOT, help="check just this folder")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    options = compiler_options(build)
    groups = sources_by_folder(arguments.only.resolve())
    if not any(groups.values()):
        parser.error(f"there is no source in {arguments.only}")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [
            pool.submit(findings, sources, options, nodes, build / f"unit{number}")
            for number, (folders, nodes) in enumerate(UNITS)
            if (sources := [source for folder in folders for source in groups[folder]])
        ]
    report = "".join(run.result() for run in runs)
    print(report, end="")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
