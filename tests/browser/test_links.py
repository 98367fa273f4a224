"""Every link and download of the built site. These need no browser."""

import doctest
import functools
import json
import re
import subprocess
import sys
from collections import Counter
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from relu_lit.publish.notebooks import prose
from relu_lit.publish.source import CHAPTERS

pytestmark = pytest.mark.slow


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@functools.cache
def ids_in(path):
    return Counter(element["id"] for element in parsed(path).find_all(id=True))


def test_no_internal_link_is_broken(site, page_name):
    page = site / f"{page_name}.html"
    elements = parsed(page).select("[href], [src]")
    links = {urlsplit(element.get("href") or element.get("src")) for element in elements}
    internal = [link for link in links if not link.scheme]
    assert internal
    for link in internal:
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        assert target.is_file() and target.is_relative_to(site), link.geturl()
        if link.fragment:
            assert unquote(link.fragment) in ids_in(target), link.geturl()


def test_ids_are_unique(site, page_name):
    ids = ids_in(site / f"{page_name}.html")
    assert [name for name, count in ids.items() if count > 1] == []


def test_every_mention_of_a_statement_links_to_it(site, page_name):
    article = parsed(site / f"{page_name}.html").article
    mention = re.compile(r"(?:Assumption|Corollary|Definition|Lemma|Theorem)\s[A-D\d](?:\.\d+)?\b")
    unlinked = ["a", "code", "pre", "script", "summary", "h1", "h2", "h3", "h4"]
    for text in article.find_all(string=mention):
        if not text.find_parent(unlinked) and not text.find_parent(class_="admonition-title"):
            pytest.fail(f"no link from {mention.findall(text)} in {text!r}")
    assert article.select("a a, summary a.mention") == []
    for link in article.select("a.mention"):
        assert link["href"].endswith(link.text.split()[-1].strip("()").lower().replace(".", "-"))


def test_the_search_shows_no_tex(site):
    index = (site / "searchindex.js").read_text("utf-8")
    passages = json.loads(index[index.index("[") : index.rindex(")")])
    text = " ".join(f"{p['title']} {p['text']}" for p in passages if "reference/" not in p["link"])
    assert "λ" in text
    assert (
        re.findall(r"\\\w+|\$|math(?:bb|cal|bf|rm)|operatorname|[td]frac|\bbig[lr]\b", text) == []
    )


def test_every_picture_has_a_caption_and_its_numbers(site, page_name):
    page = site / f"{page_name}.html"
    for image in parsed(page).select("article img"):
        caption = image.find_parent("figure").figcaption
        assert len(caption.p.text.split()) >= 4
        numbers = pd.read_csv(page.parent / caption.select_one("a[href$='.csv']")["href"])
        assert numbers.select_dtypes("number").notna().any(axis=None)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_chapter_offers_its_notebook_and_its_command(site, chapter):
    page = site / "book" / f"{chapter}.html"
    bar = parsed(page).select_one(".rerun")
    assert bar.pre.text.strip() == f"relu-lit run {chapter} --out {chapter}-run"
    notebook = nbformat.read(page.parent / bar.a["href"], as_version=4)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = sum("image/png" in output.get("data", {}) for output in outputs)
    assert pictures == len(parsed(page).select(".cell_output figure")) > 0


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_both_downloads_read_in_a_plain_jupyter(site, chapter):
    page = site / "book" / f"{chapter}.html"
    for link in parsed(page).select(".rerun a.download"):
        notebook = nbformat.read(page.parent / link["href"], as_version=4)
        nbformat.validate(notebook)
        assert notebook.cells[0].source.startswith("# ")
        assert re.findall(r"\{[\w:-]+\}`|(?:```|:::)\{|:::|:class:", prose(notebook)) == []
        for cell in notebook.cells:
            if "hide-cell" in cell.metadata.get("tags", []):
                closed = cell.metadata.get("jupyter", {}).get("source_hidden")
                assert closed or cell.source.startswith("<details>")


def test_each_example_of_the_api_page_defines_its_names(site, tmp_path):
    blocks = [pre.text for pre in parsed(site / "book/reference/api.html").select("article pre")]
    examples = [doctest.script_from_examples(text) for text in blocks if text.startswith(">>>")]
    assert len(examples) > 30
    for number, code in enumerate(examples):
        (tmp_path / f"example_{number}.py").write_text(code, "utf-8")
    undefined_names = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821"]
    done = subprocess.run(undefined_names, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout
    imports = {line for code in examples for line in code.splitlines() if "import " in line}
    exec("\n".join(line for line in imports if line.startswith(("from", "import"))), {})
