import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relu_lit.report.spreadsheet import csv_text, inert_csv


def parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("text", ["=A1", "+1+1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "-"])
def test_a_formula_becomes_text(text):
    assert parsed(csv_text([[text, 1]])) == [["'" + text, "1"]]


def test_numbers_stay_numbers():
    assert csv_text([[-1, "-2.5e-07", "+.5", -float("inf"), None]]) == "-1,-2.5e-07,+.5,-inf,\n"


def test_a_long_cell_is_read_and_matched_in_one_pass():
    cell = "-" + "1" * 10**6 + "x"
    assert inert_csv(cell) == f"'{cell}\n"


def test_a_formula_cannot_hide_behind_a_semicolon():
    assert csv_text([["a;=A1"]]) == '"a;=A1"\n'


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text('a1=-",;\n\r é'), min_size=1), max_size=3))
def test_text_survives_and_is_marked_only_once(rows):
    text = csv_text(rows)
    assert [[cell.removeprefix("'") for cell in row] for row in parsed(text)] == rows
    assert inert_csv(text) == text
