"""Runs the program on the sweeps, and keeps the results for the next time."""

import hashlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

import learnsweep
from learnsweep.driver.stability_table import stability_frame


class RunError(Exception):
    """A sweep did not finish."""


@dataclass
class Runs:
    program: Path
    sweeps: Path
    folder: Path
    _opened: dict[str, xr.Dataset] = field(default_factory=dict)

    def results(self, name: str) -> xr.Dataset:
        """The finished results of jobs/sweeps/NAME.yaml."""
        if name not in self._opened:
            path = self._output(name, ".h5")
            print(f"== {name}", file=sys.stderr, flush=True)
            self._call("run", name, "-o", path)
            self._opened[name] = learnsweep.open(path)
        return self._opened[name]

    def theory(self, name: str) -> pd.DataFrame:
        """A row for each point and time of the sweep, with no simulation."""
        return pd.read_csv(io.BytesIO(self._call("theory", name)))

    def audit(self, name: str) -> list[dict[str, Any]]:
        """The audit's entry for each point of the sweep."""
        path = self._output(name, ".audit.json")
        if not path.exists():
            print(f"== audit of {name}", file=sys.stderr, flush=True)
            draft = path.with_suffix(".part")
            draft.write_bytes(self._call("audit", name, "--json"))
            draft.replace(path)
        entries: list[dict[str, Any]] = json.loads(path.read_bytes())["points"]
        return entries

    def stability(self, name: str, critical: str | None = None) -> pd.DataFrame:
        """The fixed points of the sweep's flows."""
        options = ["--critical", critical] if critical else []
        return stability_frame(self._call("stability", name, *options).decode())

    def _output(self, name: str, suffix: str) -> Path:
        """Results of another build or sweep file would not test this one, so they are removed."""
        inputs = self.program.read_bytes() + (self.sweeps / f"{name}.yaml").read_bytes()
        digest = hashlib.sha256(inputs).hexdigest()
        stamp = self.folder / f"{name}.sha256"
        if not stamp.exists() or stamp.read_text() != digest:
            for stale in (".h5", ".audit.json"):
                (self.folder / f"{name}{stale}").unlink(missing_ok=True)
            stamp.write_text(digest)
        return self.folder / f"{name}{suffix}"

    def _call(self, command: str, name: str, *options: str | Path) -> bytes:
        sweep = self.sweeps / f"{name}.yaml"
        done = subprocess.run(
            [self.program, command, sweep, *options], stdout=subprocess.PIPE, check=False
        )
        if done.returncode:
            raise RunError(f"`learnsweep {command} {sweep}` exited with {done.returncode}")
        return done.stdout


def one(ds: xr.Dataset, at: float | None = None, **keys: Any) -> xr.Dataset:
    """The requested replicas of the one point with these keys, at the time `at` if given."""
    chosen = learnsweep.select(ds, **keys)
    if chosen.sizes["point"] != 1:
        raise learnsweep.InputError(f"{chosen.sizes['point']} points have {keys}, and not one")
    point = chosen.isel(point=0)
    point = point.isel(
        replica=slice(int((point["status"] != learnsweep.Status.NOT_REQUESTED).sum()))
    )
    return point if at is None else point.sel(alpha=at)


def largest(ds: xr.Dataset, at: float | None = None, **keys: Any) -> xr.Dataset:
    """The same, of the largest N."""
    return one(ds, at, N=int(learnsweep.select(ds, **keys)["N"].max()), **keys)
