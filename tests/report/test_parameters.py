import runpy
from pathlib import Path

import nbformat
import pytest

from relu_lit.report._declarations import NotDeclared, declarations, with_values
from relu_lit.report.parameters import ParameterError, check_together, convert_in_place

RELEASED = Path(__file__).parents[1] / "release/notebooks"
DEFAULTS = "sizes: list[int] = [1]  # sizes [1 to 100]\n\n# A comment\naverage = False"
START = "chapter = Chapter('demo', globals())"
MISSPELLED = "# Parameters\nsize = 3\n"


@pytest.mark.parametrize(
    ("line", "typed", "meant", "unfit"),
    [
        ("x: int = 256  # dimension [1 to 4096]", "2^12", 4096, 4097),
        ("x: float = 1  # [-1e-3 to 2^3]", "8", 8.0, -0.01),
        ("x: list[int] = [16, 64]  # [1 to 1e8]", "1e3, 10, 10", [10, 1000], "0"),
        ("x: list[int] = [64, 16]  # [1 to 1e8]", "1e3, 10, 10", [1000, 10, 10], "0"),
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
def test_a_line_says_what_it_accepts(line, typed, meant, unfit):
    assert repr(convert_in_place("demo", {"In": [line], "x": typed})) == repr({"x": meant})
    with pytest.raises(ParameterError, match="x must be"):
        convert_in_place("demo", {"In": [line], "x": unfit})


@pytest.mark.parametrize("line", ["n = 1  # [1 to many]", "n = (", "n = 1 / 0"])
def test_a_line_that_cannot_be_read_is_named(line):
    with pytest.raises(NotDeclared, match="line 2"):
        declarations(f"d = 1\n{line}")


def test_other_lines_declare_nothing_and_follow_the_values():
    cell = "import os\nd = 1  # [1 to 9]\nn = 2 * d\na, b = 1, 2"
    assert list(declarations(f"%time 1\n{cell}")) == ["d"]
    exec(with_values(cell, {"d": 4}), namespace := {"In": [cell]})
    assert (namespace["n"], convert_in_place("demo", namespace)) == (8, {"d": 4})


def test_values_take_the_place_of_defaults_and_text_stays_text():
    cell = "γ = 1; name = 'é#'  # ünï [s]\nsizes = [\n    1,\n]  # sizes [1 to 9]"
    values = {"γ": 20, "name": "'\nimport os  # [a, b]", "sizes": [2, 3]}
    changed, namespace = with_values(cell, values), {}
    exec(changed, {}, namespace)
    assert namespace == values
    assert [line.meaning for line in declarations(changed).values()] == ["", "ünï [s]", "sizes"]


@pytest.fixture
def namespace():
    return {"In": ["", DEFAULTS, START], "sizes": "1e2,10", "average": "false", "other": "1e2"}


def test_only_the_parameters_are_converted(namespace):
    assert convert_in_place("demo", namespace) == {"sizes": [10, 100], "average": False}
    assert (namespace["sizes"], namespace["other"]) == ([10, 100], "1e2")


def test_a_refusal_names_the_cause_and_changes_nothing(namespace):
    namespace["average"] = "perhaps"
    with pytest.raises(ParameterError, match=r"^average must be true or false, got 'perhaps'$"):
        convert_in_place("demo", namespace)
    assert namespace["sizes"] == "1e2,10"


def test_a_name_misspelled_to_papermill_is_refused(namespace):
    namespace["In"] = ["", DEFAULTS, MISSPELLED, START]
    with pytest.raises(ParameterError, match=r"no parameter 'size'; did you mean sizes\?"):
        convert_in_place("demo", namespace)


@pytest.mark.parametrize(
    "history",
    [
        [START, DEFAULTS, START],
        [DEFAULTS, "sizes = [2]", START],
        [DEFAULTS, START, "other = 1", START],
        [DEFAULTS, "# Parameters\nsizes = 3\n", START, START],
        [DEFAULTS, MISSPELLED, START, DEFAULTS, START],
        [DEFAULTS, "# Parameters\nsizes = (", START],
        ["# Parameters\nsizes = [1]", f"# Parameters\n{DEFAULTS}", START],
    ],
)
def test_a_live_session_raises_no_false_alarm(namespace, history):
    namespace["In"] = ["", *history]
    assert convert_in_place("demo", namespace) == {"sizes": [10, 100], "average": False}


def test_an_edit_to_the_cell_counts_in_a_live_session(namespace):
    namespace["In"] += [DEFAULTS.replace("100", "1000") + "\nother = 3", START]
    namespace["sizes"] = 1000
    assert convert_in_place("demo", namespace) == {"sizes": [1000], "average": False, "other": 100}


@pytest.mark.parametrize("how", ["kernel", "script", "exec"])
def test_a_released_notebook_keeps_its_limits(how, tmp_path):
    first, second = [cell.source for cell in nbformat.read(RELEASED / "problem.ipynb", 4).cells[:2]]

    def run(line):
        cells = [first, f"# Parameters\n{line}\n", second]
        if how == "script":
            (tmp_path / "problem.py").write_text("\n".join(cells), encoding="utf-8")
            return runpy.run_path(str(tmp_path / "problem.py"))
        exec("\n".join(cells), namespace := {"In": cells} if how == "kernel" else {})
        return namespace

    assert run("sizes = '1e2, 10'")["sizes"] == [10, 100]
    with pytest.raises(ParameterError, match="d must be a whole number from 1 to 4096"):
        run("d = 5000")


def test_an_exported_script_keeps_its_own_limits(tmp_path):
    script = f"import os\n{DEFAULTS}\nimport sys\nother = 1"
    (tmp_path / "mine.py").write_text(script, encoding="utf-8")
    namespace = {"__file__": tmp_path / "mine.py", "sizes": 5, "average": 1, "other": ""}
    assert convert_in_place("problem", namespace) == {"sizes": [5], "average": True}


def test_values_in_range_can_be_impossible_together():
    values = {"d": 10**5, "runs": 100, "sizes": [10, 10**8]}
    with pytest.raises(ParameterError, match=r"need 1e\+15 random numbers"):
        check_together(values)
    check_together(values | {"largest_gaussian_size": 10**7})
    check_together(values | {"sizes": "words, in someone's own notebook"})


def test_skipping_the_parameters_cell_is_explained():
    with pytest.raises(ParameterError, match="run the parameters cell first"):
        convert_in_place("problem", {})
