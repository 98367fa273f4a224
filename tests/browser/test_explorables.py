"""The explorable figures, moved as a reader would, against numbers that relu_lit computes here."""

import re

import numpy as np
import pandas as pd
import pytest

import relu_lit as rl

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

PAGES = {"landscape": "book/sgd_comparison", "bracket": "book/well_specified"}
SMALL = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0])
THREE_DIGITS = 5.1e-3


def open_figure(visit, name, screen="desktop"):
    figure = visit(PAGES[name], screen).locator(f"#explore-{name}")
    figure.locator(".live").evaluate("live => live.scrollIntoView({behavior: 'instant'})")
    figure.page.evaluate("scrollBy({top: -80, behavior: 'instant'})")
    return figure


def numbers(text):
    return [float(word) for word in re.findall(r"-?[\d.]+(?:e-?\d+)?\b", text.replace("−", "-"))]


def row(figure, name):
    return numbers(" ".join(figure.locator(f".readout .{name} td").all_inner_texts()))


def slide(figure, label, value):
    """By keyboard: go to the left end, then right until the slider announces the value."""
    slider = figure.get_by_role("slider", name=label)
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max")) + 1):
        if float(slider.get_attribute("aria-valuetext").replace(",", "")) == value:
            return
        slider.press("ArrowRight")
    pytest.fail(f"{label} does not offer {value}")


def grid_line(chart, axis, value):
    """Where the grid line labelled with a value lies, in the chart's own pixels."""
    return chart.locator(".axes line").evaluate_all(
        """(lines, [axis, value]) =>
            +lines.find((line) => +line.dataset[axis] === value).getAttribute(`${axis}1`)""",
        [axis, value],
    )


def drawn(chart, line, xs, ys, warp=np.asarray):
    """A line's points, read back through two grid lines on each axis."""
    pixels = np.reshape(numbers(line.get_attribute("points")), (-1, 2))
    columns = []
    for axis, ticks, column in zip("xy", (xs, ys), pixels.T, strict=True):
        fit = np.polyfit([grid_line(chart, axis, tick) for tick in ticks], warp(ticks), 1)
        columns.append(np.polyval(fit, column))
    return np.transpose(columns)


def on_screen(figure, w):
    plane = figure.locator(".plane")
    box = plane.bounding_box()
    return box["x"] + grid_line(plane, "x", w[0]), box["y"] + grid_line(plane, "y", w[1])


@pytest.fixture
def assert_trained(site):
    def check(figure, w0, stepsize=0.3, noise=0.0):
        link = figure.get_by_role("link", name="CSV").get_attribute("href")
        stream = pd.read_csv(site / "book" / link).iloc[1:]
        X = stream[["x1", "x2"]].to_numpy()
        y = np.maximum(X @ SMALL.w_star, 0) + noise * stream["unit noise"].to_numpy()
        steps = stepsize * rl.StepDecay()(len(X))
        assert numbers(figure.locator(".handle").get_attribute("aria-label")) == list(w0)
        plane = figure.locator(".plane")
        for algorithm in ("glmtron", "sgd"):
            w = rl.train(X, y, w0, steps, algorithm=algorithm)
            *end, risk = row(figure, algorithm)
            assert end == pytest.approx(w, abs=0.0051)
            assert risk == pytest.approx(SMALL.excess_risk(w), rel=THREE_DIGITS, abs=1e-20)
            path = drawn(plane, plane.locator(f"polyline.{algorithm}"), (-1, 1), (-1, 1))
            for t in (1, 10, 100, len(X)):
                early = rl.train(X[:t], y[:t], w0, steps[:t], algorithm=algorithm)
                assert path[t] == pytest.approx(early, abs=0.002)

    return check


def test_at_first_sgd_stalls_and_glmtron_arrives(visit, assert_trained):
    figure = open_figure(visit, "landscape")
    assert_trained(figure, (-1, 1))
    assert row(figure, "sgd") == [0, 0, 0.5]
    assert row(figure, "glmtron")[:2] == [1, -1]


def test_the_landscape_follows_the_keyboard(visit, assert_trained):
    figure = open_figure(visit, "landscape")
    for key in ["Shift+ArrowRight"] * 4 + ["ArrowDown"]:
        figure.locator(".handle").press(key)
    assert_trained(figure, (0, 0.95))  # on an axis, where SGD's gate is shut
    for stepsize, noise in [(0.06, 0.2), (1.0, 0.04)]:
        slide(figure, "Stepsize", stepsize)
        slide(figure, "Noise", noise)
        assert_trained(figure, (0, 0.95), stepsize, noise)
    assert figure.page.url.endswith("sgd_comparison.html")


def test_the_landscape_follows_the_mouse_and_keeps_the_start_inside(visit, assert_trained):
    figure = open_figure(visit, "landscape")
    mouse = figure.page.mouse
    mouse.move(*on_screen(figure, (-1, -1)))
    mouse.down()
    mouse.move(*on_screen(figure, (1, 1)), steps=3)
    assert_trained(figure, (1, 1))
    mouse.move(1390, 890)
    mouse.up()
    mouse.move(*on_screen(figure, (0, 0)))
    assert_trained(figure, (2, -2))


def test_the_landscape_follows_a_finger(visit, assert_trained):
    figure = open_figure(visit, "landscape", "phone")
    page = figure.page
    screen = page.context.new_cdp_session(page)
    scrolled = page.evaluate("scrollY")
    for kind, w in [("Start", (-1, 1)), ("Move", (0, 0)), ("Move", (-1, -1)), ("End", None)]:
        points = [dict(zip("xy", on_screen(figure, w), strict=True))] if w else []
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(figure.locator(".handle")).to_have_attribute("aria-label", re.compile("−1.00, −1.00"))
    assert_trained(figure, (-1, -1))
    assert page.evaluate("scrollY") == scrolled
    page.touchscreen.tap(*on_screen(figure, (1, 1)))
    expect(figure.locator(".handle")).to_have_attribute("aria-label", re.compile(r"\(1.00, 1.00"))
    assert_trained(figure, (1, 1))


def test_replay_draws_the_run_again(visit):
    figure = open_figure(visit, "landscape")
    line = figure.locator(".plane polyline.glmtron")
    whole = line.get_attribute("points")
    at_first = figure.locator(".replay").evaluate(
        "button => (button.click(), document.querySelector('.plane polyline').points.length)"
    )
    assert at_first < len(whole.split())
    expect(line).to_have_attribute("points", whole)


def assert_certified(figure, exponent, noise, stepsize, n):
    problem = rl.Problem(rl.Gaussian(rl.power_law(1024, exponent)), 1 / np.arange(1, 1025), noise)
    band = rl.certify(problem, np.zeros(1024), [n], [stepsize]).squeeze()
    chart = figure.locator(".bands")
    for part, suffix in {"total": "", "bias": "_bias", "variance": "_variance"}.items():
        ends = [band[end + suffix].item() for end in ("lower", "upper")]
        assert row(figure, part) == pytest.approx(ends, rel=THREE_DIGITS, abs=1e-20)
        for line, end in zip(chart.locator(f"polyline.{part}").all(), ends, strict=True):
            x, y = drawn(chart, line, (1e2, 1e8), (1e-6, 1), np.log10).T
            height = np.interp(np.log10(n), x, y)
            assert height == pytest.approx(np.log10(end), abs=0.01) if end > 1e-9 else height < -9


def test_the_bracket_follows_the_keyboard(visit):
    figure = open_figure(visit, "bracket")
    assert_certified(figure, 2.0, 0.1, 0.1, 10**4)
    for setting in [(1.0, 1.0, 0.5, 100), (3.0, 0.0, 0.01, 10**8), (1.5, 0.02, 0.075, 300_000)]:
        for label, value in zip(("Exponent", "Noise", "Stepsize", "Read"), setting, strict=True):
            slide(figure, label, value)
        assert_certified(figure, *setting)


def test_the_bracket_follows_a_finger(visit):
    figure = open_figure(visit, "bracket", "phone")
    chart, noise = figure.locator(".bands"), figure.get_by_role("slider", name="Noise")
    chart.tap(position={"x": grid_line(chart, "x", 1e6), "y": 100})
    noise.tap(position={"x": noise.bounding_box()["width"] - 3, "y": 14})
    assert_certified(figure, 2.0, 1.0, 0.1, 10**6)


@pytest.mark.parametrize("name", PAGES)
def test_the_still_shows_in_print_and_without_scripts(visit, name):
    figure = open_figure(visit, name)
    expect(figure.locator("img")).to_be_hidden()
    figure.page.emulate_media(media="print")
    expect(figure.locator("img")).to_be_visible()
    expect(figure.locator(".live")).to_be_hidden()
    expect(visit(PAGES[name], scripts=False).locator(f"#explore-{name} img")).to_be_visible()
