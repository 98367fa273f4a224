"""What a reader may do to a lesson: copy a solution, or rewrite the rule."""

import ast
import builtins
import re
from pathlib import Path

import nbformat
import pytest

from relu_lit.publish import handout

BOOK = Path(__file__).parents[2] / "book"


def names(code):
    """The names that some code reads, and those that it binds."""
    read, bound = set(), set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.FunctionDef):
            bound.add(node.name)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name)
    return read, bound


@pytest.mark.parametrize("path", sorted(BOOK.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_solution_needs_only_the_set_up(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    known = names(cells[0].source + "\n" + cells[1].source)[1] | set(dir(builtins))
    solutions = [cell.source for cell in cells if "hide-cell" in cell.metadata.get("tags", [])]
    assert solutions
    for read, bound in map(names, solutions):
        assert read - bound - known == set()


@pytest.mark.parametrize("path", sorted(BOOK.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_lesson_has_a_summary_a_derivation_and_a_checked_exercise(path):
    whole = nbformat.read(path, 4)
    copy = "\n".join(cell.source for cell in handout.for_students(whole).cells)
    assert copy.index("## What to remember") < copy.index("## Fine print")
    exercises = copy[copy.index("## Exercises") :]
    assert "(c)" in exercises and "*Your answer*" in exercises
    assert "answer_2 = None" in exercises and "chapter.mark(2" in exercises
    assert "Solution" not in exercises and "expected=" not in copy and "{cite" not in copy


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def my_rule(p, y):\n    return open('x')", "cannot be compiled"),
        ("def my_rule(p, y):\n    return np.nan", "for your rule"),
        ("def renamed(p, y):\n    return y", "my_rule"),
        ("def my_rule(w, state, x, y, stepsize, t):\n    state[7] = x", "out of bounds"),
        (
            "def my_rule(w, state, x, y, stepsize, t):\n    w += stepsize * (y - x @ w) * x",
            "for your rule",
        ),
    ],
    ids=["uncompilable", "nan", "renamed", "bad index", "an update"],
)
def test_editing_the_rule_never_stops_the_chapter(run_chapter, code, said):
    def edit(source):
        if "chapter.check(" in source:  # A solution does not use the rule.
            return ""
        return code if source.startswith("def my_rule") else source

    options = {"d": 3, "runs": 10, "sizes": [8, 16], "draw": True}
    claims, text = run_chapter("your_rule", edit=edit, **options)
    assert [claim.verdict for claim in claims] == ["holds", "holds"]
    assert said in re.sub(r"&#(\d+);", lambda found: chr(int(found[1])), text)
