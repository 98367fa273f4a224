"""The pieces that pages are made of: folds, downloads and figures."""

import base64
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.environment import BuildEnvironment

from relu_lit.publish.extension import chapters


class Tag(nodes.General, nodes.Element):
    """An HTML element that docutils has no node for."""


def visit_tag(writer: Any, node: Tag) -> None:
    writer.body.append(writer.starttag(node, node["tag"], ""))


def depart_tag(writer: Any, node: Tag) -> None:
    writer.body.append(f"</{node['tag']}>\n")


def fold(title: Sequence[nodes.Node], body: Iterable[nodes.Node], kind: str) -> Tag:
    """A native disclosure: it needs no script, and the browser's own search opens it."""
    summary = Tag("", nodes.inline("", "", *title), tag="summary")
    inside = nodes.container("", *body, classes=["fold-body"])
    return Tag("", summary, inside, tag="details", classes=["fold", f"fold-{kind}"])


def source_uri(env: BuildEnvironment, path: Path) -> str:
    return "/" + Path(os.path.relpath(path, env.srcdir)).as_posix()


def saved(env: BuildEnvironment, name: str, content: bytes) -> Path:
    path = chapters.work_folder(env) / "figures" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def download(env: BuildEnvironment, path: Path, text: str) -> nodes.Element:
    return addnodes.download_reference(
        "", text, reftarget=source_uri(env, path), refdoc=env.docname
    )


def figure_downloads(
    env: BuildEnvironment, chapter: str, details: Mapping[str, str]
) -> dict[str, Path]:
    """The files behind a figure that `Chapter.show` displayed, by the text of their links."""
    stem = f"{chapter}-{details['name']}"
    return {
        "Numbers (CSV)": saved(env, f"{stem}.csv", details["csv"].encode()),
        "Figure (PDF)": saved(env, f"{stem}.pdf", base64.b64decode(details["pdf"])),
    }


def chapter_figure(
    env: BuildEnvironment, chapter: str, output: chapters.Output, caption: Sequence[nodes.Node]
) -> nodes.figure:
    details = output.details["figure"]

    def image(png: str, suffix: str, **look: Any) -> nodes.image:
        path = saved(env, f"{chapter}-{details['name']}{suffix}.png", base64.b64decode(png))
        return nodes.image(uri=source_uri(env, path), alt=details["alt"], **look)

    width, kind = f"{output.metadata['image/png']['width']}px", ["wide"] * ("narrow" in details)
    picture: list[nodes.Node] = [image(output.data["image/png"], "", width=width, classes=kind)]
    if "narrow" in details:
        picture.append(image(details["narrow"], "-narrow", classes=["narrow"], loading="lazy"))
    if "live" in details:
        frames = details["live"].replace("<", "\\u003c")  # a label must not end the script
        script = nodes.raw("", f'<script type="application/json">{frames}</script>', format="html")
        picture = [nodes.container("", *picture, classes=["still"]), script]
    made = figure(env, picture, caption, figure_downloads(env, chapter, details), output.anchor)
    made["classes"] += ["has-sliders"] * ("live" in details)
    return made


def figure(
    env: BuildEnvironment,
    picture: Sequence[nodes.Node],
    caption: Sequence[nodes.Node],
    downloads: Mapping[str, Path],
    anchor: str,
) -> nodes.figure:
    """Unnumbered, so that "Figure 1" always means the paper's."""
    links = nodes.paragraph(classes=["figure-links"])
    links += [download(env, path, text) for text, path in downloads.items()]
    links += nodes.reference("", "Link", refid=anchor)
    # The links follow the caption's prose, and come before a folded table.
    prose = next((i for i, node in enumerate(caption) if isinstance(node, nodes.raw)), len(caption))
    legend = nodes.legend("", *caption[:prose], links, *caption[prose:])
    return nodes.figure("", *picture, legend, ids=[anchor], classes=["computed"])
