"""Charts as matplotlib figures, in the book's one style."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from relu_lit._support.checks import Floats
from relu_lit.report.plots import placement
from relu_lit.report.plots.axes import Scales, scales
from relu_lit.report.plots.marks import AMBER, INK, Curve, Look, Note, Panel, drawable
from relu_lit.report.plots.placement import Room, Words

WORD_POINTS = 11  # This is the font size of labels, notes and the key.
EMS_PER_INCH = 72 / WORD_POINTS
# These sizes are in inches.
ONE_COLUMN = 5.4
TWO_COLUMNS = 7.0
PHONE_COLUMN = 4.2
BESIDE_AXES = 0.95  # The ticks and the label of a y-axis take this much.
AROUND_AXES = 0.95  # A title, and the ticks and the label of an x-axis, take this much.
KEY_ROW = 0.27
KEY_SWATCH = 0.75  # An entry of the key needs this much beside its name.

MARKER_POINTS = {"*": 14, "_": 14, "X": 8}  # These shapes are lost at the usual size.
BAND_OPACITY = 0.22
BACKGROUND = {"linewidth": 0.7, "alpha": 0.4}  # Words may lie over a line that has no label.
LABEL_BRIGHTNESS = 0.75  # Amber and sky blue are too pale to read, so labels are darkened.
MOST_TRIANGLES = 12  # More marks of points beyond the axis would merge into a line.

STYLE: dict[Any, Any] = {
    "font.size": 12,
    "axes.titlesize": 12,
    "legend.fontsize": WORD_POINTS,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.7,
    "lines.markersize": 4,
    "figure.constrained_layout.h_pad": 0.09,  # With less, a square panel loses its title's top.
    "figure.facecolor": "white",
    "savefig.facecolor": "white",
    "mathtext.fontset": "dejavusans",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    """A figure, and the numbers that it shows."""

    figure: Figure
    numbers: pd.DataFrame


def canvas(panels: int, height: float = 3.0, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width, with two panels to a row. It never touches pyplot's state.

    ``height`` is that of a row, in inches.
    """
    matplotlib.rcParams.update(STYLE)
    columns = min(panels, 2)
    rows = math.ceil(panels / 2)
    width = ONE_COLUMN if columns == 1 else TWO_COLUMNS
    figure = Figure((width, rows * height + 0.6), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).ravel())
    for spare in grid[panels:]:
        spare.remove()
    return figure, grid[:panels]


def _room(figure: Figure) -> Room:
    """The least area that a panel will have. Asking matplotlib would take a whole layout."""
    width = figure.get_figwidth() / min(len(figure.axes), 2) - BESIDE_AXES
    height = figure.get_figheight() / math.ceil(len(figure.axes) / 2) - AROUND_AXES
    return Room(width * EMS_PER_INCH, height * EMS_PER_INCH)


def _line_style(look: Look) -> dict[str, Any]:
    style: dict[str, Any] = {"color": look.colour, "linestyle": look.dash, "marker": look.marker}
    if look.marker in MARKER_POINTS:
        style["markersize"] = MARKER_POINTS[look.marker]
    if look.hollow:
        style |= {"markerfacecolor": "white", "markersize": 7}
    return style


def _draw_spread(axes: Axes, curve: Curve, log: bool) -> None:
    x = curve.arrays["x"]
    high = drawable(curve.arrays["high"], log)
    low = drawable(curve.arrays["low"], log=False)
    reaches_zero = np.isnan(drawable(low, log)) & np.isfinite(low)  # It runs off the bottom.
    low = np.where(reaches_zero, 0.0, low)
    if curve.look.spread == "bars":
        axes.vlines(x, low, high, linewidth=1, color=curve.colour)
    elif len(x) == 1:
        axes.vlines(x, low, high, linewidth=10, color=curve.colour, alpha=BAND_OPACITY)
    else:
        if curve.y is not None:  # Under a line, a whisker stands for what would be a slab.
            y = drawable(curve.heights, log)
            axes.vlines(x[reaches_zero], 0, y[reaches_zero], curve.colour, ":", linewidth=1)
            low = np.where(reaches_zero, y, low)
        axes.fill_between(x, low, high, linewidth=0, color=curve.colour, alpha=BAND_OPACITY)


def _draw_line(axes: Axes, curve: Curve, log: bool) -> None:
    look = curve.look
    style: dict[str, Any]
    if len(curve.x) == 1:  # A line through one point would not show.
        style = {"markersize": 8} | _line_style(look._replace(marker=look.marker or "_"))
    else:
        style = _line_style(look)
    if not curve.label and not look.marker:
        style |= BACKGROUND
    axes.plot(curve.arrays["x"], drawable(curve.heights, log), **style)


def _draw_beyond(axes: Axes, curve: Curve, its_scales: Scales) -> None:
    """A hollow triangle on the edge stands for each point that lies beyond it."""
    for side, x in placement.beyond(curve, its_scales).items():
        x = x[:: 1 + len(x) // MOST_TRIANGLES]
        edge = np.full(len(x), 1 if side == placement.ABOVE else 0)
        style = _line_style(side._replace(colour=curve.colour))
        transform = axes.get_xaxis_transform()
        axes.plot(x, edge, transform=transform, clip_on=False, in_layout=False, **style)


def _draw_shade(axes: Axes, values: Floats) -> None:
    colours = LinearSegmentedColormap.from_list("shade", ["white", AMBER])
    rows, columns = values.shape
    edges = np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)
    mesh = axes.pcolormesh(*edges, values, cmap=colours, transform=axes.transAxes)
    mesh.set(clim=(0, 1), rasterized=True, zorder=0)


def _draw_axes(axes: Axes, its_scales: Scales) -> None:
    x, y = its_scales
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.set(xlim=x.limits, ylim=y.limits, xlabel=x.label, ylabel=y.label)
    axes.minorticks_off()
    for drawn, ticks in ((axes.xaxis, x.ticks()), (axes.yaxis, y.ticks())):
        drawn.set_ticks(list(ticks), list(ticks.values()))


def _draw_panel(axes: Axes, panel: Panel, its_scales: Scales) -> None:
    _draw_axes(axes, its_scales)
    if panel.shade is not None:
        _draw_shade(axes, panel.shade)
    log = its_scales.y.log
    for curve in panel.curves:
        if curve.y is not None:
            _draw_line(axes, curve, log)
        if curve.low is not None:
            _draw_spread(axes, curve, log)
        _draw_beyond(axes, curve, its_scales)
    if all(np.isnan(drawable(curve.heights, log)).all() for curve in panel.curves):
        excuse = "every value is zero\nor has diverged"
        axes.text(0.5, 0.5, excuse, ha="center", va="center", transform=axes.transAxes)


def _write(axes: Axes, words: Words) -> None:
    halo = [withStroke(linewidth=3, foreground="white")]
    look: dict[str, Any] = {"in_layout": False, "zorder": 10, "fontsize": WORD_POINTS}
    axes.text(
        words.x,
        words.y,
        words.text,
        transform=axes.transAxes,
        horizontalalignment={-1: "right", 0: "center", 1: "left"}[words.across],
        verticalalignment={-1: "top", 0: "center", 1: "bottom"}[words.up],
        color=LABEL_BRIGHTNESS * np.array(to_rgb(words.colour)),
        fontstyle="italic" if words.target else "normal",
        path_effects=halo,
        **look,
    )
    if words.target:
        arrow = {"arrowstyle": "->", "color": INK, "linewidth": 0.9, "shrinkB": 4}
        start = (words.x, words.y)
        axes.annotate("", words.target, start, xycoords="axes fraction", arrowprops=arrow, **look)


def _add_key(figure: Figure) -> None:
    """One key under all the panels. The figure grows by its height, so the panels keep theirs."""
    handles, names = figure.axes[0].get_legend_handles_labels()
    if not names:
        return
    widest = max(placement.text_size(name)[0] for name in names) / EMS_PER_INCH
    most_columns = max(1, int(figure.get_figwidth() // (widest + KEY_SWATCH)))
    rows = math.ceil(len(names) / most_columns)
    figure.legend(handles, names, loc="outside lower center", ncols=math.ceil(len(names) / rows))
    figure.set_figheight(figure.get_figheight() + KEY_ROW * (rows + 0.5))


def draw(figure: Figure, panels: Sequence[Panel], all_scales: Sequence[Scales]) -> None:
    """Draw each panel on the figure's axes, with its labels and notes, and a key for the rest."""
    room = _room(figure)
    all_words = []
    for axes, panel, its_scales in zip(figure.axes, panels, all_scales, strict=True):
        _draw_panel(axes, panel, its_scales)
        all_words.append(placement.place(panel, its_scales, room))
        for words in all_words[-1]:
            _write(axes, words)
    # The key's entries are empty artists of the first panel, where ``stacked`` finds them again.
    first = figure.axes[0]
    for look in placement.key(panels, all_scales, all_words):
        if look.dash or look.marker:
            first.plot([], [], label=look.name, in_layout=False, **_line_style(look))
        else:
            first.fill([], [], label=look.name, color=look.colour, alpha=BAND_OPACITY, linewidth=0)
    _add_key(figure)


def stacked(figure: Figure) -> Figure | None:
    """A copy for a phone, with the panels one above another. None if there are none to move."""
    count = len(figure.axes)
    if count < 2 or any(axes.get_subplotspec() is None for axes in figure.axes):
        return None
    figure = copy.deepcopy(figure)
    grid = figure.add_gridspec(count, 1)
    for row, axes in enumerate(figure.axes):
        axes.set_subplotspec(grid[row])
        axes.tick_params(labelleft=True)
        axes.xaxis.label.set_visible(True)
        axes.yaxis.label.set_visible(True)
    # No panel shrinks, so its words still have room.
    row_height = figure.get_figheight() / math.ceil(count / 2)
    figure.set_size_inches(PHONE_COLUMN, count * row_height)
    figure.legends.clear()
    _add_key(figure)
    return figure


def _numbers(title: str, panel: Panel) -> pd.DataFrame:
    """A row for each x, and a column for each line and each edge of a band.

    A curve that comes back to an x, as a vertical line does, has a row for each visit.
    """
    suffixes = {"y": "", "low": ", low", "high": ", high"}
    columns = []
    for curve in panel.curves:
        x = pd.Series(np.asarray(curve.x))
        visit = x.groupby(x, dropna=False).cumcount()
        index = pd.MultiIndex.from_arrays([x, visit], names=[panel.xlabel, None])
        for part, values in curve.arrays.items():
            if part in suffixes:
                columns.append(pd.Series(values, index, name=curve.label + suffixes[part]))
    frame = pd.concat(columns, axis=1, sort=True).droplevel(1).reset_index()
    if title:
        frame.insert(0, "panel", title)
    return frame


def curves(
    panels: Mapping[str, Sequence[Curve | Note]] | Sequence[Curve | Note],
    xlabel: str | Sequence[str],
    ylabel: str,
    *,
    log: Literal["", "x", "y", "xy"] = "xy",
    share_y: bool = True,
) -> Plot:
    """A line chart of a list of curves and notes, or a panel for each title's list.

    ``log`` names the axes that are logarithmic. ``xlabel`` may give a label for each panel.
    """
    titled = panels if isinstance(panels, Mapping) else {"": panels}
    xlabels = [xlabel] * len(titled) if isinstance(xlabel, str) else xlabel
    made = [Panel(marks, x, ylabel, log) for marks, x in zip(titled.values(), xlabels, strict=True)]
    figure, grid = canvas(len(made), height=3.0 if len(made) == 1 else 2.7, share_y=share_y)
    all_scales = [scales(each, across=[each], up=made if share_y else [each]) for each in made]
    draw(figure, made, all_scales)
    for position, (axes, title) in enumerate(zip(grid, titled, strict=True)):
        axes.set_title(title)
        axes.xaxis.label.set_visible(position >= len(made) - 2)  # It is last in its column.
        axes.yaxis.label.set_visible(position % 2 == 0)  # It is first in its row.
    return Plot(figure, pd.concat(map(_numbers, titled, made), ignore_index=True))
