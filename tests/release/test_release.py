"""Programs and notebooks written for the released commit, 5798eb7, keep working."""

import json
import pkgutil
import runpy
from pathlib import Path

import nbformat
import papermill
import pytest
from numpy.testing import assert_allclose

HERE = Path(__file__).parent
PROMISED = json.loads((HERE / "promised.json").read_text(encoding="utf-8"))
NOW = runpy.run_path(str(HERE / "promises.py"))
SMALL = {"d": 3, "runs": 30, "sizes": [128, 512], "instances": 2, "points": 50, "steps": 2}


def accepts(now, then):
    """Whether every call that fitted the old arguments means the same with the new."""
    positional = [each for each in then if each[0] != "*"]
    added = [each for each in now if each not in then]
    return (
        now[: len(positional)] == positional
        and set(then) <= set(now)
        and all("=" in each or each.startswith("**") for each in added)
    )


def test_public_names_keep_their_arguments():
    changed = {}
    for name, then in PROMISED["names"].items():
        value = pkgutil.resolve_name(name)
        if then is not None and not accepts(now := NOW["arguments"](value), then):
            changed[name] = then, now
    assert changed == {}


@pytest.mark.parametrize(
    "now", [["b=1", "a"], ["a"], ["a", "b=2"], ["a", "*b=1"], ["a", "b=1", "*c"]]
)
def test_a_changed_signature_is_noticed(now):
    assert accepts(["a", "b=1", "c=2"], ["a", "b=1"])
    assert not accepts(now, ["a", "b=1"])


def test_commands_keep_their_flags():
    now = NOW["flags"]()
    for command, flags in PROMISED["flags"].items():
        assert set(flags) <= set(now[command])


def test_chapters_keep_their_parameters_and_defaults():
    now = NOW["parameters"]()
    for chapter, defaults in PROMISED["parameters"].items():
        assert defaults.items() <= now[chapter].items()


def test_the_same_seeds_give_the_same_results():
    now = NOW["results"]()
    for name, then in PROMISED["results"].items():
        assert_allclose(now[name], then, rtol=1e-8, atol=1e-300, err_msg=name)


@pytest.mark.parametrize("chapter", PROMISED["parameters"])
def test_a_downloaded_notebook_runs(run_notebook, chapter):
    small = SMALL | {"runs": 2} if chapter == "your_data" else SMALL
    claims, _ = run_notebook(HERE / "notebooks" / f"{chapter}.ipynb", **small)
    assert any(claim.verdict == "holds" for claim in claims)


def test_a_downloaded_notebook_converts_what_papermill_gives_it(tmp_path):
    typed = {"d": "2^2", "sizes": "1e2, 20", "runs": 2.0}
    papermill.execute_notebook(HERE / "notebooks/problem.ipynb", tmp_path / "out.ipynb", typed)
    outputs = (
        o
        for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells
        for o in cell.get("outputs", [])
    )
    used = next(outputs).metadata.relu_lit.parameters
    assert (used.d, used.sizes, used.runs) == (4, [20, 100], 2)
