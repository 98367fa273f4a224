import runpy

import pytest

from relu_lit.parameters.accepted import ParameterError, check_together
from relu_lit.parameters.cell import convert_in_place
from relu_lit.parameters.declarations import NotDeclared, declarations, with_values

CALL = "from relu_lit.report import parameters_cell\nparameters_cell()\n"
LINES = "sizes: list[int] = [1]  # sizes [1 to 100]\n\n# A comment\naverage: bool = False"
DEFAULTS = CALL + LINES
TYPED = "# Parameters\nsizes = '1e2,10'\naverage = 'false'\n"
MISSPELLED = "# Parameters\nsize = float('nan')\n"


@pytest.fixture
def session(shell):
    """Runs cells in IPython, and returns its namespace."""

    def run(*cells):
        for cell in cells:
            shell.run_cell(cell).raise_error()
        return shell.user_ns

    return run


@pytest.mark.parametrize(
    ("line", "typed", "meant", "unfit"),
    [
        ("x: int = 256  # dimension [1 to 4096]", "2^12", 4096, 4097),
        ("x: float = 1  # [-1e-3 to 2^3]", "8", 8.0, -0.01),
        ("x: list[int] = [16, 64]  # [1 to 1e8]", "1e3, 10, 10", [10, 1000], "0"),
        ("x: list[int] = [16, 64]", "1e3, 10, 10", [1000, 10, 10], "0.5"),
        ("x = 'a'  # law [a, step decay]", "Step-decay", "step decay", "b"),
        ("x: str = ''  # a table [file]", "", "", "absent.csv"),
        ("x: list[str] = []", "id, first name", ["id", "first name"], {"a": 1}),
        ("x: list[str] = []", "['a, b', 007]", ["'a", "b'", "007"], [["a"]]),
        ("x: list[str] = []", "['a, b', 7]", ["a, b", "7"], [["a"]]),
        ("x = ['a']  # [a, b]", "[B, a]", ["b", "a"], "c"),
        ("x = 3", "-12345678901234567891", -12345678901234567891, "2.5"),
        ("x = 10**-2  # time [s]", "1e9", 1e9, "nan"),
        ("x = 0.5  # a share in [0, 1]", "0.25", 0.25, "half"),
        ("x = [1, 0.5]", "3 2", [3.0, 2.0], "a"),
        ("x = True", "no", False, "2"),
        ("x: int | None = None", "3", 3, "1e999"),
        ("x = {'a': '1'}", {"a": "1"}, {"a": "1"}, "{1: 1, 'a': 2}"),
        ("x = [[1]]", [["2", "a"]], [[2, "a"]], "1j"),
        ("x = {'a': (1, 2)}", "{'b': [3]}", {"b": [3]}, "{1, 2}"),
    ],
)
def test_a_line_says_what_it_accepts(session, line, typed, meant, unfit):
    namespace = session(CALL + line)
    assert repr(convert_in_place("demo", namespace | {"x": typed})) == repr({"x": meant})
    with pytest.raises(ParameterError, match="x must be"):
        convert_in_place("demo", namespace | {"x": unfit})


@pytest.mark.parametrize(
    "line", ["n = 1  # [1 to many]", "n = (", "n = 1 / 0", "n = [2, 1]  # [1 to 9]"]
)
def test_a_line_that_cannot_be_read_is_named(line):
    with pytest.raises(NotDeclared, match="line 2"):
        declarations(f"d = 1\n{line}")


def test_other_lines_declare_nothing_and_follow_the_values(session):
    cell = f"%pwd\n{CALL}d = 1  # [1 to 9]\nn = 2 * d\na, b = 1, 2"
    assert list(declarations(cell)) == ["d"]
    namespace = session(with_values(cell, {"d": 4}))
    assert (namespace["n"], convert_in_place("demo", namespace)) == (8, {"d": 4})


def test_values_take_the_place_of_defaults_and_text_stays_text():
    cell = "γ = 1; name = 'é#'  # ünï [s]\nsizes = [\n    1,\n]  # sizes [1 to 9]"
    values = {"γ": 20, "name": "'\nimport os  # [a, b]", "sizes": [2, 3]}
    changed, namespace = with_values(cell, values), {}
    exec(changed, {}, namespace)
    assert namespace == values
    assert [line.meaning for line in declarations(changed).values()] == ["", "ünï [s]", "sizes"]


def test_only_the_cell_that_says_so_holds_parameters(session):
    namespace = session("early = 1  # [1 to 9]", DEFAULTS, TYPED, "late: int = '1e2'  # [1 to 9]")
    assert convert_in_place("demo", namespace) == {"sizes": [10, 100], "average": False}
    assert (namespace["sizes"], namespace["late"]) == ([10, 100], "1e2")


def test_a_refusal_names_the_cause_and_changes_nothing(session):
    namespace = session(DEFAULTS, TYPED, "average = 'perhaps'")
    with pytest.raises(ParameterError, match=r"^average must be true or false, got 'perhaps'$"):
        convert_in_place("demo", namespace)
    assert namespace["sizes"] == "1e2,10"


def test_a_name_misspelled_to_papermill_is_refused(session):
    with pytest.raises(ParameterError, match=r"no parameter 'size'; did you mean sizes\?"):
        convert_in_place("demo", session(DEFAULTS, MISSPELLED, "import os"))


@pytest.mark.parametrize(
    "cells",
    [
        [DEFAULTS, "other = 1"],
        [DEFAULTS, "other = 1", MISSPELLED],
        [DEFAULTS, MISSPELLED, DEFAULTS],
        [f"# Parameters\n{DEFAULTS}\nn = len(sizes)"] * 2,
    ],
)
def test_a_live_session_raises_no_false_alarm(session, cells):
    assert convert_in_place("demo", session(*cells)) == {"sizes": [1], "average": False}


def test_an_edit_to_the_cell_counts_in_a_live_session(session):
    namespace = session(DEFAULTS, f"{CALL}sizes = [1000]  # [1 to 1000]\nother = 3")
    assert convert_in_place("demo", namespace) == {"sizes": [1000], "other": 3}


def test_without_the_call_nothing_is_converted(session):
    namespace = session(LINES, TYPED)
    assert convert_in_place("demo", namespace) == {}
    assert namespace["sizes"] == "1e2,10"


def test_a_chapters_name_brings_no_limits(session):
    namespace = session(f"{CALL}d: int = 5000", "runs = 0")
    assert convert_in_place("problem", namespace) == {"d": 5000}


def test_an_exported_script_keeps_its_limits(tmp_path):
    (tmp_path / "mine.py").write_text(f"{DEFAULTS}\nsizes += [101]", encoding="utf-8")
    with pytest.raises(ParameterError, match="from 1 to 100"):
        convert_in_place("demo", runpy.run_path(str(tmp_path / "mine.py")))


def test_values_in_range_can_be_impossible_together():
    values = {"d": 10**5, "runs": 100, "sizes": [10, 10**8]}
    with pytest.raises(ParameterError, match=r"need 1e\+15 random numbers"):
        check_together(values)
    check_together(values | {"largest_gaussian_size": 10**7})
    check_together(values | {"sizes": "words, in someone's own notebook"})
