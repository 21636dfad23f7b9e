"""The steps from a table to a data file. Each prints what it did."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._types import InputError
from .cells import Notation, as_text, in_order
from .columns import Column, choose_notation, read_column
from .features import features_of
from .file import store
from .labels import Labels, class_counts, class_hint, labels_of
from .layout import matching, no_such_column
from .options import Options
from .tables import read_table
from .wording import counted, listed, option, shown, some


def _places(names: list[str], wanted: Sequence[str]) -> set[int]:
    for name in wanted:
        if not matching(names, name):
            raise no_such_column(names, name)
    return {place for name in wanted for place in matching(names, name)}


def _counts_rows(column: Column) -> bool:
    """Whole numbers that rise or fall by one from row to row, but for a few rows that are gone."""
    if column.is_text or len(values := column.values[~column.missing]) < 10:
        return False
    steps = np.diff(values.astype(np.float64))
    steps *= np.sign(steps[0])
    return bool((steps >= 1).all() and (steps == 1).mean() >= 0.8 and (values % 1 == 0).all())


def _complete(
    columns: list[Column], label: Column, cells: pd.DataFrame, options: Options
) -> list[Column]:
    """The columns without the rows in which a value is missing."""
    if label.missing.all():
        raise InputError(f"the label {shown(label.name)} has no values")
    for column in columns:
        if column.missing.all():
            raise InputError(
                f"column {shown(column.name)} has no values. "
                f"Leave it out with {option('--drop', column.name)}"
            )
    missing = np.column_stack([column.missing for column in columns])
    gaps = missing.any(axis=1)
    if not gaps.any():
        return columns
    rows = np.flatnonzero(gaps)
    if gaps.all() or not options.drop_missing:
        lines = [f"{counted(missing.sum(), 'value')} missing, in {len(rows)} of {len(cells)} rows:"]
        for index, place in np.argwhere(missing[rows[:10]])[:10]:
            cell = as_text(cells.iloc[rows[index], place])
            where = f"row {cells.index[rows[index]]}, column {shown(columns[place].name)}"
            lines.append(f"  {where}: {shown(cell) if cell else 'empty'}")
        counts = missing.sum(axis=0)
        worst = [place for place in np.argsort(-counts, kind="stable") if counts[place]]
        if missing.sum() > 10:
            tally = [f"{counts[place]} in {shown(columns[place].name)}" for place in worst]
            lines.append(f"  and more. In all, {listed(tally)}")
        by_rows = "" if gaps.all() else "those rows with --drop-missing, or "
        lines.append(f"Leave out {by_rows}a column with --drop COLUMN")
        if any(columns[place].is_text for place in worst):
            lines[-1] += ". With --text COLUMN, a word such as 'NA' is a category"
        raise InputError("\n".join(lines))
    numbers = some(cells.index[rows].tolist())
    print(f"Dropped {counted(len(rows), 'row')} with missing values: {numbers}.")
    return [replace(c, values=c.values[~gaps], missing=c.missing[~gaps]) for c in columns]


def _labels(column: Column, notation: Notation, are_classes: bool, options: Options) -> Labels:
    name, classes = f"the label {shown(column.name)}", in_order(column.values)
    positive: list[object] = []
    for given in map(as_text, options.positive):
        whole = matching(list(map(as_text, classes)), given) or notation.number(given) in classes
        for word in [given] if whole else map(as_text, given.split(",")):
            if column.is_text:
                positive += [classes[place] for place in matching(classes, word)] or [word]
            else:
                number = notation.number(word)
                positive.append(word if number is None else number)
    labels = labels_of(column.values, name, positive, are_classes)
    if labels.classes:
        print(class_counts(labels, f"The label {shown(column.name)}"))
        return labels
    if labels.positive:
        count = int((labels.y > 0).sum())
        print(
            f"The label {shown(column.name)} is +1 for {some(labels.positive)} "
            f"({counted(count, 'row')}), and -1 for {some(labels.negative)} "
            f"({counted(len(labels.y) - count, 'row')})."
        )
        return labels
    print(
        f"The label {shown(column.name)} is a regression's target, from {shown(classes[0])} to "
        f"{shown(classes[-1])}. It is stored as it is."
    )
    if hint := class_hint(
        labels.y, "give --classes, or choose those that become +1 with --positive"
    ):
        print(hint)
    return labels


def convert(source: Path, output: Path, options: Options) -> None:
    if output.exists() and output.samefile(source):
        raise InputError("the output would replace the table. Choose another name with -o")
    table = read_table(source, options)
    cells, names = table.cells, list(table.cells.columns)
    print(f"Read {counted(len(cells), 'row')} and {counted(len(names), 'column')} from {source}.")

    if unknown := [row for row in options.skip_rows if row not in cells.index]:
        raise InputError(f"--skip-rows names {some(unknown)}, but that is not a row of data")
    if options.skip_rows:
        cells = cells.drop(index=list(options.skip_rows))
        print(f"Skipped {counted(len(set(options.skip_rows)), 'row')} on request.")
        if not len(cells):
            raise InputError("--skip-rows leaves no rows of data")
    label, *twins = _places(names, [options.label])
    if twins:
        raise InputError(f"{len(twins) + 1} columns are called {shown(options.label)}. Rename one")
    dropped, texts = _places(names, options.drop), _places(names, options.text)
    texts |= set(table.texts)
    if label in dropped:
        raise InputError(f"{shown(names[label])} is the label, so it cannot be dropped")
    if dropped:
        print(f"Left out {some([names[place] for place in sorted(dropped)])} on request.")

    kept = [place for place in range(len(names)) if place not in dropped]
    undeclared = cells.iloc[:, [place for place in kept if place not in texts]]
    notation = choose_notation(undeclared, table.separator, options)
    read = {
        place: read_column(names[place], cells.iloc[:, place], place in texts, notation, options)
        for place in kept
    }
    # In a table that is sorted by its label, a row's number would give that away.
    for place in sorted(set(kept) - {label} - _places(names, options.keep)):
        if _counts_rows(read[place]):
            kept.remove(place)
            print(
                f"Left out {shown(names[place])}, which only counts the rows. "
                f"To keep it, give {option('--keep', names[place])}"
            )
    columns = [read[place] for place in kept]
    columns = _complete(columns, read[label], cells.iloc[:, kept], options)
    are_classes = options.classes or isinstance(cells.dtypes.iloc[label], pd.CategoricalDtype)
    labels = _labels(columns.pop(kept.index(label)), notation, are_classes, options)
    features = features_of(columns, options)
    x = features.pop("x")
    store(output, x, labels, features | {"label": names[label]})
    print(f"Wrote {output}: {len(x)} examples with N = {x.shape[1]} features, as {x.dtype}.")
