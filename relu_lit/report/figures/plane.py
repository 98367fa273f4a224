"""Pictures of two-dimensional problems."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from contourpy import contour_generator
from matplotlib.figure import Figure

from relu_lit._support.checks import Floats, Integers
from relu_lit.problems import Problem
from relu_lit.report.plots import COLOURS, GREY, NAMES, Curve, Note, Panel, Plot, stills
from relu_lit.report.plots.axes import scales

REACH = 2.0  # A picture shows each weight from −REACH to REACH.
PATHS_REACH = 1.4  # Paths are shown closer up.
ARROWS_REACH = 1.8  # The outermost arrows stay inside the picture.
ARRIVED = 0.05  # A run that ends this close to the teacher is hidden by its star.
DECIMALS = 10  # Everything here is of order 1, so later digits are round-off.
# An arrow is the mean step at a stepsize of 1 / scale, at which neighbours do not overlap.
ARROWS: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 2.4, "width": 0.008}
# Arrows fill the whole picture, so each text hides those under it.
BEHIND_WORDS: dict[str, Any] = {"boxstyle": "round,pad=0.25", "color": "white"}


def _grid(count: int, reach: float) -> Floats:
    """A square of weights, with the shape (count, count, 2)."""
    ticks = np.linspace(-reach, reach, count)
    return np.stack(np.meshgrid(ticks, ticks), axis=-1)


def contour_lines(problem: Problem, levels: Sequence[float]) -> Curve:
    """Contours of the excess risk as one curve with gaps, for the background of a live figure."""
    grid = _grid(61, REACH)
    tracer = contour_generator(grid[..., 0], grid[..., 1], problem.excess_risk(grid))
    gap = [[np.nan, np.nan]]
    lines = [np.r_[line, gap] for level in levels for line in tracer.lines(level)]
    x, y = np.concatenate(lines).round(3).T
    return Curve("", x, y, colour=GREY)


def _over_landscape(
    problem: Problem, marks: Mapping[str, Sequence[Curve | Note]], reach: float
) -> Figure:
    """A square panel for each algorithm, with its marks and the teacher over the excess risk."""
    side = (-reach, reach)
    teacher = Curve("teacher $w_*$", problem.w_star[:1], problem.w_star[1:], style="*")
    panels = [Panel([*each, teacher], "$w_1$", "$w_2$", "", side, side) for each in marks.values()]
    figure, all_axes = stills.canvas(len(panels), height=3.0)
    stills.draw(figure, panels, [scales(panel, across=[], up=[]) for panel in panels])

    grid = _grid(81, reach)
    w1, w2 = np.moveaxis(grid, -1, 0)
    root = np.sqrt(problem.excess_risk(grid))  # The contours of a bowl's root are evenly spaced.
    levels = np.linspace(0, root.max(), 15)
    for axes, name in zip(all_axes, marks, strict=True):
        axes.contourf(w1, w2, root, levels, cmap="Greys", alpha=0.3, zorder=0)
        axes.contour(w1, w2, root, levels[1:], colors=GREY, linewidths=0.4, zorder=0)
        axes.set(title=NAMES[name], aspect="equal")
        axes.grid(False)
    return figure


def _plot(figure: Figure, tables: list[pd.DataFrame]) -> Plot:
    return Plot(figure, pd.concat(tables, ignore_index=True).round(DECIMALS))


def mean_fields(problem: Problem, fields: Mapping[str, Callable[[Floats], Floats]]) -> Plot:
    """Each algorithm's mean step on Bernoulli features, as arrows over the landscape."""
    # A first weight that starts with the wrong sign must cross this line to reach the teacher.
    border = Curve("$w_1 = 0$", [0, 0], [-REACH, REACH], style="--")
    notes = {
        "glmtron": Note("Arrows\ncross here", 0, 0.8),
        "sgd": Note("No arrow\ncrosses", 0, 0.8),
    }
    figure = _over_landscape(problem, {name: [border, notes[name]] for name in fields}, REACH)
    weights = _grid(10, ARROWS_REACH).reshape(-1, 2)
    tables = []
    for axes, (name, field) in zip(figure.axes, fields.items(), strict=True):
        steps = field(weights)
        axes.quiver(*weights.T, *steps.T, color=COLOURS[name], **ARROWS)
        for words in axes.texts:
            words.set_bbox(BEHIND_WORDS)
        table = pd.DataFrame(np.c_[weights, steps], columns=["w1", "w2", "step 1", "step 2"])
        table.insert(0, "panel", NAMES[name])
        tables.append(table)
    return _plot(figure, tables)


def _note_on_ends(problem: Problem, ends: Floats) -> Note:
    """It points at the end that is farthest from the teacher."""
    distances = np.linalg.norm(ends - problem.w_star, axis=1)
    short = int(np.sum(distances > ARRIVED))
    words = f"{short} of {len(ends)} runs stop short" if short else f"All {len(ends)} runs end here"
    return Note(words, *ends[np.argmax(distances)])


def trajectories(problem: Problem, paths: Mapping[str, Floats], steps: Integers) -> Plot:
    """Training paths over the landscape. An algorithm's have the shape (runs, steps, 2)."""
    marks: dict[str, list[Curve | Note]] = {}
    tables = []
    for name, runs in paths.items():
        gaps = np.full((len(runs), 1, 2), np.nan)
        joined = np.concatenate([runs, gaps], axis=1).reshape(-1, 2)
        starts = runs[:, 0]
        ends = runs[:, -1]
        marks[name] = [
            Curve(NAMES[name], joined[:, 0], joined[:, 1], colour=COLOURS[name]),
            Curve("start", starts[:, 0], starts[:, 1], style="o"),
            Curve("end", ends[:, 0], ends[:, 1], style="X"),
            _note_on_ends(problem, ends),
        ]
        for start, path in enumerate(runs, 1):
            columns = {"step": steps, "w1": path[:, 0], "w2": path[:, 1]}
            tables.append(pd.DataFrame({"panel": NAMES[name], "start": start, **columns}))
    return _plot(_over_landscape(problem, marks, PATHS_REACH), tables)
