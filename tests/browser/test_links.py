"""Every link and download of the built site. These need no browser."""

import functools
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from relu_lit.publish.source import CHAPTERS


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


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
            assert parsed(target).find(id=unquote(link.fragment)), link.geturl()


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
