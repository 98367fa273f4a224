"""Where the book's source lies, and which chapters it has."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from relu_lit.report.limits import LIMITS

CHAPTERS = tuple(LIMITS)


def source_root() -> Path:
    """The folder that holds ``_toc.yml``: the copy inside a wheel, or else the checkout."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "_source"
    return bundled if bundled.is_dir() else package.parent


def notebook_path(chapter: str) -> Path:
    return source_root() / "book" / f"{chapter}.ipynb"


def read_chapter(chapter: str) -> NotebookNode:
    return nbformat.read(notebook_path(chapter), as_version=4)
