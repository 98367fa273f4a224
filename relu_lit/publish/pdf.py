"""The whole book as one PDF, printed by Chromium with its proofs and solutions unfolded."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from relu_lit.publish import folders
from relu_lit.publish.browser import BROWSER_SETTING as BROWSER_SETTING
from relu_lit.publish.browser import chromium, find_chromium
from relu_lit.publish.errors import PublishError
from relu_lit.publish.site import built_book

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Route

PDF_NAME = "relu-lit.pdf"
NOWHERE = "http://book.invalid"  # a reserved name, which no request leaves the browser for
HEADINGS = """[...document.querySelectorAll("h1, h2, h3, h4, h5, h6")].map(heading =>
  [".headerlink, mjx-container", ".headerlink"].map(unwanted => {
    const copy = heading.cloneNode(true);
    copy.querySelectorAll(unwanted).forEach(part => part.remove());
    return copy.textContent;
  }))"""
PRINTED_WIDTH = 657  # CSS pixels between the margins that print.css gives an A4 page
LINKS_TO_FILES = "a[href]:not([href^='#'], [href^='http'], [href^='index.html#'])"
PATIENCE = 300_000  # milliseconds; typesetting every formula of the book takes a while


def check_pdf_folder(out: Path) -> None:
    """Refuse at once what ``build_pdf`` would refuse after the chapters have run."""
    find_chromium()
    folders.check_ours(out / "pdf", [PDF_NAME])


def build_pdf(executed: Mapping[str, Path], out: Path, seconds: Mapping[str, float]) -> Path:
    """Publish the book as ``out/pdf/relu-lit.pdf``."""
    check_pdf_folder(out)
    from playwright.sync_api import Error

    try:
        with built_book(executed, seconds, "singlehtml") as built, chromium() as browser:
            content = printed(_opened(browser, built))
    except Error as error:
        reason = error.message.splitlines()[0]
        raise PublishError(f"Chromium could not print the book: {reason}") from error
    with folders.drafted(out / "pdf", rebuild=True) as draft:
        (draft / PDF_NAME).write_bytes(content)
    return out / "pdf" / PDF_NAME


def _opened(browser: "Browser", built: Path) -> "Page":
    """We hand the browser each file, since a snap cannot read the temporary folder."""

    def serve(route: "Route") -> None:
        path = built / unquote(urlsplit(route.request.url).path).lstrip("/")
        route.fulfill(path=path) if path.is_file() else route.abort()

    page = browser.new_page(viewport={"width": PRINTED_WIDTH, "height": 1000})
    page.route("**", serve)
    page.emulate_media(media="print", color_scheme="light")
    page.goto(f"{NOWHERE}/index.html", timeout=PATIENCE)
    page.evaluate("MathJax.startup.promise.then(prepareForPrint)")
    page.locator(LINKS_TO_FILES).evaluate_all("all => all.forEach(a => a.removeAttribute('href'))")
    return page


def printed(page: "Page") -> bytes:
    """Printed twice, because only a print tells on which page each chapter starts."""
    from pypdf import PdfReader, PdfWriter

    paper: dict[str, Any] = {"format": "A4", "prefer_css_page_size": True, "print_background": True}
    proof = PdfReader(io.BytesIO(page.pdf(**paper)))
    numbers = {
        "#" + name.removeprefix("/"): (proof.get_destination_page_number(place) or 0) + 1
        for name, place in proof.named_destinations.items()
    }
    page.locator(".printed-contents a").evaluate_all(
        "(all, numbers) => all.forEach(a => a.dataset.page = numbers[a.hash])", numbers
    )
    book = PdfWriter(io.BytesIO(page.pdf(**paper, outline=True, tagged=True)), incremental=True)
    # Chromium repeats the text of a heading that it has moved to a new page, and drops formulas.
    titles = {
        "".join(words.split()) * times: title
        for times in (2, 1)
        for words, title in page.evaluate(HEADINGS)
    }
    _retitle(book.get_outline_root(), titles)
    book.write(buffer := io.BytesIO())
    return buffer.getvalue()


def _retitle(parent: Any, titles: Mapping[str, str]) -> None:
    from pypdf.generic import NameObject, TextStringObject

    entry = parent.get("/First")
    while entry is not None:
        entry = entry.get_object()
        if title := titles.get("".join(entry["/Title"].split())):
            entry[NameObject("/Title")] = TextStringObject(" ".join(title.split()))
        _retitle(entry, titles)
        entry = entry.get("/Next")
