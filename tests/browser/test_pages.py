"""Every page, as a reader sees it."""

from pathlib import Path

import pytest

from relu_lit.publish.pdf import PRINTED_WIDTH
from relu_lit.publish.source import CHAPTERS

FAULTS = Path(__file__).with_name("faults.js").read_text()
SEPARATION = """() => {
    const light = (rgb) => rgb.match(/[\\d.]+/g).slice(0, 3).reduce((a, b) => a + +b, 0) / 765;
    const text = getComputedStyle(document.querySelector("article h1")).color;
    return light(text) - light(getComputedStyle(document.body).backgroundColor);
}"""


@pytest.mark.parametrize(
    ("screen", "schemes"),
    [("desktop", ("light", "dark")), ("phone", ("dark", "light"))],
    ids=["desktop", "phone"],
)
def test_page_is_sound_in_light_and_dark(visit, page_name, screen, schemes):
    page = visit(page_name, screen, schemes[0])
    for scheme in schemes:
        page.emulate_media(color_scheme=scheme)
        page.wait_for_selector(f"html[data-theme={scheme}]")
        assert page.evaluate(FAULTS) == []
        assert page.evaluate(SEPARATION) * (1 if scheme == "dark" else -1) > 0.6


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_nothing_is_cut_off_on_paper(visit, chapter):
    page = visit(f"book/{chapter}")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
    page.emulate_media(media="print")
    page.evaluate("prepareForPrint()")
    too_wide = page.locator("div.math, .pst-scrollable-table-container").evaluate_all(
        "all => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent)"
    )
    assert too_wide == []


def test_a_page_is_sound_from_disk(visit, site):
    assert visit(site / "book" / "sgd_comparison.html").evaluate(FAULTS) == []


@pytest.mark.parametrize(
    ("markup", "fault"),
    [
        (r'<span class="math">\(\nosuchcommand\)</span>', "broken TeX"),
        (r'<span class="math">\(\frac{1}\)</span>', "broken TeX"),
        (r'<span class="math">\(x^{2\)</span>', "untypeset"),
        (f'<span class="math">\\({"x + " * 40}x\\)</span>', "too small to read"),
        ("<p>so $x$ is</p>", "raw markup"),
        ('<table style="width: 900px"><tr><td>wide</td></tr></table>', "out of reach"),
        ('<img src="../../_static/icon.svg" alt="icon.svg">', "no alt text"),
    ],
)
def test_the_inspection_finds_a_planted_fault(visit, markup, fault):
    page = visit("book/reference/notation", "phone")
    page.evaluate(
        """(markup) => {
            const planted = document.createElement("div");
            planted.innerHTML = markup;
            document.querySelector("article section").append(planted);
            return MathJax.typesetPromise([planted]);
        }""",
        markup,
    )
    assert any(found.startswith(fault) for found in page.evaluate(FAULTS))


@pytest.mark.parametrize("frame", ["div.math", ".pst-scrollable-table-container"])
def test_wide_things_scroll_on_a_phone(visit, frame):
    page = visit("book/recursions", "phone")
    scrolled = page.locator(frame).evaluate_all(
        """(frames) => {
            document.querySelectorAll("details").forEach((details) => (details.open = true));
            const wide = frames.filter((frame) => frame.scrollWidth > frame.clientWidth + 1);
            wide.forEach((frame) => frame.scrollTo({ left: 9999, behavior: "instant" }));
            return wide.map((frame) => frame.scrollLeft);
        }"""
    )
    assert scrolled
    assert min(scrolled) > 0
