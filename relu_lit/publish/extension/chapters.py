"""The executed chapters of a build, and what `report.chapter` left in their outputs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from docutils.nodes import make_id
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from relu_lit.publish.source import CHAPTERS
from relu_lit.report.chapter import METADATA_KEY


@dataclass(frozen=True)
class Output:
    """One rich output. The anchor of a claim or a figure is unique in the whole book."""

    cell: int
    data: dict[str, Any]
    metadata: dict[str, Any]
    anchor: str

    @property
    def details(self) -> dict[str, Any]:
        return self.metadata.get(METADATA_KEY, {})


def docnames(env: BuildEnvironment) -> dict[str, str]:
    """The document of each chapter in this build, in reading order."""
    found = {
        docname.rpartition("/")[2]: docname
        for docname in env.found_docs
        if Path(env.doc2path(docname)).suffix == ".ipynb"
    }
    if env.config.relu_lit_alone:  # it may be a reader's own notebook
        return found
    return {chapter: found[chapter] for chapter in CHAPTERS if chapter in found}


def work_folder(env: Any) -> Path:
    """Where myst-nb keeps the notebooks as executed, and we keep the files offered for download."""
    return Path(env.mystnb_config.output_folder)


def notebook_path(env: BuildEnvironment, chapter: str) -> Path:
    return work_folder(env) / f"{docnames(env)[chapter]}.ipynb"


def outputs(env: BuildEnvironment, chapter: str) -> Iterator[Output]:
    notebook = nbformat.read(notebook_path(env, chapter), as_version=4)
    seen: Counter[str] = Counter()
    for index, cell in enumerate(notebook.cells):
        for output in cell.get("outputs", []):
            if not output.get("data"):
                continue
            details = output.metadata.get(METADATA_KEY, {})
            anchor = ""
            if "claim" in details:
                anchor = make_id(f"{chapter} claim {details['claim']['about'][0]}")
            elif "figure" in details:
                anchor = make_id(f"{chapter} figure {details['figure']['name']}")
            seen[anchor] += 1
            if anchor and seen[anchor] > 1:
                anchor += f"--{seen[anchor]}"
            yield Output(index, output.data, output.metadata, anchor)


def reread_everything(app: Sphinx, env: BuildEnvironment, *changes: set[str]) -> set[str]:
    """Sphinx cannot see an edit to the library, and would keep the old numbers."""
    return env.found_docs


def read_chapters_first(app: Sphinx, env: BuildEnvironment, order: list[str]) -> None:
    """The other pages quote the chapters' results."""
    first = list(docnames(env).values())
    order.sort(key=lambda docname: first.index(docname) if docname in first else len(first))
