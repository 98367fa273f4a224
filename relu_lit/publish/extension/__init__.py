"""The Sphinx extension that turns executed chapters into the book. `_config.yml` loads it."""

from typing import Any

from sphinx.application import Sphinx

from relu_lit.publish.extension import (
    assets,
    chapters,
    directives,
    elements,
    pages,
    search,
    statements,
)

BEFORE_COLLECTORS = 400  # Sphinx gathers images and downloads at priority 500
AFTER_THEME = 900


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_config_value("relu_lit_seconds", {}, "env")  # how long each chapter ran
    app.add_config_value("relu_lit_alone", False, "env")  # one chapter, without the book

    app.add_node(elements.Tag, html=(elements.visit_tag, elements.depart_tag))
    app.add_directive("build-record", directives.BuildRecord)
    app.add_directive("chapter-figure", directives.ChapterFigure)
    app.add_directive("explorable", directives.Explorable)
    app.add_directive("ledger", directives.Ledger)

    app.connect("env-get-outdated", chapters.reread_everything)
    app.connect("env-before-read-docs", chapters.read_chapters_first)
    app.connect("doctree-read", pages.dress, priority=BEFORE_COLLECTORS)
    app.connect("doctree-resolved", search.collect)
    app.connect("doctree-resolved", statements.link_mentions)
    app.connect("doctree-resolved", pages.fold_fine_print)
    app.connect("build-finished", search.write)
    app.connect("builder-inited", assets.before_build)
    app.connect("html-page-context", assets.choose_scripts, priority=AFTER_THEME)
    app.connect("build-finished", assets.after_build, priority=AFTER_THEME)
    return {"parallel_read_safe": False}
