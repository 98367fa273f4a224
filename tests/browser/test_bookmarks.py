"""The bookmarks that Chromium prints into a PDF."""

import io

import pytest
from pypdf import PdfReader

from relu_lit.publish import pdf

pytestmark = pytest.mark.slow


def test_bookmarks_spell_their_headings_wherever_a_page_breaks(browser):
    """Each heading starts lower on its page, so one of them is moved to the next."""
    names = [f"Part {n}" for n in range(12)]
    pages = (
        f"<div style='break-before: page; height: {1000 + 12 * n}px'></div><h2>{name}</h2><p>Text"
        for n, name in enumerate(names)
    )
    html = "<style>h2 {break-after: avoid; line-height: 0.8}</style>" + "".join(pages)
    page = browser.new_page()
    page.set_content(html + "<h2>Bye</h2><h2>ByeBye</h2>")
    book = PdfReader(io.BytesIO(pdf.printed(page)))
    assert [entry.title for entry in book.outline] == [*names, "Bye", "ByeBye"]
