"""The whole book as one PDF, printed by Chromium with its proofs and solutions unfolded."""

import importlib.util
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from relu_lit.publish import manifest
from relu_lit.publish.errors import PublishError
from relu_lit.publish.site import built_book

if TYPE_CHECKING:
    from playwright.sync_api import Browser

PDF_NAME = "relu-lit.pdf"
BROWSER_SETTING = "RELU_LIT_CHROMIUM"
BROWSER_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
PRINTED_WIDTH = 657  # CSS pixels between the margins that print.css gives an A4 page
LINKS_TO_FILES = "a[href*='_images/'], a[download]"  # they would point into a temporary folder
PATIENCE = 300_000  # milliseconds; typesetting every formula of the book takes a while


def find_chromium() -> str:
    """The browser's path, or an error that says what to install."""
    if importlib.util.find_spec("playwright") is None:
        raise PublishError("playwright is not installed; relu-lit's extra 'pdf' brings it")
    chosen = os.environ.get(BROWSER_SETTING)
    for name in [chosen] if chosen else BROWSER_NAMES:
        if path := shutil.which(name):
            return path
    if chosen:
        raise PublishError(f"{BROWSER_SETTING} is {chosen!r}, which is not a program")
    raise PublishError(
        f"Chromium is not on PATH; install it, or set {BROWSER_SETTING} to it or to Chrome"
    )


@contextmanager
def chromium() -> Iterator["Browser"]:
    path = find_chromium()
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser,
    ):
        yield browser


def check_pdf_folder(out: Path) -> None:
    """Refuse at once what ``build_pdf`` would refuse after the chapters have run."""
    find_chromium()
    manifest.check_free(out / "pdf", [PDF_NAME])


def build_pdf(executed: Mapping[str, Path], out: Path, seconds: Mapping[str, float]) -> Path:
    """Publish the book as ``out/pdf/relu-lit.pdf``."""
    check_pdf_folder(out)
    with built_book(executed, seconds, "singlehtml") as built:
        _print(built / "index.html", built / "pdf" / PDF_NAME)
        manifest.install(built / "pdf", out / "pdf")
    return out / "pdf" / PDF_NAME


def _print(html: Path, pdf: Path) -> None:
    from playwright.sync_api import Error

    try:
        with chromium() as browser:
            page = browser.new_page(viewport={"width": PRINTED_WIDTH, "height": 1000})
            page.emulate_media(media="print", color_scheme="light")
            page.goto(html.as_uri(), timeout=PATIENCE)
            page.evaluate("MathJax.startup.promise.then(prepareForPrint)")
            page.locator(LINKS_TO_FILES).evaluate_all(
                "links => links.forEach((link) => link.removeAttribute('href'))"
            )
            page.pdf(
                path=pdf,
                format="A4",
                prefer_css_page_size=True,
                print_background=True,
                outline=True,
                tagged=True,
            )
    except Error as error:
        reason = error.message.splitlines()[0]
        raise PublishError(f"Chromium could not print the book: {reason}") from error
