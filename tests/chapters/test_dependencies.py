"""A rerun leaves out no cell that it needs."""

import pytest

from tests.chapters.dependencies import reached_by, with_their_inputs


@pytest.mark.parametrize(
    ("code", "is_reached"),
    [
        ("x = d", True),
        ("x = 1", False),
        ("x = d; x = 1", False),
        ("x = [d for d in range(3)]", False),
        ("x = d\nif flag: x = 1", True),
        ("x = []; x.append(d)", True),
        ("x = {}; x[0] = d", True),
        ("def f(): return size\nsize = d; x = f()", True),
        ("rng.random(d); x = rng.random()", True),
        ("def f(n): return rng.random(n)\nf(d); x = rng.random()", True),
        ("x = globals()['d']", True),
        ("chapter.say(d); x = 1", False),
    ],
)
def test_a_parameter_reaches_a_later_cell(code, is_reached):
    assert (2 in reached_by(["d"], ["d = 3", code, "chapter.say(x)"])) == is_reached


def test_a_wanted_cell_gets_its_inputs_and_nothing_else():
    cells = ["d = 3", "x = 0", "x = [d]; slow()", "x.append(1); y = 2", "show(x)", "show(y)", "end"]
    kept = ["d = 3", "x = 0", "x = [d]", "x.append(1)", "show(x)", "", "end"]
    assert with_their_inputs({4}, cells) == kept
