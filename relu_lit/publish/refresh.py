"""Store a chapter's text outputs in its committed notebook, where nbval compares them."""

import copy

import nbformat
from nbformat import NotebookNode

from relu_lit.publish import source
from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import execute
from relu_lit.publish.folders import write_whole

NOTEBOOK_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
SESSION_METADATA = ("collapsed", "execution", "papermill", "scrolled", "trusted")


def stripped(executed: NotebookNode) -> NotebookNode:
    """The notebook without images, output metadata, or any trace of when and where it ran."""
    notebook = copy.deepcopy(executed)
    notebook.metadata.pop("papermill", None)
    notebook.metadata.update(NOTEBOOK_METADATA)
    for cell in notebook.cells:
        for key in SESSION_METADATA:
            cell.metadata.pop(key, None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data.pop("image/png", None)
                output.metadata = {}
    return notebook


def refresh(chapter: str) -> bool:
    """Execute the chapter and store its outputs. Returns whether the file changed."""
    path = source.notebook_path(chapter)
    if source.source_root().name == source.BUNDLED:
        raise PublishError("refresh rewrites the book's source, so it needs a checkout")
    before = path.read_bytes()
    executed = execute(chapter, source.read_chapter(chapter))
    after = (nbformat.writes(stripped(executed)) + "\n").encode()
    if path.read_bytes() != before:
        raise PublishError(f"{path} was edited while it ran, so it is left alone: refresh it again")
    if after != before:
        write_whole(path, [after.decode()])
    return after != before
