"""The committed chapters: no cell escapes nbval, and each parameter is defined in full."""

import ast

import nbformat
import papermill
import pytest
import yaml

from relu_lit.publish import source
from relu_lit.publish.refresh import stripped
from relu_lit.report.parameters import convert, kinds

COMPARED = {"text/plain", "text/markdown", "text/latex", "text/html"}
EXCUSING_TAGS = ("nbval", "raises-exception", "skip-execution", "injected-parameters")
OWN_SCOPE = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)

every_chapter = pytest.mark.parametrize("chapter", source.CHAPTERS)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def escapes(notebook):
    """The ways in which a cell's result could change without nbval failing."""
    for count, cell in enumerate(code_cells(notebook), start=1):
        if cell.execution_count != count:
            yield f"cell {count} was not run in order"
        if "NBVAL_" in cell.source.upper() or "PYTEST_VALIDATE" in cell.source.upper():
            yield f"cell {count} has an nbval marker"
        if any(tag.startswith(EXCUSING_TAGS) for tag in cell.metadata.get("tags", [])):
            yield f"cell {count} has a tag that excuses it"
        for output in cell.outputs:
            if output.output_type == "error" or output.get("name") == "stderr":
                yield f"cell {count} stores an error or a warning"
            if "data" in output and not (output.data and set(output.data) <= COMPARED):
                yield f"cell {count} stores an output that is not text"


@every_chapter
def test_no_cell_escapes_nbval(chapter):
    notebook = source.read_chapter(chapter)
    nbformat.validate(notebook)
    assert list(escapes(notebook)) == [], f"run: relu-lit refresh {chapter}"
    assert stripped(notebook) == notebook, f"run: relu-lit refresh {chapter}"


@pytest.mark.parametrize(
    "fault",
    [
        {"execution_count": None},
        {"source": "1  # NBVAL_IGNORE_OUTPUT"},
        {"metadata": {"tags": ["nbval-skip"]}},
        {"metadata": {"tags": ["raises-exception"]}},
        {"outputs": [nbformat.v4.new_output("stream", name="stderr", text="warning")]},
        {"outputs": [nbformat.v4.new_output("display_data", {"image/png": "AAAA"})]},
    ],
)
def test_the_guard_sees_each_escape(fault):
    cell = nbformat.v4.new_code_cell("1", execution_count=1)
    notebook = nbformat.v4.new_notebook(cells=[cell])
    assert list(escapes(notebook)) == []
    notebook.cells[0].update(fault)
    assert len(list(escapes(notebook))) == 1


def test_the_notebooks_the_limits_and_the_contents_list_the_same_chapters():
    root = source.source_root()
    parts = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))["parts"]
    pages = [root / f"{page['file']}.ipynb" for part in parts for page in part["chapters"]]
    assert tuple(page.stem for page in pages if page.exists()) == source.CHAPTERS
    assert {path.stem for path in root.glob("book/*.ipynb")} == set(source.CHAPTERS)


@every_chapter
def test_each_parameter_has_a_default_a_meaning_and_a_range(chapter):
    declared = source.declared_parameters(source.read_chapter(chapter))
    assert set(declared) == set(kinds(chapter)) >= {"seed"}
    for name, parameter in declared.items():
        assert parameter.meaning, name
        converted = convert(chapter, name, parameter.default)
        assert converted == parameter.default or converted == sorted(parameter.default)
    assert set(papermill.inspect_notebook(source.notebook_path(chapter))) == set(declared)


def bound_names(node):
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    if not isinstance(node, OWN_SCOPE):
        for child in ast.iter_child_nodes(node):
            yield from bound_names(child)


@every_chapter
def test_parameters_are_checked_at_once_and_never_rebound(chapter):
    """Or rerunning a cell in Jupyter would check, and use, something else."""
    first, *rest = code_cells(source.read_chapter(chapter))
    assert "parameters" in first.metadata.tags
    assert f'Chapter("{chapter}", globals())' in rest[0].source
    code = "\n".join(cell.source for cell in rest).replace("\n%", "\n#")
    assert set(bound_names(ast.parse(code))) & set(kinds(chapter)) == set()
