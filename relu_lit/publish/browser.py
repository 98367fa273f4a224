"""The Chromium that prints the PDF and checks the site."""

import importlib.util
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from relu_lit.publish.errors import PublishError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

BROWSER_SETTING = "RELU_LIT_CHROMIUM"
USUAL_PLACES = (
    *("chromium", "chromium-browser", "google-chrome", "chrome", "/opt/google/chrome/chrome"),
    *(
        f"{home}/Applications/{name}.app/Contents/MacOS/{name}"
        for name in ("Chromium", "Google Chrome")
        for home in ("", "$HOME")
    ),
    *(
        f"%{folder}%/Google/Chrome/Application/chrome.exe"
        for folder in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
    ),
)
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


def find_chromium() -> str:
    """The browser's path, or an error that says what to install."""
    if not all(map(importlib.util.find_spec, ["playwright", "pypdf"])):
        raise PublishError("playwright or pypdf is missing; relu-lit's extra 'pdf' brings them")
    from playwright.sync_api import sync_playwright

    chosen = os.environ.get(BROWSER_SETTING)
    for name in [chosen] if chosen else map(os.path.expandvars, USUAL_PLACES):
        if path := shutil.which(name):
            return path
    if chosen:
        raise PublishError(f"{BROWSER_SETTING} is {chosen!r}, which is not a program")
    with sync_playwright() as playwright:
        if path := shutil.which(playwright.chromium.executable_path):
            return path
    raise PublishError(
        "Chromium is not on PATH; install it or Chrome, run 'playwright install chromium', "
        f"or set {BROWSER_SETTING} to it"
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
