"""`ferrule fit`, on tables as people save them."""

import csv
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

SIZE = [10.5, 15.25, -20, 25.75, 30, 35.5]
WEIGHT = [1200, 1350, 980, 1500, 2100, 1720]
PRICE = [1003.25, 1005.5, 1010.125, 1008, 1014.75, 1022]
ROWS = [["Größe", "Weight", "Price"], *([str(cell) for cell in row] for row in zip(SIZE, WEIGHT, PRICE, strict=True))]
DESIGN = np.column_stack([np.ones(6), SIZE, WEIGHT])
COEFFICIENTS = np.linalg.lstsq(DESIGN, PRICE, rcond=None)[0]


def saved(separator=",", end="\n", cell=lambda text: text):
    return "".join(separator.join(map(cell, row)) + end for row in ROWS)


def grouped(text):
    return f"{float(text):,}" if text[-1].isdigit() else text


def write(text, name="t.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.fixture
def fit(ferrule):
    return lambda flags, *more: json.loads(ferrule(f"fit t.csv --json {flags}", *more))


CLEAN = saved()
SAME_TABLES = {
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "decimal commas": saved(";").replace(".", ","),
    "decimal commas in quotes": saved(cell=lambda text: f'"{text.replace(".", ",")}"'),
    "thousands": saved(cell=lambda text: f'"{grouped(text)}"'),
    "thousands points": saved(";", cell=grouped).translate(str.maketrans(".,", ",.")),
    "thousands spaces": saved("\t", cell=grouped).translate(str.maketrans(".,", ",\u00a0")),
    "byte-order mark and CRLF": "\ufeff" + saved(end="\r\n"),
    "CR, and none at the end": saved(end="\r")[:-1],
    "quotes": saved(cell=lambda text: f'"{text}"'),
    "spaces": saved(" , "),
    "title": 'Price\nReport "Q1"; draft\nRows,6\n\n' + CLEAN,
    "two rows of names": "Input,Input,Price\n" + CLEAN,
    "blank rows": saved(end="\n\n") + ",,\n  \n",
    "another case": CLEAN.upper(),
    "trailing separators": saved(end=",\n"),
    "row labels": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "other signs": CLEAN.replace("-", "\u2212").replace("30,", "+3e1,"),
}


@pytest.mark.parametrize("kind", SAME_TABLES)
def test_a_table_as_it_was_saved_gives_the_same_fit(fit, kind):
    write(SAME_TABLES[kind])
    result = fit("--y price --predict t.csv")
    assert_allclose(result["coefficients"], COEFFICIENTS, rtol=1e-11)
    assert_allclose(result["predictions"], DESIGN @ COEFFICIENTS, rtol=1e-12)
    assert (result["rows"], result["rows_left_out"]) == (6, 0)


def test_reports_errors_and_r_squared(fit, ferrule):
    write(CLEAN)
    result = fit("--y Price --x weight gro\u0308sse")
    squares = np.sum((PRICE - DESIGN @ COEFFICIENTS) ** 2)
    errors = np.sqrt(np.diag(np.linalg.inv(DESIGN.T @ DESIGN)) * squares / 3)
    assert result["terms"] == ["intercept", "Weight", "Größe"]
    assert_allclose(result["standard_errors"], errors[[0, 2, 1]], rtol=1e-10)
    assert_allclose(result["r_squared"], 1 - squares / np.var(PRICE) / 6)
    assert f"{COEFFICIENTS[0]:.10g}" in ferrule("fit t.csv --y Price").splitlines()[1]


def test_fits_powers_without_an_intercept(fit):
    write(CLEAN)
    wanted = np.linalg.lstsq(np.power.outer(SIZE, [1, 2]), PRICE, rcond=None)[0]
    assert_allclose(fit("--y Price --x Größe --degree 2 --no-intercept")["coefficients"], wanted, rtol=1e-12)


def test_fits_yes_or_no(fit, refused):
    write("dose,cured\n0,no\n0,Yes\n0,0\n0,FALSE\n1,true\n1,1\n1,N\n1,yes\n")
    write("dose\n0,5\n", "new.csv")
    result = fit("--y cured --logistic --predict new.csv --plot p.svg")
    assert_allclose(result["coefficients"], np.log([1 / 3, 9]))
    assert_allclose(result["predictions"], [0.5])
    write("dose,cured\n0,0\n1,2\n")
    refused("fit t.csv --y cured --logistic", "row 3", "'cured'", "'2'")


def test_counts_rows_with_an_empty_cell_aloud(program):
    write(CLEAN + "1,,2\n,3,4\n")
    done = program("ferrule", "fit", "t.csv", "--y", "Price", "--predict", "t.csv", "--json")
    result = json.loads(done.stdout)
    assert_allclose(result["coefficients"], COEFFICIENTS)
    assert result["rows_left_out"] == 2
    assert result["predictions"][6:] == [None, None]
    assert "left out 2 rows with an empty cell, starting at row 8, column 'Weight'" in done.stderr
    assert "no prediction: 2" in done.stderr


BAD_TABLES = {
    "word": (CLEAN.replace("1350", "n/a"), "row 3", "'Weight'", "'n/a' is not a number"),
    "NaN": (CLEAN.replace("1350", "NaN"), "row 3", "'NaN' is not a number"),
    "ambiguous": ("x;Price\n1;2\n1.234;5\n7;3\n", "row 3", "'x'", "1.234 or 1234", "--decimal"),
    "ambiguous in quotes": ('x,Price\n"1,234",5\n7,3\n', "row 2", "1234 or 1.234"),
    "both marks": (saved(";").replace("15.25", "15,25"), "row 3", "'15,25'", "decimal mark"),
    "bare decimal commas": (CLEAN.replace(".", ","), "row 2 has 5 cells"),
    "short row": (CLEAN + "1,2\n", "row 8 has 2 cells"),
    "open quote": (CLEAN.replace("30,", '"30,'), "row 6", "never closed"),
    "stray quote": (CLEAN.replace("30,", '3"0,'), "row 6", "stray quote"),
    "totals": (CLEAN + "97,8850,6063.63\n", "row 8", "totals"),
    "subtotal": (",x,Price\na,1,2\nb,2,5\nTotal:,3,7\nc,4,4\n", "row 4", "'Total:'"),
    "equal columns": ("a,b,Price\n1,1,3\n2,2,5\n4,4,6\n", "'a' and 'b' are equal"),
    "name twice": ("price,PRICE,x\n1,2,3\n", "columns 1 and 2"),
    "no such column": ("Title\n" + saved(";").replace("Price", "Cost"), "no column 'Price'", "'Weight', 'Cost'"),
    "header only": ("x,Price\n", "no row"),
    "empty": ("", "empty"),
    "UTF-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "Latin-1": (CLEAN.encode("latin-1"), "not UTF-8"),
}


@pytest.mark.parametrize("kind", BAD_TABLES)
def test_a_doubtful_table_gets_a_message(refused, kind):
    text, *words = BAD_TABLES[kind]
    write(text)
    refused("fit t.csv --y Price --plot p.svg", "t.csv", *words)


def test_a_row_of_data_is_never_taken_for_the_header(refused, ferrule):
    write("a,b\n1,2\n3,4\n5,7\n6,9\n8,9\n")
    refused("fit t.csv --y 3", "no column '3'", "'a', 'b'")
    write("Sales\n2019,2020\n1,3\n2,5\n4,9\n")
    assert_allclose(json.loads(ferrule("fit t.csv --y 2020 --json"))["coefficients"], [1, 2])


def test_doubtful_rows_are_not_predicted(refused):
    write(CLEAN)
    write("Weight\n1.500\n", "new.csv")
    refused("fit t.csv --y Price --x Weight --predict new.csv", "new.csv", "1.5 or 1500")
    write("Shop,Größe,Weight\na,1,2\nTOTAL,1,2\n", "new.csv")
    refused("fit t.csv --y Price --predict new.csv", "new.csv", "row 3", "'TOTAL'")


def test_flags_settle_doubts(fit):
    write("x;y\n0;0\n1.000;2\n")
    assert_allclose(fit("--y y --decimal point")["coefficients"][1], 2)
    assert_allclose(fit("--y y --decimal comma")["coefficients"][1], 0.002)
    write(CLEAN + "97,8850,6063.63\n")
    assert fit("--y Price --keep-totals")["rows"] == 7


def test_a_long_table_is_cut_anywhere(fit, refused):
    """Its cells of several lines look like rows, and its first decimal mark comes late."""
    x = np.arange(4000) % 101
    y = 3 * x + np.arange(4000) % 7 + (np.arange(4000) == 3999) / 2
    note = '"' + "text that fills the line;1;2\r\n" * 40 + '"'
    text = "note;x;y\r\n" + "".join(f"{note};{a};{b:g}\r\n" for a, b in zip(x, y, strict=True)).replace(".", ",")
    write(text)
    assert_allclose(fit("--y y --x x --plot p.svg")["coefficients"], np.polyfit(x, y, 1)[::-1], rtol=1e-12)
    assert 1000 <= Path("p.svg").read_text().count("<circle") <= 2000
    write(text + "a;b;1\r\n")
    refused("fit t.csv --y y --x x", "row 4002", "'b'")


def test_reads_a_pipe(programs):
    command = [programs / "ferrule", "fit", "/dev/stdin", "--y", "Price", "--json"]
    done = subprocess.run(command, input=CLEAN.encode(), capture_output=True, check=True)
    assert_allclose(json.loads(done.stdout)["coefficients"], COEFFICIENTS)


def test_names_stay_text(fit):
    x, y = '=cmd|"<b>&\x1b', "</text><script>"
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[x, y], [0, 1], [1, 3], [2, 5]])
    assert fit("--predict t.csv -o out.csv --plot p.svg --y", y)["terms"] == ["intercept", x]
    picture = ElementTree.parse("p.svg")
    assert {x.replace("\x1b", " "), y} <= {text.text for text in picture.iterfind(".//{*}text")}
    assert len(picture.findall(".//{*}circle")) == 3
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["'" + x, "predicted " + y]
    assert_allclose(np.array(rows, dtype=float), [[0, 1], [1, 3], [2, 5]])


def test_no_output_replaces_an_input(refused):
    write(CLEAN)
    write(CLEAN, "new.csv")
    Path("link.svg").symlink_to("t.csv")
    refused("fit t.csv --y Price --plot link.svg", "same file")
    refused("fit t.csv --y Price --predict new.csv -o ./new.csv", "same file")
    refused("fit t.csv --y Price --predict new.csv -o out --plot out", "same file")
    refused("fit t.csv --y Price --plot missing/p.svg", "cannot write")
    write("Weight\n1\n", "new.csv")
    refused("fit t.csv --y Price --predict new.csv --plot p.svg", "new.csv", "no column 'Größe'")
