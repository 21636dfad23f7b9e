"""Runs clang-tidy on every source of a build folder that is configured with the tests.

clang-tidy walks all the headers of each file anew, and that is nearly all its time. So the sources
that share their compiler options are checked as one translation unit. Where their private names
clash, the unit is halved.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Options = tuple[str, ...]


def sources_by_options(build: Path) -> dict[Options, list[Path]]:
    groups: dict[Options, list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if not source.is_relative_to(build):
            words = shlex.split(entry["command"])
            target = words[words.index("-o") + 1].partition(".dir/")[0]
            options = (f"-DTIDY_{Path(target).name}", *words[1 : words.index("-o")])
            groups[options].append(source)
    # The examples and the fuzzers are built elsewhere. They borrow the options of a test program.
    listed = {source for sources in groups.values() for source in sources}
    lent = next(options for options in groups if options[0] == "-DTIDY_test_cli")
    for source in sorted({*ROOT.glob("docs/examples/*.cpp"), *ROOT.glob("tests/*/*.cpp")} - listed):
        groups[(f"-DTIDY_{source.stem}", *lent[1:])].append(source)
    return groups


def findings(sources: list[Path], options: Options, unit: Path) -> str:
    unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit)]
    result = subprocess.run([*command, "--", *options], capture_output=True, text=True, check=False)
    if len(sources) > 1 and "clang-diagnostic-error" in result.stdout:
        error = next(line for line in result.stdout.splitlines() if "diagnostic-error" in line)
        print(f"Halving a unit, which takes longer, because of {error}", file=sys.stderr)
        half = len(sources) // 2
        return findings(sources[:half], options, unit) + findings(sources[half:], options, unit)
    return "" if result.returncode == 0 else result.stdout or result.stderr or "clang-tidy died\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", type=Path, default=ROOT, help="check just this folder")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    groups = sorted(sources_by_options(build).items(), key=lambda group: -len(group[1]))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [
            pool.submit(findings, chosen, options, build / f"unit{number}.cpp")
            for number, (options, sources) in enumerate(groups)
            if (chosen := [s for s in sources if s.is_relative_to(arguments.only.resolve())])
        ]
    report = "".join(run.result() for run in runs)
    print(report, end="")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
