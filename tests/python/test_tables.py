"""learnsweep-data and write_data: from tables and arrays to data files."""

import bz2
import gzip
import io
import lzma
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest

import learnsweep
from learnsweep.data.cli import main

CLEAN = """\
age,dose,site,diagnosis
34,1.5,north,benign
51,0.25,south,malignant
47,-2.75,east,benign
29,3,north,malignant
"""
COLUMNS = ["age", "dose", "site=north", "site=south"]
X = [[34, 1.5, 1, 0], [51, 0.25, 0, 1], [47, -2.75, 0, 0], [29, 3, 1, 0]]
Y = [-1, 1, -1, 1]
RAW = "--no-standardise --no-constant"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def stored(path):
    with h5py.File(path) as file:
        return SimpleNamespace(
            **{
                name: np.asarray((data.asstr() if data.dtype == object else data)[()]).tolist()
                for name, data in file.items()
            }
        )


@pytest.fixture
def convert(tmp_path, monkeypatch, capsys):
    """Takes a table's text, its bytes or its path. Gives the data file, or else the complaint."""
    monkeypatch.chdir(tmp_path)

    def call(table, options="", label="diagnosis", expect=0):
        if not isinstance(table, Path):
            Path("table.csv").write_bytes(table.encode() if isinstance(table, str) else table)
            table = Path("table.csv")
        Path("data.h5").unlink(missing_ok=True)
        code = main([str(table), "--label", label, "-o", "data.h5", *shlex.split(options)])
        said = capsys.readouterr()
        assert code == expect, said.err
        if code:
            assert not Path("data.h5").exists()
            return said.err
        return SimpleNamespace(said=said.out, **vars(stored("data.h5")))

    return call


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN))


def assert_clean(data):
    assert (data.columns, data.x, data.y) == (COLUMNS, X, Y)


def test_by_default_it_standardises_encodes_and_appends_a_constant(convert):
    data = convert(CLEAN)
    expected = (X - np.mean(X, axis=0)) / np.std(X, axis=0)
    assert data.x == pytest.approx(np.column_stack([expected, np.ones(4)]), abs=1e-14)
    assert (data.y, data.columns, data.label) == (Y, [*COLUMNS, "constant"], "diagnosis")
    assert (data.negative, data.positive) == (["benign"], ["malignant"])
    assert (np.multiply(data.x, data.scale) + data.offset)[:, :4] == pytest.approx(np.array(X))
    for step in ("4 rows", "+1 for 'malignant'", "Encoded", "Standardised", "constant", "N = 5"):
        assert step in data.said


def test_each_default_can_be_turned_off(convert):
    assert_clean(convert(CLEAN, RAW))
    assert convert(CLEAN, f"{RAW} --no-encode").columns == ["age", "dose"]
    assert convert(CLEAN, f"{RAW} --drop Age site").x == [[1.5], [0.25], [-2.75], [3]]


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_standardising_survives_extreme_values_and_a_fixed_column(convert, size):
    data = convert(f"a,same,y\n{size},0.1,0\n{3 * size},0.1,1\n", label="y")
    assert data.x == pytest.approx(np.array([[-1, 1], [1, 1]]))
    assert "only one value: 'same'" in data.said


SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": SEMICOLONS,
    "decimal commas and tabs": SEMICOLONS.replace(";", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Study of 2024, by site\n\n" + CLEAN,
    "title that is the label": "Diagnosis,,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\n47", "\n\n,,,\n  \n47") + ",,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "label in capitals": CLEAN.replace("diagnosis", "DIAGNOSIS"),
    "spaces": CLEAN.replace(",", " , ").replace("34", "\xa034"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "other spellings of numbers": CLEAN.replace("-2.75", "−275E-2").replace("0.25", "+.25"),
    "pandas' row numbers": clean_frame().to_csv(),
    "R's row names": '"age","dose","site","diagnosis"\n'
    + "".join(f'"{7 * i}",{line}\n' for i, line in enumerate(CLEAN.splitlines()[1:])),
    "R's row names without quotes": clean_frame().set_axis(list("pqrs")).to_csv(index_label=False),
    "R's row names and closing separators": clean_frame()
    .set_axis(list("pqrs"))
    .to_csv(index_label=False)
    .replace("\n", ",\n"),
    "R's write.table": clean_frame().to_csv(sep=" ", index_label=False, quoting=2),
    "a separator after each row": CLEAN.replace("n\n", "n,\n").replace("t\n", "t,\n"),
    "single spaces": CLEAN.replace(",", " "),
    "aligned": "".join(f" {line.replace(',', '   ')} \n" for line in CLEAN.splitlines()),
    "spaces and a tab": re.sub(r",(\w+)\n", r'\t"\1"\n', CLEAN).replace(",", "  "),
    "uneven tabs": CLEAN.replace(",", "\t").replace("\t3", "\t\t3"),
    "spaces and decimal commas": SEMICOLONS.replace(";", " "),
    "a title above spaces": "Study of 2024\n\n" + CLEAN.replace(",", " "),
    "all at once": "\ufeffStudy;;;\r\n;;;\r\n"
    + SEMICOLONS.replace("diagnosis", "Diagnosis ").replace("\n", "\r\n;;;\r\n"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_tables_as_people_save_them_read_like_the_clean_one(convert, text):
    assert_clean(convert(text, RAW))


@pytest.mark.parametrize(
    ("table", "cause", "remedy"),
    [
        (CLEAN.replace("east", "éast").encode("cp1252"), "not utf-8", "--encoding cp1252"),
        (CLEAN.encode("utf-16"), "not utf-8", "--encoding utf-16"),
        (CLEAN.replace(",", ":"), "no column 'diagnosis'", "--separator :"),
        (
            '"' + SEMICOLONS.replace(";", '","').replace("\n", '"\n"')[:-1],
            "'1,5' in row 2",
            "--decimal ,",
        ),
        (CLEAN.replace("\n34", "\nyears,mg,,\n34"), "'years' in row 2", "--skip-rows"),
        (
            CLEAN.replace("34,1.5,north,benign", "34,1.5,north,benign\n1,1,north,benign,9"),
            "row 3 has '9' in column 5",
            "--skip-rows 3",
        ),
    ],
    ids=["cp1252", "utf-16", "colons", "quoted decimal commas", "units", "a cell too many"],
)
def test_the_option_in_the_message_mends_the_table(convert, table, cause, remedy):
    message = convert(table, expect=2)
    assert cause in message
    assert remedy in message
    data = convert(table, f"{RAW} {remedy}{' 2' if remedy == '--skip-rows' else ''}")
    assert ([row[:2] for row in data.x], data.y) == ([row[:2] for row in X], Y)


@pytest.mark.parametrize(
    ("cells", "readings"),
    [
        (("1.200", "3.400"), {"--thousands .": [1200, 3400], "--decimal .": [1.2, 3.4]}),
        (("1,200", "3,400"), {"--thousands ,": [1200, 3400], "--decimal ,": [1.2, 3.4]}),
        (("1 200,5", "3,5"), {"--decimal , --thousands ' '": [1200.5, 3.5]}),
    ],
)
def test_a_mark_that_may_separate_thousands_is_never_guessed(convert, cells, readings):
    table = "a;y\n{};0\n{};1\n".format(*cells)
    message = convert(table, label="y", expect=2)
    for options, values in readings.items():
        assert options in message
        assert convert(table, f"{RAW} {options}", label="y").x == [[value] for value in values]


@pytest.mark.parametrize(
    "cells",
    [
        ("1.5", "2.5", "about 3", "1.5"),
        ("1.5", "2,5", "3", "1.5"),
        ("1", "<0.5", "<0.5", "<0.5"),
        ("12%", "5%", "12%", "5%"),
        ("$5", "$7", "$5", "$7"),
        ("R$ 5", "R$ 7", "R$ 5", "R$ 7"),
        ("7 kg", "8 kg", "7 kg", "unknown"),
        ("'1.5", "'2.5", "'1.5", "'2.5"),
        ("１．５", "２．５", "１．５", "２．５"),
        ("2024-01-02", "2024-01-03", "2024-01-02", "2024-01-03"),
    ],
    ids=lambda cells: cells[1],
)
def test_numbers_are_taken_for_text_only_on_request(convert, cells):
    table = pd.DataFrame({"a": cells, "y": Y}).to_csv(index=False)
    assert "column 'a'" in convert(table, label="y", expect=2)
    assert len(convert(table, f"{RAW} --text a", label="y").columns) == len(set(cells)) - 1


def test_a_stray_word_far_down_is_found(convert):
    rows = [f"{i / 7},{i % 2}" for i in range(5000)]
    rows[4000] = "1.2.3,0"
    assert "'1.2.3' in row 4002" in convert("\n".join(["a,y", *rows]), label="y", expect=2)


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "?", "NaN", "-", "inf", "1e999", "#DIV/0!"])
def test_missing_values_are_located_and_dropped_only_on_request(convert, cell):
    table = "Title\n" + CLEAN.replace("\n51,0.25", f"\n\n51,{cell}")
    assert "row 5, column 'dose'" in convert(table, expect=2)
    data = convert(table, f"{RAW} --drop-missing")
    assert (data.x, data.y) == ([[34, 1.5, 1], [47, -2.75, 0], [29, 3, 1]], [-1, -1, 1])
    assert "Dropped 1 row with missing values: 5" in data.said


def test_missing_labels_categories_and_codes(convert):
    assert "row 4, column 'diagnosis'" in convert(CLEAN.replace("east,benign", "east"), expect=2)
    table = CLEAN.replace("east", "NA")
    assert "row 4, column 'site'" in convert(table, expect=2)
    assert_clean(convert(table, f"{RAW} --text site"))
    table = CLEAN.replace("47", "-999.0")
    assert "row 4, column 'age'" in convert(table, "--missing -999", expect=2)


@pytest.mark.parametrize("odd", ["BENIGN", "benign.", "ｂｅｎｉｇｎ"])
def test_two_spellings_of_a_category_are_joined_to_the_commoner(convert, odd):
    table = CLEAN.replace("benign", odd, 1) + "30,1,east,benign\n"
    remedy = shlex.join(["--replace", odd, "benign"])
    assert remedy in convert(table, expect=2)
    assert convert(table, remedy).y == [*Y, -1]


@pytest.mark.parametrize(
    ("first", "last"),
    [("0", "1"), ("-1", "1"), ("9", "10"), ("B", "M"), ("no", "Yes"), ("False", "True")],
)
def test_the_class_that_sorts_last_is_positive(convert, first, last):
    table = f"a,y\n1,{last}\n2,{first}\n4,{last}\n"
    assert convert(table, label="y").y == [1, -1, 1]
    assert convert(table, f"--positive={first}", label="y").y == [-1, 1, -1]


def test_among_more_classes_the_user_may_pick(convert):
    for options in ("--positive north east", "--positive North,East"):
        assert convert(CLEAN, options, label="site").y == [1, -1, 1, 1]
    assert "never 'west'" in convert(CLEAN, "--positive west", label="site", expect=2)
    assert "every class" in convert(CLEAN, "--positive north south east", label="site", expect=2)
    assert convert(CLEAN, "--positive 29 51.0", label="age").y == [-1, 1, -1, 1]


def test_other_numbers_are_targets_and_whole_ones_get_a_warning(convert):
    data = convert(CLEAN, label="dose")
    assert data.y == [1.5, 0.25, -2.75, 3]
    assert "Warning" not in data.said
    assert "--positive" in convert(CLEAN, label="age").said


def test_more_than_two_texts_are_classes(convert):
    data = convert(CLEAN, label="site")
    assert (data.y, data.classes) == ([1, 2, 0, 1], ["east", "north", "south"])
    assert not hasattr(data, "positive")
    assert "3 classes" in data.said
    assert "  'east': 1 row\n  'north': 2 rows\n  'south': 1 row\n" in data.said
    assert "may be a slip: 'east', 'south'." in data.said


def numbered(labels):
    return pd.DataFrame({"a": np.sin(range(len(labels))), "y": labels}).to_csv(index=False)


@pytest.mark.parametrize("option", ["--classes", "--text y"])
def test_numbers_are_classes_on_request_and_keep_their_order(convert, option):
    table = numbered([10, 2, -1, 2, 10, -1])
    data = convert(table, option, label="y")
    assert (data.y, data.classes) == ([2, 1, 0, 1, 2, 0], ["-1", "2", "10"])
    assert "Warning" not in data.said
    assert convert(table, f"{option} --positive 2", label="y").y == [-1, 1, -1, 1, -1, -1]
    two = convert(numbered([7, 3, 7]), option, label="y")
    assert (two.y, hasattr(two, "classes")) == ([1, -1, 1], False)


def test_spellings_of_one_number_are_one_class(convert):
    data = convert(numbered(["1", "1.0", "02", "2", "2.5", "+2.50"]), "--classes", label="y")
    assert (data.y, data.classes) == ([0, 0, 1, 1, 2, 2], ["1", "2", "2.5"])


@pytest.mark.parametrize(
    ("labels", "is_hinted"),
    [
        ([3, 5, 8, 5], True),
        (np.arange(300) % 100, True),
        (np.arange(300) % 100 + 1.0, True),
        (np.arange(300) % 100 + 18, False),
        (np.arange(300) ** 2 % 997, False),
        (np.arange(30) % 3 / 2, False),
    ],
)
def test_numbers_that_look_like_classes_stay_targets_and_get_a_hint(
    convert, capsys, labels, is_hinted
):
    data = convert(numbered(labels), label="y")
    assert (data.y, hasattr(data, "classes")) == (list(labels), False)
    assert ("--classes" in data.said) == is_hinted
    for classes in (None, False):
        learnsweep.write_data("d.h5", np.ones((len(labels), 2)), labels, classes=classes)
        assert stored("d.h5").y == list(labels)
        assert ("classes=True" in capsys.readouterr().out) == (is_hinted and classes is None)


def test_there_may_be_a_thousand_classes_and_no_more(convert):
    labels = np.arange(2002) % 1001
    assert "1001 different values" in convert(numbered(labels), "--classes", "y", expect=2)
    assert convert(numbered(labels % 1000), "--classes", "y").y == list(labels % 1000)


def test_a_missing_class_is_no_class(convert):
    table = numbered(["a", "b", "NA", "c", "", "a"])
    assert "row 4, column 'y'" in convert(table, label="y", expect=2)
    data = convert(table, "--drop-missing", label="y")
    assert (data.y, data.classes) == ([0, 1, 2, 0], ["a", "b", "c"])


def test_classes_that_a_format_declares_need_no_option(convert):
    labels, column = [10, 2, 1, 2], [0.5, 3, 1, 2]
    rows = "".join(f"{a},{y}\n" for a, y in zip(column, labels, strict=True))
    head = "@relation r\n@attribute a real\n@attribute y {1,2,10,11}\n@data\n"
    Path("t.arff").write_text(head + rows)
    pd.DataFrame({"a": column, "y": pd.Categorical(map(str, labels))}).to_parquet("t.parquet")
    np.savez("t.npz", a=column, y=np.eye(12, dtype=np.float32)[labels])
    for name in ("t.arff", "t.parquet", "t.npz"):
        data = convert(Path(name), RAW, label="y")
        assert (data.y, data.classes, data.columns) == ([2, 1, 0, 1], ["1", "2", "10"], ["a"])


ANIMALS = ["emu", "cat", "Dog", "cat"]
SEVERAL = {
    "texts": (ANIMALS, None, ["cat", "Dog", "emu"]),
    "bytes": (np.array([b"e", b"c", b"d", b"c"], object), None, ["c", "d", "e"]),
    "bytes beyond ASCII": (np.char.encode(["é", "c", "d", "c"]), None, ["c", "d", "é"]),
    "numbers": ([10, 1, 2, 1], True, ["1", "2", "10"]),
    "floats in a column": (np.array([[2], [0], [1], [0]], np.float32), True, ["0", "1", "2"]),
    "numbers as text": (["10", "1", "2", "1"], None, ["1", "2", "10"]),
    "a categorical": (pd.Categorical([9, 1, 5, 1], [1, 3, 5, 9]), None, ["1", "5", "9"]),
    "a frame": (pd.DataFrame({"y": [9, 1, 5, 1]}, dtype="category"), None, ["1", "5", "9"]),
    "places and names": ([2, 0, 1, 0], np.array(["z", "y", "x"]), ["z", "y", "x"]),
    "names and their order": (["x", "z", "y", "z"], list("zwyx"), ["z", "y", "x"]),
    "numbers and their order": ([1, 3, 2, 3], [3, 2, 1], ["3", "2", "1"]),
    "one-hot": (np.eye(3)[[2, 0, 1, 0]], None, ["0", "1", "2"]),
    "one-hot with names": (np.eye(3, dtype=bool)[[2, 0, 1, 0]], [2, 1, 0], ["2", "1", "0"]),
    "dummies": (pd.get_dummies(list("rpqp")), None, ["p", "q", "r"]),
}


@pytest.mark.parametrize(("y", "classes", "names"), SEVERAL.values(), ids=SEVERAL)
def test_write_data_takes_several_classes_in_any_form(tmp_path, capsys, y, classes, names):
    learnsweep.write_data(tmp_path / "d.h5", X, y, classes=classes)
    data = stored(tmp_path / "d.h5")
    assert (data.x, data.y, data.classes) == (X, [2, 0, 1, 0], names)
    counts = re.findall(r"^  '?(.*?)'?: (\d) row", capsys.readouterr().out, re.MULTILINE)
    assert counts == list(zip(names, "211", strict=True))


@pytest.mark.parametrize(
    ("y", "classes", "cause"),
    [
        ([0, 1, 2, 3], list("abc"), r"y\[3\] is neither a name"),
        ([0, -1, 2, 0.5], list("abc"), r"y\[1\] is neither a name.* like 1 more"),
        (list("abcd"), list("abc"), r"y\[3\] is neither a name"),
        ([0, 1, 2, 0], list("aba"), "'a' more than once"),
        ([0, 1, 2, 0], 3, "True, False or a list of names"),
        (np.eye(4), list("abc"), "4 columns, but classes has 3"),
    ],
)
def test_write_data_refuses_names_that_do_not_fit(tmp_path, y, classes, cause):
    with pytest.raises(learnsweep.InputError, match=cause):
        learnsweep.write_data(tmp_path / "d.h5", X, y, classes=classes)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "the table is empty"),
        (CLEAN.splitlines()[0], "no rows of data"),
        (CLEAN.replace("diagnosis", "diagnose"), "Did you mean 'diagnose'?"),
        (CLEAN.partition("\n")[2], "--header none"),
        (CLEAN.replace("site", "diagnosis"), "2 columns are called 'diagnosis'"),
        (CLEAN.replace("malignant", "benign"), "nothing to learn"),
        (CLEAN.replace("south", '"south'), "quotation mark is never closed"),
        (CLEAN.replace(".", ","), "decimal comma"),
        (CLEAN.replace("\n", "\nrow,").removesuffix("row,"), "their own names"),
        ("Title\n" + CLEAN + "1,2,east,benign\n" * 200 + "1,2,3,4,5,6\n", "line 207"),
        (",a,diagnosis\n0.31,2,0\n0.77,4,1\n", "column 1, which has no name"),
        (";a;diagnosis\n0,31;2;0\n0,77;4;1\n", "column 1, which has no name"),
        ("name,diagnosis\nu,0\nv,1\nw,0\nx,1\nz,0\n", "--drop name"),
        (CLEAN.replace("east", "2 km"), "--text site"),
    ],
    ids=lambda text: text if "\n" not in text else "",
)
def test_a_table_that_cannot_be_used_names_the_cause(convert, table, cause):
    assert cause in convert(table, expect=2)


def advised(message, flag, values=1):
    """The option as the message spells it."""
    words = shlex.shlex(message[message.index(flag) :], posix=True)
    words.whitespace_split, words.commenters = True, ""
    return shlex.join(words.get_token() for _ in range(values + 1))


def test_row_names_with_a_missing_label_shift_no_column(convert):
    table = '"u","v","y"\n"1",4,7,0\n"2",5,9,\n"3",6,8,1\n'
    message = convert(table, label="y", expect=2)
    assert "row 3, column 'y'" in message
    assert "--drop-missing" in message
    data = convert(table, f"{RAW} --drop-missing", label="y")
    assert (data.x, data.y) == ([[4, 7], [6, 8]], [-1, 1])


ROW_NAMES = {"counts": [1, 2, 3, 4], "a subset": [3, 7, 8, 20], "words": list("pqrs")}


@pytest.mark.parametrize("rows", ROW_NAMES.values(), ids=ROW_NAMES)
@pytest.mark.parametrize("separator", ",; \t")
@pytest.mark.parametrize("remarks", [[None] * 4, [None, "late", None, None]], ids=["empty", "rare"])
def test_row_names_and_an_empty_last_column_shift_no_column(convert, rows, separator, remarks):
    frame = clean_frame().set_axis(rows).assign(remark=remarks)
    table = frame.to_csv(sep=separator, index_label=False)
    for label, options in (("diagnosis", ""), ("dose", "--drop remark"), ("remark", "")):
        message = convert(table, options, label=label, expect=2)
        assert "--row-names no" in message
    assert_clean(convert(table, f"{RAW} --drop remark {advised(message, '--row-names')}"))


@pytest.mark.parametrize("separator", " \t")
def test_row_names_and_an_empty_column_between_blanks_shift_no_column(convert, separator):
    frame = clean_frame().set_axis(ROW_NAMES["counts"])
    frame.insert(1, "remark", None)
    table = frame.to_csv(sep=separator, index_label=False)
    advice = advised(convert(table, "--drop remark", expect=2), "--row-names")
    assert_clean(convert(table, f"{RAW} --drop remark {advice}"))


@pytest.mark.parametrize("separator", ", \t")
@pytest.mark.parametrize("quoting", [0, 1])
def test_a_counter_and_closing_separators_are_not_taken_for_row_names(convert, separator, quoting):
    frame = clean_frame().set_axis(ROW_NAMES["counts"])
    names, _, rows = frame.to_csv(sep=separator, index_label="no", quoting=quoting).partition("\n")
    table = names + "\n" + rows.replace("\n", separator + "\n")
    assert "--row-names no" in convert(table, expect=2)
    assert_clean(convert(table, f"{RAW} --row-names no --drop no"))


def test_no_advice_shifts_a_column(convert):
    """Decimal commas push a row's last cell beyond the names."""
    assert "--drop" not in convert("a,y\n7,5,0\n2,25,1\n4,5,1\n", label="y", expect=2)
    assert "--drop" not in convert("a,y,\n7,5,0,\n2,25,1,\n4,5,1,\n", label="y", expect=2)
    assert "'y' has no values" in convert('"a","y"\n"1",5,\n"2",7,\n', label="y", expect=2)
    table = CLEAN + "30,1,5,east,benign\n31,2,5,east,benign\n"
    message = convert(table, expect=2)
    assert "--drop" not in message
    assert_clean(convert(table, f"{RAW} {advised(message, '--skip-rows', 2)}"))


def test_advice_works_for_values_that_begin_with_a_dash(convert):
    table = CLEAN.replace("-2.75", '"-2,75"')
    assert_clean(convert(table, f"{RAW} {advised(convert(table, expect=2), '--replace', 2)}"))


def test_advice_on_an_unnamed_column_gives_the_clean_table(convert):
    table = clean_frame().set_axis([0.5, 0.1, 0.7, 0.2]).to_csv()
    assert_clean(convert(table, f"{RAW} {advised(convert(table, expect=2), '--drop')}"))


@pytest.mark.parametrize(
    "numbers", [range(1, 31), range(130, 100, -1), [*range(20), *range(25, 35)]]
)
def test_a_column_that_counts_the_rows_is_left_out_unless_kept(convert, numbers):
    frame = pd.DataFrame({"No": numbers, "a": np.arange(30) % 7, "y": np.arange(30) // 15})
    table = frame.assign(a=frame["a"].mask(frame.index % 3 == 0)).to_csv(index=False)
    data = convert(table, f"{RAW} --drop-missing", label="y")
    assert data.columns == ["a"]
    kept = convert(table, f"{RAW} --drop-missing {advised(data.said, '--keep')}", label="y")
    assert kept.x == frame[frame.index % 3 > 0][["No", "a"]].to_numpy().tolist()
    assert convert(table, "--drop-missing --drop a", label="No").y == list(numbers)


@pytest.mark.parametrize(
    ("first", "second", "varies"),
    [
        (0.3, 0.1 + 0.2, False),
        (-1, -0.999999999999999, False),
        (1e-30, 1.000001e-30, True),
        (10**15, 10**15 + 1, True),
    ],
)
def test_rounding_makes_no_feature(convert, first, second, varies):
    data = convert(f"a,b,y\n1,{first},0\n5,{second},1\n2,{first},1\n", label="y")
    assert ("b" in data.columns) == varies


@pytest.mark.parametrize(
    "pair",
    [("9th", "College"), ("<=50K", ">50K"), ("'-1'", "'1'"), ("1_1", "1_2"), ("10-19", "65+")],
    ids=str,
)
def test_ranks_bands_and_codes_are_categories(convert, pair):
    data = convert("a,y\n{0},{1}\n{1},{0}\n".format(*pair), RAW, label="y")
    assert (data.columns, data.x, data.y) == ([f"a={pair[1]}"], [[0], [1]], [1, -1])


def test_white_space_needs_no_option_without_names(convert):
    for table in (' 1.5  3\t"old oak"\n 2.5  4\t"elm"\n', "  1.5 3 oak \n2.5\t4   elm\n"):
        data = convert(table, f"{RAW} --header none", label="3")
        assert (data.x, data.y) == ([[1.5, 3], [2.5, 4]], [1, -1])


@pytest.mark.parametrize("mark", [", ", "\t"])
def test_spaces_within_cells_part_no_columns(convert, mark):
    table = "tree kind|y\nold oak|0\nred elm|1\n".replace("|", mark)
    assert convert(table, RAW, label="y").columns == ["tree kind=red elm"]


ARFF = """\
% A comment
@relation study
@attribute age numeric
@attribute dose real
@attribute site {north,south,east}
@attribute diagnosis {malignant,benign}
@data
""" + CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("t.csv.gz", gzip.compress),
        ("t.csv.bz2", bz2.compress),
        ("t.xz", lzma.compress),
        ("t.arff", bytes),
        ("t.arff.gz", gzip.compress),
    ],
)
def test_arff_and_compressed_text(convert, name, pack):
    Path(name).write_bytes(pack((ARFF if "arff" in name else CLEAN).encode()))
    assert_clean(convert(Path(name), RAW))
    assert main([name, "--label", "diagnosis"]) == 0
    assert stored("t.h5").y == Y


def test_arff_says_which_numbers_are_categories(convert):
    head = "@relation r\n@attribute a {1,2,3}\n@attribute y {+1,-1}\n@data\n"
    Path("t.arff").write_text(head + "1,-1\n2,+1\n?,+1\n3,-1\n")
    assert "row 3, column 'a'" in convert(Path("t.arff"), label="y", expect=2)
    data = convert(Path("t.arff"), f"{RAW} --drop-missing", label="y")
    assert (data.x, data.y) == ([[0, 0], [1, 0], [0, 1]], [-1, 1, -1])


def test_the_advice_on_libsvm_converts_the_file(convert):
    Path("my t.svm").write_text("-1 1:2 3:0.5\n+1 2:7\n")
    message, script, command = convert(Path("my t.svm"), expect=2).splitlines()
    assert "LIBSVM" in message
    subprocess.run([sys.executable, *shlex.split(script)[1:]], check=True)
    assert main([*shlex.split(command)[1:], *RAW.split()]) == 0
    assert (stored("my t.h5").x, stored("my t.h5").y) == ([[2, 0, 0.5], [0, 7, 0]], [-1, 1])


def edit_workbook(part, old, new):
    with zipfile.ZipFile("book.xlsx") as book:
        parts = {name: book.read(name) for name in book.namelist()}
    parts[part], count = re.subn(old, new, parts[part], count=1)
    assert count
    with zipfile.ZipFile("book.xlsx", "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)


def test_a_workbook_with_an_empty_fill(convert):
    clean_frame().to_excel("book.xlsx", index=False)
    edit_workbook("xl/styles.xml", rb"<fill>.*?</fill>", b"<fill/>")
    assert_clean(convert(Path("book.xlsx"), RAW))


def test_formulas_without_stored_values_are_named(convert):
    clean_frame().astype(object).replace(0.25, "=1/4").to_excel("book.xlsx", index=False)
    assert "cell B3 has a formula" in convert(Path("book.xlsx"), "--drop-missing", expect=2)
    assert convert(Path("book.xlsx"), "--drop dose").y == Y
    edit_workbook("xl/worksheets/sheet1.xml", rb"</f><v ?(/>|></v>)", b"</f><v>0.25</v>")
    assert_clean(convert(Path("book.xlsx"), RAW))


@pytest.mark.parametrize("name", ["t.xlsx", "t.npz", "t.csv.gz"])
def test_damage_anywhere_gives_a_message_or_the_right_table(tmp_path, name):
    path, output = tmp_path / name, tmp_path / "d.h5"
    frame = pd.DataFrame(X).assign(y=Y)
    if name == "t.npz":
        np.savez_compressed(path, x=X, y=Y)
    else:
        (frame.to_excel if name == "t.xlsx" else frame.to_csv)(path, index=False)
    whole = path.read_bytes()
    for place in np.random.default_rng(1).choice(len(whole), 40, replace=False):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        code = main([str(path), "--label", "y", "-o", str(output), *RAW.split()])
        assert code == 2 or (stored(output).x, stored(output).y) == (X, Y)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="a type of NumPy 2")
def test_write_data_takes_numpys_strings(tmp_path):
    y = np.array(["1_1", "1_2", "1_1", "1_2"], dtype=np.dtypes.StringDType())
    learnsweep.write_data(tmp_path / "d.h5", X, y)
    assert (stored(tmp_path / "d.h5").y, stored(tmp_path / "d.h5").positive) == (Y, ["1_2"])


def test_a_table_without_names(convert):
    data = convert(CLEAN.partition("\n")[2], f"{RAW} --header none", label="4")
    assert (data.x, data.y) == (X, Y)


def test_a_workbook_with_notes_a_title_and_a_gap(convert):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="Notes")
        pd.DataFrame(["Study"]).to_excel(book, sheet_name="Data", header=False, index=False)
        clean_frame().to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    assert_clean(convert(Path("book.xlsx"), RAW))
    with pd.ExcelWriter("book.xlsx", mode="a") as book:
        clean_frame().replace(0.25, np.nan).to_excel(book, sheet_name="More", index=False)
    assert "--sheet Data" in convert(Path("book.xlsx"), expect=2)
    assert "row 3, column 'dose'" in convert(Path("book.xlsx"), "--sheet more", expect=2)


@pytest.mark.parametrize(
    "types",
    [{}, {"age": "Int64", "dose": "float32", "site": "category"}, {"age": str, "dose": "Float64"}],
)
def test_parquet_in_any_types(convert, types):
    frame = clean_frame().astype(types)
    frame.set_axis([9, 3, 5, 1]).to_parquet("table.parquet")
    assert_clean(convert(Path("table.parquet"), RAW))
    frame.loc[1, "dose"] = None
    frame.to_parquet("table.parquet")
    assert "row 2, column 'dose'" in convert(Path("table.parquet"), expect=2)


def test_arrays_of_images_keep_their_bytes(convert):
    images = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
    np.savez("images.npz", X=images, Y=[3, 8, 3, 8], classes=[3, 8])
    data = convert(Path("images.npz"), RAW, label="y")
    assert (data.x, data.y) == (images.reshape(4, 6).tolist(), Y)
    assert "Left out 'classes'" in data.said
    with h5py.File("data.h5") as file:
        assert file["x"].dtype == np.uint8


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".xls"])
def test_a_missing_or_mislabelled_file_is_named(convert, suffix):
    path = Path(f"table{suffix}")
    assert str(path) in convert(path, expect=2)
    path.write_text(CLEAN)
    assert str(path) in convert(path, expect=2)


def test_the_installed_command_replaces_only_data_files(tmp_path):
    def command(*options):
        program = Path(sys.executable).with_name("learnsweep-data")
        arguments = [program, "my table.csv", "--label", "diagnosis", *options]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "my table.csv").write_text(CLEAN)
    learnsweep.write_data(tmp_path / "my table.h5", np.eye(2), [0, 1])
    assert command().returncode == 0
    assert stored(tmp_path / "my table.h5").y == Y
    assert command("-o", "my table.csv").returncode == 2
    assert (tmp_path / "my table.csv").read_text() == CLEAN
    assert {path.name for path in tmp_path.iterdir()} == {"my table.csv", "my table.h5"}


@pytest.mark.parametrize(
    ("y", "positive", "expected"),
    [
        ([0, 1, 0, 1], None, Y),
        ([False, True, False, True], None, Y),
        (pd.Series(["b", "m", "b", "m"], dtype="category"), None, Y),
        ([[-1], [1], [-1], [1]], None, Y),
        ([0, 1, 2, 3], [1, 3], Y),
        ([0, 1, 0, 1], 0, [1, -1, 1, -1]),
        (["a", "b", "c", "b"], "b", Y),
        (["1_1", "1_2", "2_1", "1_2"], "1_2", Y),
        ([0.5, 1, 2, 3], None, [0.5, 1, 2, 3]),
        (["0.5", "1", "2", "3"], None, [0.5, 1, 2, 3]),
        (np.eye(2)[[0, 1, 0, 1]], None, Y),
        (pd.get_dummies(list("abcb")), "b", Y),
    ],
)
def test_write_data_keeps_x_and_maps_classes(tmp_path, y, positive, expected):
    learnsweep.write_data(tmp_path / "d.h5", pd.DataFrame(X, columns=COLUMNS), y, positive=positive)
    data = stored(tmp_path / "d.h5")
    assert (data.columns, data.x, data.y) == (COLUMNS, X, expected)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2], [0, 1], "examples × features"),
        ([[1, 2], [3]], [0, 1], "not a rectangular array"),
        (np.eye(2), [0, 1, 0], "each of the 2 rows"),
        ([[1, 2], [3, np.nan]], [0, 1], r"x\[1, 1\] is missing"),
        ([[1, np.inf], [3, 4]], [0, 1], r"x\[0, 1\] is not finite"),
        (np.ma.masked_equal(np.eye(2), 0), [0, 1], r"x\[0, 1\] is masked"),
        (np.eye(2) * 1j, [0, 1], "complex"),
        ([["a", 1], ["b", 2]], [0, 1], "only numbers"),
        (np.eye(2), ["a", None], r"y\[1\] is missing"),
        (np.eye(3), ["a", " ", "c"], r"y\[1\] is missing"),
        (np.eye(3), pd.Categorical([1, 2, None]), r"y\[2\] is missing"),
        (np.eye(3), [[1, 0, 0], [0, 1, 1], [0, 0, 1]], r"y\[1\] has not"),
        (np.eye(2), [[0.5, 2], [1, 0]], r"y\[0\] has not"),
        (np.ones((1001, 2)), [f"c{i}" for i in range(1001)], "at most 1000 classes"),
    ],
)
def test_write_data_refuses_bad_arrays_and_keeps_the_old_file(tmp_path, x, y, cause):
    learnsweep.write_data(tmp_path / "d.h5", X, Y)
    with pytest.raises(learnsweep.InputError, match=cause):
        learnsweep.write_data(tmp_path / "d.h5", x, y)
    assert stored(tmp_path / "d.h5").x == X


def test_write_data_does_not_replace_a_results_file(tmp_path):
    with h5py.File(tmp_path / "results.h5", "w") as file:
        file["status"] = [1]
    with pytest.raises(learnsweep.InputError, match="not a data file"):
        learnsweep.write_data(tmp_path / "results.h5", X, Y)
    assert stored(tmp_path / "results.h5").status == [1]
