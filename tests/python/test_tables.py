"""learnsweep-data and write_data: from tables and arrays to data files."""

import io
import shlex
import subprocess
import sys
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
        (CLEAN.replace(",", " "), "no column 'diagnosis'", "--separator space"),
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
    ids=["cp1252", "utf-16", "spaces", "quoted decimal commas", "units", "a cell too many"],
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


def test_among_more_classes_the_user_picks(convert):
    assert "--positive" in convert(CLEAN, label="site", expect=2)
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


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "the table is empty"),
        (CLEAN.splitlines()[0], "no rows of data"),
        (CLEAN.replace("diagnosis", "diagnose"), "Did you mean 'diagnose'?"),
        (CLEAN.partition("\n")[2], "--header none"),
        (CLEAN.replace("site", "diagnosis"), "2 columns are called 'diagnosis'"),
        (CLEAN.replace("malignant", "benign"), "nothing to learn"),
        (CLEAN.replace("south", '"south'), "quotation mark in row 3"),
        (CLEAN.replace(".", ","), "decimal comma"),
        (CLEAN.replace("\n", "\nrow,").removesuffix("row,"), "as R writes them"),
        (",a,diagnosis\n0.31,2,0\n0.77,4,1\n", "column 1, which has no name"),
        (";a;diagnosis\n0,31;2;0\n0,77;4;1\n", "column 1, which has no name"),
        ("name,diagnosis\nu,0\nv,1\nw,0\nx,1\nz,0\n", "--drop name"),
        (CLEAN.replace("east", "2nd ward"), "--text site"),
    ],
    ids=lambda text: text if "\n" not in text else "",
)
def test_a_table_that_cannot_be_used_names_the_cause(convert, table, cause):
    assert cause in convert(table, expect=2)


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
        ([0.5, 1, 2, 3], None, [0.5, 1, 2, 3]),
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
        (np.eye(3), ["a", "b", "c"], "3 classes"),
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
