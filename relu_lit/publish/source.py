"""Where the book's source lies, and what its chapters declare."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from relu_lit.publish.errors import PublishError
from relu_lit.report._book import BUNDLED as BUNDLED
from relu_lit.report._book import chapters, source_root
from relu_lit.report._declarations import Declared, NotDeclared, declarations

CHAPTERS = tuple(chapters(source_root()))


def notebook_path(chapter: str) -> Path:
    return source_root() / "book" / f"{chapter}.ipynb"


def read_chapter(chapter: str) -> NotebookNode:
    path = notebook_path(chapter)
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise PublishError(f"{path} is not a valid notebook: {error}") from None


def title(notebook: NotebookNode) -> str:
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return next((line[2:] for line in prose.splitlines() if line.startswith("# ")), "")


def declared_parameters(notebook: NotebookNode) -> dict[str, Declared]:
    cell = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    try:
        return declarations(cell.source)
    except NotDeclared as error:
        raise PublishError(str(error)) from None
