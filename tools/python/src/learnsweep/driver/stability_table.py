"""The CSV of `learnsweep stability` as a DataFrame."""

import io

import pandas as pd


def stability_frame(table: str) -> pd.DataFrame:
    """A number that is missing is NaN, and a missing text is empty."""
    frame = pd.read_csv(io.StringIO(table), dtype=str, keep_default_na=False)
    for name, fields in frame.items():
        try:
            # Python's own conversion gives back exactly the numbers of the sweep.
            frame[name] = [str(f) if name == "note" else float(f or "nan") for f in fields]
        except ValueError:
            # The program guards a formula such as -h from spreadsheets.
            frame[name] = fields.str.removeprefix("'")
    return frame
