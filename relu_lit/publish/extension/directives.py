"""The directives through which Markdown pages show computed results."""

import os
import platform
from dataclasses import replace
from typing import Any

import pandas as pd
from docutils import nodes
from myst_nb.sphinx_ import NbMetadataCollector
from sphinx.errors import SphinxError
from sphinx.util.docutils import SphinxDirective

from relu_lit.publish.extension import chapters, elements
from relu_lit.publish.software import versions
from relu_lit.report import text
from relu_lit.report.chapter import picture


class BookError(SphinxError):
    """Stops a build whether or not warnings are errors."""

    category = "The book is incomplete"


class Ledger(SphinxDirective):
    """``{ledger}``: every statement of the paper, from the claims that the chapters ran."""

    def run(self) -> list[nodes.Node]:
        from relu_lit.report import ledger

        records = [
            {**output.details["claim"], "chapter": chapter, "link": self._link(docname, output)}
            for chapter, docname in chapters.docnames(self.env).items()
            for output in chapters.outputs(self.env, chapter)
            if "claim" in output.details
        ]
        try:
            markdown = ledger.render(records)
        except ValueError as error:
            raise BookError(str(error)) from error
        self.parse_text_to_nodes(markdown, allow_section_headings=True)
        # MyST has put the sections into the page itself.
        [*self.state.document.findall(nodes.section)][-1]["classes"].append("ledger")
        return []

    def _link(self, docname: str, output: chapters.Output) -> str:
        page = self.env.app.builder.get_relative_uri(self.env.docname, docname)
        return f"{page.partition('#')[0]}#{output.anchor}"  # on a single page, only the anchor


class ChapterFigure(SphinxDirective):
    """``{chapter-figure} CHAPTER NAME``: a figure that a chapter computed, with a new caption."""

    required_arguments = 2
    has_content = True

    def run(self) -> list[nodes.Node]:
        chapter, name = self.arguments
        if chapter not in chapters.docnames(self.env):
            raise BookError(f"{self.env.docname} wants a figure of {chapter!r}: no such chapter")
        figures = {
            output.details["figure"]["name"]: output
            for output in chapters.outputs(self.env, chapter)
            if "figure" in output.details
        }
        if name not in figures:
            raise BookError(
                f"{self.env.docname} wants the figure {name!r}, "
                f"but {chapter} shows only: {', '.join(figures)}"
            )
        caption = self.parse_content_to_nodes()
        quoted = replace(figures[name], anchor=f"quoted-{figures[name].anchor}")
        return [elements.chapter_figure(self.env, chapter, quoted, caption)]


class Explorable(SphinxDirective):
    """``{explorable} NAME``: a live figure from ``report/explorables.py``."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        from relu_lit.report.explorables import EXPLORABLES

        (name,) = self.arguments
        if name not in EXPLORABLES:
            raise BookError(f"no explorable is called {name!r}; there are {', '.join(EXPLORABLES)}")
        made = EXPLORABLES[name]()
        output = chapters.Output(0, *picture(made.still, name, made.alt), f"explore-{name}")
        caption = self.parse_text_to_nodes(made.caption)
        return [elements.chapter_figure(self.env, "explore", output, caption)]


class BuildRecord(SphinxDirective):
    """``{build-record} times`` or ``versions``: a table about the build that is running."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        tables = {"times": self._times, "versions": self._versions}
        if self.arguments[0] not in tables:
            raise BookError(f"build-record takes times or versions, got {self.arguments[0]!r}")
        return self.parse_text_to_nodes(tables[self.arguments[0]]())

    def _times(self) -> str:
        rows: list[dict[str, Any]] = []
        for chapter, docname in chapters.docnames(self.env).items():
            details = [output.details for output in chapters.outputs(self.env, chapter)]
            rows.append(
                {
                    "Chapter": f"{{doc}}`/{docname}`",
                    "Claims": sum("claim" in detail for detail in details),
                    "Figures": sum("figure" in detail for detail in details),
                    "Seconds": round(self._seconds(chapter, docname), 1),
                }
            )
        frame = pd.DataFrame(rows)
        frame.loc[len(frame)] = ["**All**", *(frame[name].sum() for name in frame.columns[1:])]
        system = text.escape(f"{platform.system()} on {platform.machine()}")
        return f"{text.markdown_table(frame)}\n\nMachine: {system}, {os.cpu_count()} logical cores."

    def _seconds(self, chapter: str, docname: str) -> float:
        executed = NbMetadataCollector.get_exec_data(self.env, docname)  # type: ignore[arg-type]
        if executed and executed["runtime"] is not None:
            return executed["runtime"]
        return self.config.relu_lit_seconds.get(chapter, float("nan"))

    def _versions(self) -> str:
        return text.markdown_table(
            pd.DataFrame(versions().items(), columns=["Software", "Version"])
        )
