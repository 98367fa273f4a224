"""Live figures, moved as a reader would, against numbers that relu_lit computes here."""

import re

import numpy as np
import pandas as pd
import pytest

import relu_lit as rl

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

BOWLS = "landscape", "between-bowls"


@pytest.fixture
def open_figure(visit, site):
    """From disk, where nothing can be fetched."""

    def opened(chapter, name, screen="desktop"):
        anchor = f"#{chapter.replace('_', '-')}-figure-{name}"
        figure = visit(site / "book" / f"{chapter}.html", screen, anchor=anchor).locator(anchor)
        centre = "live => live.scrollIntoView({ block: 'center', behavior: 'instant' })"
        figure.locator(".live").evaluate(centre)  # so that a finger can reach all of it
        return figure

    return opened


def slide(figure, label, value):
    """By keyboard: go to the left end, then right until the slider announces the value."""
    slider = figure.get_by_role("slider", name=label)
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max")) + 1):
        if slider.get_attribute("aria-valuetext").replace("−", "-") == str(value):
            return
        slider.press("ArrowRight")
    pytest.fail(f"{label} does not offer {value}")


def grid(chart, axis):
    """The values of an axis's grid lines, and where they lie in the chart's own pixels."""
    lines = chart.locator(f"line[data-{axis}]").evaluate_all(
        "(all, axis) => all.map((line) => [+line.dataset[axis], +line.getAttribute(`${axis}1`)])",
        axis,
    )
    return np.transpose(lines)


def drawn(chart, label, warp=np.asarray):
    """A curve's heights, read back through the grid lines, and the height of a pixel."""
    path = chart.locator(f"[data-label='{label}'] path").first.get_attribute("d")
    pixels = np.array(re.findall(r"-?[\d.]+", path), float).reshape(-1, 2).T
    values, places = grid(chart, "y")
    fit = np.polyfit(places, warp(values), 1)
    return np.polyval(fit, pixels[1]), abs(fit[0])


def on_screen(figure, w):
    plane = figure.locator(".drag-2")
    box = plane.bounding_box()
    return [box[axis] + np.interp(at, *grid(plane, axis)) for axis, at in zip("xy", w, strict=True)]


def assert_student_at(figure, w, law=rl.Gaussian):
    problem = rl.Problem(law([0.8, 0.2]), [1.0, -1.0])
    gap = w - problem.w_star
    ratio = problem.excess_risk(w) / (problem.spectrum @ gap**2)
    expect(figure.locator(".readout")).to_contain_text(f"{ratio:.3f}")
    risk, pixel = drawn(figure.locator(".chart").last, "excess risk")
    line = problem.w_star + np.linspace(0, 1, len(risk))[:, None] * gap
    assert risk == pytest.approx(problem.excess_risk(line), abs=pixel / 4)


def test_the_student_follows_the_mouse_and_the_keyboard(open_figure):
    figure = open_figure(*BOWLS)
    mouse = figure.page.mouse
    mouse.move(*on_screen(figure, (-1, -1)))
    mouse.down()
    mouse.move(*on_screen(figure, (0.5, 1)), steps=3)
    assert_student_at(figure, (0.5, 1))
    mouse.move(5, 5)  # out of the picture
    mouse.up()
    mouse.move(*on_screen(figure, (0, 0)))
    assert_student_at(figure, (-1.75, 1.75))
    slide(figure, "second weight", -0.5)
    slide(figure, "features", "Bernoulli")
    assert_student_at(figure, (-1.75, -0.5), rl.Bernoulli)
    assert "landscape.html" in figure.page.url  # the theme turns pages with the arrow keys


def touch(page, points):
    screen = page.context.new_cdp_session(page)
    for k, (x, y) in enumerate(points):
        kind = "touchMove" if k else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def swipe(figure, *places):
    touch(figure.page, [on_screen(figure, w) for w in places])


def test_a_finger_scrolls_past_a_plane(open_figure):
    figure = open_figure(*BOWLS, "phone")
    scrolled = figure.page.evaluate("scrollY")
    swipe(figure, *((1, height) for height in np.linspace(-1.5, 1.5, 12)))
    figure.page.wait_for_function(f"scrollY > {scrolled} + 40")
    assert_student_at(figure, (-1.25, 0.5))


def test_the_student_follows_a_finger_that_starts_sideways(open_figure):
    figure = open_figure(*BOWLS, "phone")
    page = figure.page
    scrolled = page.evaluate("scrollY")
    swipe(figure, (-1, 1), (-0.5, 1), (0, 1), (0, 0), (-1, -1))
    assert_student_at(figure, (-1, -1))
    assert page.evaluate("scrollY") == scrolled
    page.touchscreen.tap(*on_screen(figure, (1, 1)))
    assert_student_at(figure, (1, 1))
    track = figure.locator(".track").first.bounding_box()
    page.touchscreen.tap(track["x"] + 3, track["y"] + 14)
    assert_student_at(figure, (-1.75, 1))
    swipe(figure, *((-1.75, height) for height in np.linspace(1, -1.5, 12)))  # from the dot itself
    assert_student_at(figure, (-1.75, -1.5))
    assert page.evaluate("scrollY") == scrolled


def test_a_finger_scrolls_from_a_slider_and_leaves_it_alone(open_figure):
    figure = open_figure(*BOWLS, "phone")
    scrolled = figure.page.evaluate("scrollY")
    box = figure.locator(".track").first.bounding_box()
    x = box["x"] + 0.9 * box["width"]
    touch(figure.page, [(x, box["y"] + 14 - rise) for rise in range(0, 120, 10)])
    figure.page.wait_for_function(f"scrollY > {scrolled} + 40")
    assert_student_at(figure, (-1.25, 0.5))


def test_the_bracket_is_the_certificate_on_logarithmic_axes(open_figure):
    figure = open_figure("well_specified", "balance")
    problem = rl.Problem(rl.Bernoulli(rl.power_law(2000, 2.0)), 1 / np.arange(1, 2001), 0.1)
    for N, start, std in [(10**4, "zero", 0), (10**6, "random", 0.1)]:
        slide(figure, "examples", N)
        slide(figure, "start", start)
        y, pixel = drawn(figure.locator(".chart").last, "bracket", np.log10)
        band = rl.certify(problem, rl.RandomStart(std), N, np.geomspace(5e-4, 0.5, 13)).squeeze()
        assert y == pytest.approx(np.log10(np.r_[band.upper, band.lower[::-1]]), abs=pixel / 4)


def test_the_still_shows_in_print_and_without_scripts(open_figure, visit):
    figure = open_figure(*BOWLS)
    expect(figure.locator("img")).to_be_hidden()
    figure.page.emulate_media(media="print")
    expect(figure.locator("img")).to_be_visible()
    expect(figure.locator(".live")).to_be_hidden()
    for still in figure, visit("book/landscape", scripts=False).locator(".has-sliders"):
        expect(still.locator("img")).to_be_visible()
        expect(still.get_by_text("first weight = −1.25; second weight = 0.5")).to_be_visible()


def test_the_table_the_download_and_the_print_follow_the_sliders(open_figure):
    figure = open_figure(*BOWLS)
    still = pd.read_csv(figure.get_by_text("Numbers (CSV)").evaluate("link => link.href"))
    slide(figure, "first weight", 0.75)
    risk = rl.Problem(rl.Gaussian([0.8, 0.2]), [1.0, -1.0]).excess_risk([0.75, 0.5])
    with figure.page.expect_download() as started:
        figure.get_by_text("Numbers (CSV)").click()
    assert started.value.suggested_filename == "landscape-between_bowls.csv"
    numbers = pd.read_csv(started.value.path())
    assert list(numbers) == list(still) == ["panel", "curve", "x", "y", "position"]
    assert set(numbers.position) == {still.position[0].replace("−1.25", "0.75")}
    assert numbers.y[numbers.curve == "excess risk"].iloc[-1] == pytest.approx(risk, rel=1e-3)
    figure.get_by_text("The numbers behind this figure").click()
    assert figure.locator("td").last.inner_text() == f"{risk:.4g}"
    figure.page.emulate_media(media="print")
    expect(figure.locator("img")).to_be_hidden()
    expect(figure.locator(".slider .value").first).to_have_text("0.75")
    expect(figure.locator(".slider .value").first).to_be_visible()
    assert_student_at(figure, (0.75, 0.5))


def test_both_marks_stay_in_view_at_the_strongest_labels(open_figure):
    figure = open_figure("misspecified", "bending")
    slide(figure, "strength", 1)
    chart = figure.locator(".chart").last
    for model in "two-sided", "shifted", "saturated", "corrupted":
        slide(figure, "label model", model)
        for marker in "*o":
            expect(chart.locator(f"[data-marker='{marker}']")).to_have_count(1)


def test_the_front_pages_figure_can_be_dragged(visit):
    figure = visit("index").locator("figure.is-live")
    figure.scroll_into_view_if_needed()
    expect(figure.locator(".note")).to_contain_text("SGD is stuck")
    figure.page.mouse.click(*on_screen(figure, (0.5, -0.5)))
    expect(figure.locator(".note")).to_have_count(0)


def test_one_run_is_a_run_of_the_simulator(open_figure):
    figure = open_figure("problem", "one-run")
    slide(figure, "first stepsize", 0.05)
    slide(figure, "noise", 1)
    y, pixel = drawn(figure.locator(".chart"), "step decay", np.log10)
    problem = rl.Problem(rl.Gaussian([0.8, 0.2]), [1.0, -1.0], 1.0)
    end = rl.simulate(problem, [-1.0, 1.0], 4000, 0.05, "glmtron", runs=1).item()
    assert y[-1] == pytest.approx(np.log10(end), abs=pixel / 4)


def test_one_coordinate_settles_on_its_floor(open_figure):
    figure = open_figure("recursions", "one-coordinate")
    slide(figure, "stepsize", 0.2)
    slide(figure, "eigenvalue", 0.3)
    y, pixel = drawn(figure.locator(".chart"), "κ = ½", np.log10)
    assert y[-1] == pytest.approx(np.log10(0.2 * 0.2**2 / (1 - 0.2 / 2)), abs=pixel / 4)


def test_a_direction_ends_on_its_floor_if_the_stepsize_never_halves(open_figure):
    figure = open_figure("well_specified", "one-direction")
    slide(figure, "number of phases", 1)
    y, pixel = drawn(figure.locator(".chart"), "the direction", np.log10)
    assert y[-1] == pytest.approx(np.log10(0.25 * 0.3**2 / (1 - 0.25 / 2)), abs=pixel / 4)


def test_two_sided_labels_shrink_the_limit(open_figure):
    figure = open_figure("misspecified", "bending")
    slide(figure, "strength", 0.3)
    expect(figure.locator(".readout")).to_contain_text("goes to 0.70, where the risk is 2.00 times")
