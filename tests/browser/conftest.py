"""A built site, served on loopback, and a browser that may reach nothing else."""

import functools
import os
import threading
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from relu_lit.publish import pdf
from relu_lit.publish.errors import PublishError
from relu_lit.publish.source import source_root

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True},
}


def pytest_generate_tests(metafunc):
    if "page_name" in metafunc.fixturenames:
        toc = yaml.safe_load((source_root() / "_toc.yml").read_text("utf-8"))
        pages = [entry["file"] for part in toc["parts"] for entry in part["chapters"]]
        metafunc.parametrize("page_name", [toc["root"], *pages])


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site():
    folder = Path(os.environ.get("RELU_LIT_SITE", source_root() / "_build" / "html")).resolve()
    if not (folder / "index.html").is_file():
        pytest.skip(f"no site in {folder}: run `make book`, or set RELU_LIT_SITE")
    return folder


@pytest.fixture(scope="session")
def address(site):
    # Under a folder, as on GitHub Pages, so that a link from the root would break.
    handler = functools.partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


# Playwright holds the thread's event loop, which other modules need to run notebooks.
@pytest.fixture(scope="module")
def browser():
    """Chromium. Without it, the test is skipped."""
    with ExitStack() as stack:
        try:
            chromium = stack.enter_context(pdf.chromium())
        except PublishError as missing:
            pytest.skip(str(missing))
        yield chromium


@pytest.fixture(scope="module")
def window(browser):
    """A window for each kind of screen. It stays open, since a new one costs half a page's load."""

    @functools.cache
    def opened(screen, scripts):
        options = {"java_script_enabled": scripts, "reduced_motion": "reduce"}
        context = browser.new_context(**SCREENS[screen], **options)
        context.set_default_timeout(60_000)
        context.new_page()  # a window closes with its last tab
        return context

    return opened


@pytest.fixture
def visit(window, address):
    """Opens a page in a new tab, which has its own history and its own remembered places.

    The test then fails on any script error, failed request or outside request.
    """
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def on_console(message):
        if message.type == "error":
            faults.append(f"console: {message.text} {message.location['url']}")

    with ExitStack() as tabs:

        def open_page(name, screen="desktop", scheme="light", *, scripts=True, anchor=""):
            page = tabs.enter_context(window(screen, scripts).new_page())
            tabs.callback(page.context.clear_permissions)
            page.emulate_media(color_scheme=scheme)
            page.route(lambda url: not url.startswith((address, "file:")), refuse)
            page.on("pageerror", lambda error: faults.append(f"script: {error}"))
            page.on("console", on_console)
            url = name.as_uri() if isinstance(name, Path) else f"{address}{name}.html"
            page.goto(url + anchor)
            if scripts:
                page.wait_for_selector("html[data-ready]")
            return page

        yield open_page
    assert faults == []
