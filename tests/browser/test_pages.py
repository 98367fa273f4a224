"""Every page, as a reader sees it."""

from pathlib import Path

import pytest

from relu_lit.publish.pdf import PRINTED_WIDTH
from relu_lit.publish.source import CHAPTERS

pytestmark = pytest.mark.slow

FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")
CONTRASTS = Path(__file__).with_name("contrasts.js").read_text("utf-8")
SEPARATION = """() => {
    const light = (rgb) => rgb.match(/[\\d.]+/g).slice(0, 3).reduce((a, b) => a + +b, 0) / 765;
    const text = getComputedStyle(document.querySelector("article h1")).color;
    return light(text) - light(getComputedStyle(document.body).backgroundColor);
}"""


def test_page_is_sound_on_a_phone_on_a_desktop_and_on_paper(visit, site, page_name):
    """Typesetting a page takes seconds, so one visit serves all that is asked of every page.

    A lesson is opened from disk, where its figures can fetch nothing. The other pages are served.
    """
    is_lesson = page_name.removeprefix("book/") in CHAPTERS
    page = visit(site / f"{page_name}.html" if is_lesson else page_name, "phone", "dark")
    if is_lesson:
        assert_code_and_a_live_figure_are_unfolded(page)
    assert_legible_in_the_dark(page)
    assert page.evaluate(FAULTS) == [], "on a phone"

    page.set_viewport_size({"width": 1280, "height": 800})
    page.emulate_media(color_scheme="light")
    page.wait_for_selector("html[data-theme=light]")
    assert page.evaluate(SEPARATION) < -0.6
    assert page.evaluate(FAULTS) == [], "on a desktop"
    assert_every_slider_moves_its_figure(page)
    if is_lesson:
        assert_it_fits_on_paper(page)


def assert_code_and_a_live_figure_are_unfolded(page):
    # A library listing or a cell of the lesson. .o is an operator's colour.
    assert page.locator("article div.highlight:visible:has(pre .o)").count() >= 1
    assert page.locator(".live:visible").count() >= 1


def assert_legible_in_the_dark(page):
    """The least contrasts of WCAG: 3 for graphics, and 4.5 for text."""
    page.wait_for_selector("html[data-theme=dark]")
    assert page.evaluate(SEPARATION) > 0.6
    for figure in page.locator(".live").element_handles():
        curves, labels = figure.evaluate(CONTRASTS)
        assert curves >= 3 and labels >= 4.5


def assert_every_slider_moves_its_figure(page):
    # A handle is found once, while a locator would search the long page at every use.
    for figure in page.locator(".live:visible").element_handles():
        panels = figure.query_selector(".panels")
        for slider in figure.query_selector_all("input[type=range]"):
            before = panels.inner_html()
            slider.press("End" if slider.input_value() == "0" else "Home")
            assert panels.inner_html() != before
        assert "NaN" not in figure.inner_html()


def assert_it_fits_on_paper(page):
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
    page.emulate_media(media="print")
    too_wide = page.locator("div.math, .pst-scrollable-table-container").evaluate_all(
        "all => all.filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent)"
    )
    assert too_wide == []


def test_the_inspection_finds_each_planted_fault(visit):
    planted = [
        (r'<span class="math">\(\nosuchcommand\)</span>', "broken TeX"),
        (r'<span class="math">\(\frac{1}\)</span>', "broken TeX"),
        (r'<span class="math">\(x^{2\)</span>', "untypeset"),
        (f'<span class="math">\\({"x + " * 40}x\\)</span>', "too small to read"),
        (f'<div class="math">\\[{"x" * 99}\\]</div>', "formula cut off"),
        (f'<div class="math">\\[{"x" * 60}\\]</div>', "formula shrunk too far"),
        ('<div class="pst-scrollable-table-container"><hr width=900></div>', "table cut off"),
        ('<div class="live" style="height: 800px"></div>', "sliders a screen away"),
        ("<p>so $x$ is</p>", "raw markup"),
        ('<table style="width: 900px"><tr><td>wide</td></tr></table>', "out of reach"),
        ('<img src="../../_static/icon.svg" alt="icon.svg">', "no alt text"),
    ]
    page = visit("book/reference/notation", "phone")
    for markup, fault in planted:
        assert page.evaluate(FAULTS) == []
        page.evaluate(
            """(markup) => {
                window.planted = document.createElement("div");
                planted.innerHTML = markup;
                document.querySelector("article section").append(planted);
                return MathJax.typesetPromise([planted]);
            }""",
            markup,
        )
        assert any(found.startswith(fault) for found in page.evaluate(FAULTS)), markup
        page.evaluate("MathJax.typesetClear([planted]); planted.remove()")


def test_a_wide_table_is_stacked_on_a_phone_and_each_cell_is_named(visit):
    page = visit("book/reference/notation", "phone")
    table = page.locator("table.stacked").first
    names = table.locator("tbody tr").first.locator(".column-name").all_text_contents()
    assert names == table.locator("thead th").all_text_contents()
    page.set_viewport_size({"width": 1280, "height": 800})
    page.wait_for_function("!document.querySelector('table.stacked')")


def test_a_long_formula_is_broken_over_lines_outside_its_brackets(visit):
    page = visit("book/reference/notation", "phone")
    tex = r"a = -\|b - c\| + \big(d + e\big)_{i + 1}, \qquad f \le g"
    assert page.evaluate("piecesOf", tex) == [
        ["a ", r"{}= -\|b - c\| ", r"{}+ \big(d + e\big)_{i + 1}, "],
        [" f ", r"{}\le g"],
    ]
    page.evaluate(
        r"""(tex) => {
            const markup = `<div class="math" id="long">\\[${tex}\\]</div>`;
            document.querySelector("article section").insertAdjacentHTML("beforeend", markup);
            return MathJax.typesetPromise([long]);
        }""",
        "x + " * 40 + "x",
    )
    assert page.evaluate(FAULTS) == []
    assert page.locator("#long .in-pieces").bounding_box()["height"] > 60
