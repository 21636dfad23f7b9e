"""One function for each command.

Further keyword arguments are the command's options: `time_limit="2h"` is `--time-limit 2h`,
`overwrite=True` is `--overwrite`, and `set={"N": [100, 1000]}` is `--set 'N=[100, 1000]'`.
"""

import contextlib
import json
import numbers
import os
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import pandas as pd
import xarray as xr

from .. import results
from .._paths import PathLike, expanded
from .._types import InputError, ProgramError
from . import program
from .finding import find_program
from .program import argument, call, flags, show, words_of
from .stability_table import stability_frame
from .sweeps import Sweep, as_yaml, checked, from_yaml, name_of, results_in, sweep_file
from .theory_table import theory_dataset
from .watching import has_screen, watch, watched_output

#: In the current folder, for the sweeps that are dictionaries and name no results file.
RESULTS_FOLDER = Path("learnsweep-results")

Words = str | Sequence[str]
_REMEDIES = {
    program.EXIT_SOME_FAILED: "Some trajectories failed, or some theory did, and those values are "
    "NaN. The messages above and learnsweep.status say why.",
    program.EXIT_STOPPED: "The run stopped early, and unfinished trajectories are NaN. "
    "Run it again to continue.",
}


def run(
    sweep: Sweep,
    output: PathLike | None = None,
    *,
    ranks: int | None = None,
    launcher: Words | None = None,
    progress: bool | None = None,
    **options: Any,
) -> xr.Dataset:
    """Computes whatever the results file `output` lacks, and returns what `open` returns.

    `sweep` is a dict, which may hold NumPy values, or the path of a sweep file. The default
    `output` of NAME.yaml is NAME.h5. A dict gets a file in the folder learnsweep-results, named
    after its contents. Ctrl-C saves the work and raises KeyboardInterrupt; the same call resumes.

    `ranks` starts that many MPI processes with `launcher`, which by default is the variable
    LEARNSWEEP_LAUNCHER, or mpirun. `progress` turns the bar on or off. Further arguments are the
    options of `learnsweep run`, such as `threads=4`, `overwrite=True` or `set={"seed": 2}`.

    Raises InputError for a bad sweep, and ProgramError if the program is missing or fails. It
    warns if trajectories failed or `time_limit` ended the run, since those trajectories are NaN.
    """
    find_program()
    given = checked(sweep)
    path = _results_path(given, output, options)
    try:
        with sweep_file(given) as file:
            arguments = ["run", argument(file), "--output", argument(path)]
            _compute(*arguments, ranks=ranks, launcher=launcher, progress=progress, **options)
    finally:
        if output is None and isinstance(given, dict):
            with contextlib.suppress(OSError):  # it is empty only if the sweep was refused
                RESULTS_FOLDER.rmdir()
    return results.open(path)


def rerun(results: PathLike | xr.Dataset, **options: Any) -> dict[str, Any]:
    """Computes the failed and pending trajectories of a results file, and returns its `status`.

    `where={"N": [100, 1000]}` or `points=[3, 7]` recomputes finished points, and `verify=True`
    damaged ones. The other arguments are those of `run`.
    """
    path = _file_of(results)
    _compute("rerun", path, **options)
    return status(path)


def status(results: PathLike | xr.Dataset, *, verify: bool = False) -> dict[str, Any]:
    """The fields of `learnsweep status --json`. With `verify`, `damaged` lists any damage."""
    words = flags({"json": True, "verify": verify})
    return dict(
        json.loads(call("status", _file_of(results), *words, accepted=[program.EXIT_ERROR]))
    )


def check(sweep: Sweep, **options: Any) -> dict[str, Any]:
    """The points, cost and warnings of a sweep: the fields of `learnsweep check --json`."""
    return dict(json.loads(_output("check", checked(sweep), json=True, **options)))


def run_audit(sweep: Sweep, **options: Any) -> dict[str, Any]:
    """The fields of `learnsweep audit --json`, which `read_audit` also takes."""
    return dict(json.loads(_output("audit", checked(sweep), json=True, **options)))


def theory(sweep: Sweep, **options: Any) -> xr.Dataset:
    """The `theory_*` variables that a run would have, by point and time, with no simulation."""
    given = checked(sweep)
    table = _output("theory", given, **options)
    points = check(given, **(options | {"quiet": True}))["points"]
    models = json.loads(call("models", "--json"))
    return theory_dataset(table, points, {entry["name"] for entry in models["observables"]})


def stability(
    sweep: Sweep, critical: str | None = None, *, progress: bool | None = None, **options: Any
) -> pd.DataFrame:
    """The fixed points that each point's flow visits, in order, with a row for each.

    The columns are the keys, the `alpha` of the visit, `eg`, `growth` and a `note` that explains
    any NaN. `growth` is the rate of the fastest deviation, and is positive on a plateau. Given the
    name of a numeric key, `critical` holds its nearest value at which `growth` changes sign.
    A point that visits none has one row of NaN. `progress` turns the bar on or off.
    """
    with_bar = has_screen() if progress is None else progress
    table = _output("stability", checked(sweep), with_bar=with_bar, critical=critical, **options)
    return stability_frame(table)


def optimise(sweep: Sweep, output: PathLike | None = None, **options: Any) -> dict[str, Any]:
    """The sweep in which each point has the `schedule` that minimises its final `observable`.

    That is an observable or a measure: by default `eg_sign` where a point has it, or else `eg`.
    Pass it on to `run` or `theory`. The program's comments, which give the gain over the best
    constant rate, are shown on standard error. `output` names a sweep file that gets them too.
    `knots=N` sets the number of points of each schedule.
    """
    text = _output("optimise", checked(sweep), **options)
    if not options.get("quiet"):
        for line in text.splitlines():
            if line.lstrip().startswith("#"):
                show(line.lstrip().removeprefix("#").strip())
    if output is not None:
        expanded(output).write_text(text, encoding="utf-8")
    return dict(from_yaml(text))


def submit(
    sweep: Sweep, output: PathLike | None = None, *, sbatch: Words = (), **options: Any
) -> dict[str, Any]:
    """Submits a sweep to SLURM, or the `rerun` of a results file.

    `sbatch` holds sbatch's options, such as "--ntasks=64 --time=4:00:00". `output` is as for
    `run`. A dict is saved as a sweep file in the current folder, beside the job's script.

    Returns the `job` number and the path of the results file as `output`. With `dry_run=True`,
    `job` is None and `script` is the job's script.
    """
    find_program()
    file = checked(sweep)
    if isinstance(file, dict):
        check(file, set=options.get("set"), quiet=True)
        output = _results_path(file, output, options)
        text, file = as_yaml(file), Path(f"{name_of(file)}.yaml")
        file.write_text(text, encoding="utf-8")
    if options.get("launcher") is not None:
        options["launcher"] = " ".join(words_of(options["launcher"]))
    quiet = bool(options.get("quiet"))
    words = flags({"output": output and Path(output), **options})
    printed = call("submit", argument(file), *words, "--", *words_of(sbatch), quiet=quiet)
    path = file if h5py.is_hdf5(file) else _results_path(file, output, options)
    if options.get("dry_run"):
        return {"job": None, "output": str(path.absolute()), "script": printed}
    return {"job": int(printed) if printed.strip() else None, "output": str(path.absolute())}


def _output(
    command: str,
    sweep: dict[str, Any] | Path,
    *,
    quiet: bool = False,
    with_bar: bool = False,
    **options: Any,
) -> str:
    with sweep_file(sweep) as file:
        words = [command, argument(file), *flags(options)]
        if with_bar and not quiet:
            return watched_output([find_program(), *words])
        return call(*words, quiet=quiet)


def _results_path(
    sweep: dict[str, Any] | Path, output: PathLike | None, options: dict[str, Any]
) -> Path:
    if output is not None:
        return expanded(output)
    if isinstance(sweep, Path):
        return Path(f"{sweep.stem}.h5")
    try:
        RESULTS_FOLDER.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make {RESULTS_FOLDER.absolute()}: {error.strerror}") from error
    return results_in(RESULTS_FOLDER, sweep, options.get("set"))


def _file_of(given: PathLike | xr.Dataset) -> str:
    path = given.encoding.get("source") if isinstance(given, xr.Dataset) else given
    if not isinstance(path, str | os.PathLike):
        raise InputError("pass the path of one results file, or the Dataset of one")
    return argument(path)


def _compute(
    *arguments: str,
    ranks: int | None = None,
    launcher: Words | None = None,
    progress: bool | None = None,
    **options: Any,
) -> None:
    start = _launch(ranks, launcher, options)
    command = [*start, find_program(), *arguments, *flags(options)]
    with_bar = has_screen() if progress is None else progress
    if remedy := _REMEDIES.get(watch(command, launched=bool(start), with_bar=with_bar)):
        warnings.warn(remedy, stacklevel=3)


def _launch(ranks: int | None, launcher: Words | None, options: dict[str, Any]) -> list[str]:
    """The words that come before the program."""
    if ranks is None and not launcher:
        return []
    if ranks is not None and not (isinstance(ranks, numbers.Integral) and ranks >= 1):
        raise InputError(f"ranks must be a whole number of at least 1, and is {ranks!r}")
    # Otherwise mpirun would confine all the threads of a rank to one core.
    usual = "mpirun --bind-to none" if options.get("threads") else "mpirun"
    words = words_of(launcher or os.environ.get("LEARNSWEEP_LAUNCHER") or usual)
    if not shutil.which(words[0]):
        raise ProgramError(
            f"the launcher {words[0]} is not on PATH. Install or load Open MPI or MPICH, or leave "
            "out ranks to use this machine's cores as threads."
        )
    return words if ranks is None else [*words, "-n", str(ranks)]
