"""Where the book's source lies, and what its chapters declare."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from relu_lit.publish.errors import PublishError
from relu_lit.report.limits import LIMITS

CHAPTERS = tuple(LIMITS)
BUNDLED = "_source"


@dataclass(frozen=True)
class Declared:
    """One line of a parameters cell: ``name: type = default  # meaning``."""

    default: Any
    meaning: str


def source_root() -> Path:
    """The folder that holds ``_toc.yml``: the copy inside a wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / BUNDLED
    return bundled if bundled.is_dir() else package.parent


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
    lines = cell.source.encode().splitlines()  # ast counts columns in bytes
    declared = {}
    for statement in ast.parse(cell.source).body:
        match statement:
            case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value):
                last = statement.end_lineno or statement.lineno
                comment = lines[last - 1][statement.end_col_offset :].decode()
                declared[name] = Declared(ast.literal_eval(value), comment.strip("# "))
            case _:
                raise PublishError(
                    "a parameters cell holds only lines like 'd: int = 8  # meaning', "
                    f"not {ast.unparse(statement)!r}"
                )
    return declared
