"""What a live figure hands to its script. tests/browser checks what the script makes of it."""

import numpy as np
import pytest

from relu_lit.report import Curve, live

X = np.array([1.0, 2.0, 4.0])


def powers(scale, power, **options):
    curves = [Curve("power", X, scale * X**power), Curve("band", X, None, 0.5, X)]
    return [live.Panel(curves, "x", "y", **options)], f"{scale} x^{power}"


def figure(**options):
    sliders = {"scale": live.Slider("c", [1, 10], 8), "power": live.Slider("p", [0, 1, 2], 1)}
    return live.figure(lambda **position: powers(**position, **options), **sliders)


def values(data, k):
    return [float(word) for word in data["arrays"][k].split()]


def test_there_is_a_frame_for_each_position_and_the_last_slider_runs_fastest():
    data = figure().live
    positions = [(c, p) for c in (1, 10) for p in (0, 1, 2)]
    for (c, p), (text, (_, line, band)) in zip(positions, data["frames"], strict=True):
        assert text == f"{c} x^{p}"
        assert values(data, line[2]) == list(c * X**p)
        assert band[2] is None and values(data, band[3]) == [0.5] * 3


def test_an_array_that_frames_share_is_stored_once():
    arrays = figure().live["arrays"]
    assert len(arrays) == len(set(arrays)) == 7


def test_the_still_shows_the_position_nearest_to_the_first_values():
    plot = figure()
    assert [slider["start"] for slider in plot.live["sliders"]] == [1, 1]
    assert plot.live["text"] == "10 x^1"
    assert list(plot.numbers.query("curve == 'power'").y) == [10, 20, 40]
    assert list(plot.figure.axes[0].lines[0].get_ydata()) == [10, 20, 40]


@pytest.mark.parametrize("log", ["", "y"])
def test_the_axes_cover_every_position(log):
    plot = figure(log=log)
    low, high = plot.live["panels"][0]["y"]["range"]
    assert plot.figure.axes[0].get_ylim() == (low, high)
    assert (0.3 if log else -7) < low < 0.5 and 160 < high < 210


@pytest.mark.parametrize(("top", "marked"), [(30, True), (40, False)])
def test_a_point_beyond_the_limits_is_marked_and_the_panel_keeps_its_height(top, marked):
    still = figure(ylim=(0, top)).figure
    labels = [entry.get_text() for entry in still.legends[0].get_texts()]
    assert ("above the axis" in labels) == marked
    still.draw_without_rendering()
    assert still.axes[0].get_position().height > 0.6


def test_a_pointer_moves_the_sliders_that_a_panel_names():
    assert figure(drag=("power", "scale")).live["panels"][0]["drag"] == [1, 0]


def test_a_slider_can_offer_names():
    slider = live.Slider("law", ["Gaussian", "Bernoulli"], "Bernoulli")
    data = live.figure(lambda law: powers(len(law), 1), law=slider).live
    assert data["text"] == "9 x^1"
    assert data["sliders"][0]["shown"] == ["Gaussian", "Bernoulli"]


@pytest.mark.parametrize("count", [0, live.MOST_FRAMES + 1])
def test_too_few_or_too_many_positions_are_refused(count):
    with pytest.raises(ValueError, match=f"{count} positions"):
        live.figure(powers, scale=live.Slider("c", range(count)), power=live.Slider("p", [1]))
