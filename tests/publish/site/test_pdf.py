import pytest
from pypdf import PdfReader

from relu_lit.publish import build, pdf
from relu_lit.publish.errors import PublishError

pytestmark = pytest.mark.slow


def test_the_pdf_has_every_page_unfolded_and_links_only_within_itself(executed, tmp_path):
    try:
        pdf.check_chromium()
    except PublishError as missing:
        pytest.skip(str(missing))
    book = PdfReader(pdf.build_pdf(executed, tmp_path / "out", {}))
    text = " ".join(" ".join(page.extract_text() for page in book.pages).split())
    assert "Front" in book.pages[0].extract_text()
    assert text.count("Squares are never negative.") == 2
    assert "ledger.STATEMENTS" in text  # the code of the solution
    assert "Show code" not in text and "Show solution" not in text and "\\ge" not in text
    assert sum(len(page.images) for page in book.pages) == 5
    assert {"Chapter problem", "Chapter landscape", "Ledger"} <= titles(book.outline)
    links = [note.get_object() for page in book.pages for note in page.get("/Annots", [])]
    assert "/landscape-claim-lemma-c-6" in {link.get("/Dest") for link in links}
    firsts = [page.extract_text().split("\n")[1] for page in book.pages]  # after the page's number
    names = ["Chapter problem", "Chapter landscape", "Ledger"]
    assert "Contents " + " ".join(f"{name} {firsts.index(name) + 1}" for name in names) in text
    assert all(link["/A"]["/URI"].startswith("https://") for link in links if "/A" in link)


def titles(outline):
    nested = (titles(entry) if isinstance(entry, list) else {entry.title} for entry in outline)
    return set().union(*nested)


def test_a_missing_browser_is_named_before_anything_is_built(monkeypatch, tmp_path, no_kernel):
    monkeypatch.setenv(pdf.BROWSER_SETTING, "no-browser")
    with pytest.raises(PublishError, match=r"Chromium failed .*no-browser.*install it"):
        build.build_book(tmp_path, with_pdf=True)
