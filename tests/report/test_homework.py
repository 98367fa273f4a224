"""A student's copy, run cell by cell in an IPython shell."""

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from relu_lit.publish import handout, notebooks
from relu_lit.publish.errors import PublishError
from relu_lit.report import homework
from relu_lit.report.claims import ClaimFailed

PARAMETERS = """\
from relu_lit.report import parameters_cell
parameters_cell()
noise_std: float = 0.5"""
SET_UP = """\
import numpy as np
from relu_lit.report import Chapter, equal
chapter = Chapter("tiny", globals())
teacher, rng = np.array([1.0, -1.0]), np.random.default_rng(0)
laws = {"first": teacher}"""
SOLUTION = """\
found = teacher @ teacher / 7
chapter.solution("Two sevenths.")
chapter.check(1, found, expected=0.2857)"""
CLAIM = """\
sides = [noise_std, max(teacher), laws["first"][0], rng.random()]
chapter.claim("Lemma 1", "All is as it was.", equal(sides, [0.5, 1, 1, 0.6369616873214543]))"""


def lesson(solution=SOLUTION):
    cells = [
        new_code_cell(PARAMETERS),
        new_code_cell(SET_UP),
        new_markdown_cell("## What to remember\n\nLittle.\n\n## Exercises\n\n**1.** Find it."),
        new_code_cell(solution, metadata={"tags": ["hide-cell"]}),
        new_markdown_cell("## Fine print"),
        new_code_cell(CLAIM),
    ]
    return new_notebook(cells=cells)


def student_cells(solution=SOLUTION):
    return notebooks.code(handout.for_students(lesson(solution)))


@pytest.fixture
def run(monkeypatch, shell):
    """Runs cells, and returns what the last of them attached to its output."""
    shown = [{}]
    monkeypatch.setattr(
        "relu_lit.report.chapter.display",
        lambda data, metadata, raw: shown.append(metadata["relu_lit"]),
    )
    monkeypatch.setattr("warnings.showwarning", None)

    def run_cells(*cells):
        for cell in cells:
            shell.run_cell(cell).raise_error()
        return shown[-1]

    return run_cells


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("None", "unanswered"),
        ("2 / 7", "right"),
        ("np.array([0.29])", "right"),
        ("0.3", "wrong"),
        ("-2 / 7", "wrong"),
        ("[2 / 7, 2 / 7]", "wrong"),
        ("'two'", "wrong"),
        ("np.nan", "wrong"),
    ],
)
def test_an_answer_is_marked_and_the_run_goes_on(run, answer, result):
    parameters, set_up, _, blank, mark = student_cells()
    marked = run(parameters, set_up, blank.replace("None", answer), mark)
    assert marked == {"answer": {"exercise": 1, "result": result}}


def test_the_copy_does_not_give_the_answer_away():
    assert not any(word in "".join(student_cells()) for word in ("285", "/ 7", "sevenths"))


@pytest.mark.parametrize("tolerance", [0.001, 0.02, 0.3])
def test_the_tolerance_is_kept_to_a_tenth_of_itself(tolerance):
    for expected in np.random.default_rng(0).normal(size=(20, 2)) * [1e-6, 1e6]:
        key = homework.key(3, [*expected, 0], tolerance)
        for share, result in [(0.89, "right"), (-0.89, "right"), (1.11, "wrong"), (-1.11, "wrong")]:
            answer = [*expected * [1, (1 + tolerance) ** share], 1e-16]
            assert homework.judge(3, answer, key, tolerance)[0] == result


def test_the_exercises_come_last_and_say_what_to_run_first():
    copy = handout.for_students(lesson())
    nbformat.validate(copy)
    assert [cell.source for cell in copy.cells[2:6]] == [
        "## What to remember\n\nLittle.",
        "## Fine print",
        CLAIM,
        f"## Exercises\n\n{handout.WHAT_TO_RUN}\n\n**1.** Find it.",
    ]
    assert handout.for_students(copy) == copy


def test_a_notebook_without_fine_print_keeps_its_order():
    notebook = lesson()
    notebook.cells[4].source = "## Appendix"
    assert notebooks.code(handout.for_students(notebook))[-1] == CLAIM


def test_a_notebook_from_before_cells_had_ids_gives_a_valid_copy():
    notebook = lesson()
    notebook.nbformat_minor = 4
    for cell in notebook.cells:
        del cell["id"]
    nbformat.validate(handout.for_students(notebook))


def test_a_cell_that_the_student_rewrites_counts_for_the_cells_after_it(run):
    parameters, set_up, claim, _, _ = student_cells()
    with pytest.raises(ClaimFailed):
        run(parameters, set_up, "teacher = [2.0]", claim)


def test_a_students_cell_may_start_as_papermills_does(run):
    parameters, set_up, _, _, mark = student_cells()
    answer = "# Parameters\nanswer_1 = fractions.Fraction(2, 7)"
    assert run(parameters, set_up, "import fractions", answer, mark)["answer"]["result"] == "right"


def test_a_copy_from_release_0_1_still_marks_its_answers(run):
    comment = "\n# This cell is the chapter's. Your own cells cannot change its variables."
    cells = [PARAMETERS, SET_UP, "answer_1 = 2 / 7", "chapter.mark(1, ['af7381c062'])"]
    assert run(*(cell + comment for cell in cells))["answer"]["result"] == "right"


def test_a_wrong_solution_stops_the_book(run):
    run(PARAMETERS, SET_UP, SOLUTION)
    with pytest.raises(ClaimFailed, match=r"exercise 1 finds 0\.25"):
        run(SOLUTION.replace("/ 7", "/ 8"))


def test_an_expected_answer_must_be_written_out():
    with pytest.raises(PublishError, match="with the numbers written out"):
        student_cells("chapter.check(1, found, expected=found)")
