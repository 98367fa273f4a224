"""Executed notebooks to HTML, through jupyter-book."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import nbformat
import yaml

from relu_lit.publish import SLOW_EXTRA, folders
from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import LESS_GC
from relu_lit.publish.source import source_root, title
from relu_lit.report.text import escape

MAIN = (
    f"{LESS_GC}; import sys; sys.modules[{SLOW_EXTRA!r}] = None; "
    "from jupyter_book.cli.main import main; main()"
)
JUPYTER_BOOK = (sys.executable, "-P", "-c", MAIN)
PAGE_ASSETS = ("_static", "_images", "_downloads")
SEARCH_INDEX = b'<script src="searchindex.js"></script>'  # the theme adds it even with search off
PICTURE = re.compile(r"(?:!\[[^\[\]]*\]\(|\{(?:figure|image)\} )([^\s():]+)(?=[\s)])")
REFERENCES = "## References\n\n```{bibliography}\n```"


def check_site_folder(out: Path) -> None:
    """Refuse at once a folder that ``build_site`` would refuse after the chapters have run."""
    folders.check_ours(out / "html", ["index.html"])


def build_site(executed: Mapping[str, Path], out: Path, seconds: Mapping[str, float]) -> Path:
    """Publish the book as ``out/html``. Any warning fails the build and leaves the earlier site."""
    check_site_folder(out)
    with (
        built_book(executed, seconds, "html") as built,
        folders.drafted(out / "html", rebuild=True) as draft,
    ):
        for path in built.iterdir():
            shutil.move(path, draft)
    return out / "html"


@contextmanager
def built_book(
    executed: Mapping[str, Path], seconds: Mapping[str, float], builder: str
) -> Iterator[Path]:
    """A temporary folder that holds the whole book, as one of jupyter-book's builders writes it."""
    with _stage({"relu_lit_seconds": {name: float(s) for name, s in seconds.items()}}) as stage:
        root = source_root()
        shutil.copyfile(root / "index.md", stage / "index.md")
        shutil.copyfile(root / "_toc.yml", stage / "_toc.yml")
        _copy(root, stage, "book/**/*.md")
        for chapter, notebook in executed.items():
            nbformat.write(_published(notebook), stage / "book" / f"{chapter}.ipynb")
        yield _jupyter_book(stage, builder, "--warningiserror", "--keep-going")


def render_page(chapter: str, notebook: Path, out: Path, origin: str = "") -> Path:
    """Publish one executed notebook as ``out/CHAPTER.html``, with its assets beside it.

    Pictures that its text shows are looked for beside ``origin``, the notebook as it was given.
    """
    from relu_lit.publish.extension import elsewhere  # Sphinx is slow to import

    page = out / f"{chapter}.html"
    folders.check_ours(out, [page.name, *PAGE_ASSETS])
    # Sphinx has pages of its own, and reads some letters in a name as a pattern.
    name = re.sub(r"[^\w-]|^(?=search$|genindex$|_)", "-", chapter)
    settings = {
        "relu_lit_alone": True,
        "include_patterns": [f"{name}.ipynb"],
        "html_sidebars": {"**": []},
    }
    theme = {"article_header_start": [], "disable_search": True}
    with _stage(settings, **theme) as stage:
        content = _published(notebook)
        prose = "\n".join(cell.source for cell in content.cells if cell.cell_type == "markdown")
        if not title(content):
            content.cells.insert(0, nbformat.v4.new_markdown_cell(f"# {escape(chapter)}"))
        if cited := elsewhere.appendix(prose):
            content.cells.append(nbformat.v4.new_markdown_cell(cited))
        if "{cite" in prose + cited:
            content.cells.append(nbformat.v4.new_markdown_cell(REFERENCES))
        if origin:
            _copy_pictures(prose, Path(origin).parent, stage)
        (stage / f"{name}.ipynb").write_text(json.dumps(content), encoding="utf-8")
        contents = yaml.safe_dump({"format": "jb-book", "root": name})
        (stage / "_toc.yml").write_text(contents, encoding="utf-8")
        built = _jupyter_book(stage, "html")  # a reader's parameters may rightly cause warnings
        with folders.writing(out):
            out.mkdir(parents=True, exist_ok=True)
            page.write_bytes((built / f"{name}.html").read_bytes().replace(SEARCH_INDEX, b""))
            for assets in filter(Path.exists, map(built.joinpath, PAGE_ASSETS)):
                shutil.move(assets, out)
    return page


@contextmanager
def _stage(settings: Mapping[str, Any], **theme: Any) -> Iterator[Path]:
    """A temporary book with no pages yet, set not to execute."""
    root = source_root()
    config = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))
    config["execute"]["execute_notebooks"] = "off"
    config["sphinx"]["config"] |= settings
    config["sphinx"]["config"]["html_theme_options"] |= theme
    with folders.scratch_folder() as stage:
        (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
        _copy(root, stage, "book/_static/*")
        _copy(root, stage, "book/*.bib")
        yield stage


def _copy(root: Path, stage: Path, pattern: str) -> None:
    for path in root.glob(pattern):
        target = stage / path.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)  # not its mode: an installed copy may be read-only


def _copy_pictures(prose: str, folder: Path, stage: Path) -> None:
    for name in map(unquote, PICTURE.findall(prose)):
        for target in (stage / name, stage / quote(name)):  # as a directive, or a link, asks for it
            if target.resolve().is_relative_to(stage) and (folder / name).is_file():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder / name, target)


def _published(notebook: Path) -> nbformat.NotebookNode:
    """Without papermill's records, which name paths on this machine."""
    content = nbformat.read(notebook, as_version=4)
    for part in (content, *content.cells):
        part.metadata.pop("papermill", None)
        part.metadata.pop("execution", None)
    return content


def _jupyter_book(stage: Path, builder: str, *flags: str) -> Path:
    command = [*JUPYTER_BOOK, "build", ".", "--quiet", "--builder", builder, *flags]
    done = subprocess.run(
        command, cwd=stage, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode:
        if os.strerror(errno.ENOSPC) in done.stderr:
            raise PublishError(f"cannot write to {stage.parent}: {os.strerror(errno.ENOSPC)}")
        # Sphinx's own report comes first; jupyter-book then adds a traceback that says no more.
        report = done.stderr.split("\nTraceback (most recent call last)")[0].strip()
        report = re.sub(r"\x1b\[[0-9;]*m", "", report).replace(f"{stage}/", "")
        raise PublishError(f"jupyter-book could not publish the pages:\n{report}")
    return stage / "_build" / builder
