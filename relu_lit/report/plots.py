"""The book's one figure style, and its one kind of line chart."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from relu_lit.report.text import NEGLIGIBLE

# Okabe and Ito's colour-blind safe palette. Blue is always GLM-tron and vermilion always SGD.
GLMTRON, SGD = "#0072B2", "#D55E00"
GREEN, PURPLE, AMBER, SKY, INK, GREY = "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222", "#777"
COLOURS = {"glmtron": GLMTRON, "sgd": SGD}
NAMES = {"glmtron": "GLM-tron", "sgd": "SGD"}
MARKERS = {"glmtron": "o", "sgd": "s"}
OTHERS = (GREEN, PURPLE, AMBER, INK, SKY, GREY)

LARGEST_DRAWN = 1e20  # a diverging run would flatten every other curve

_TEX = re.compile(r"\\[a-zA-Z]+|[${}_^]")  # markup that takes little or no room

STYLE: dict[Any, Any] = {
    "font.size": 12,
    "axes.titlesize": 12,
    "legend.fontsize": 11.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.7,
    "lines.markersize": 4,
    "figure.facecolor": "white",
    "savefig.facecolor": "white",
    "mathtext.fontset": "dejavusans",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    """A figure and the numbers that it shows."""

    figure: Figure
    numbers: pd.DataFrame


@dataclass(frozen=True)
class Curve:
    """A line ``y``, a band from ``low`` to ``high``, or both. ``style`` is matplotlib's format."""

    label: str
    x: Any
    y: Any = None
    low: Any = None
    high: Any = None
    colour: str = INK
    style: str = "-"


def canvas(
    panels: int = 1, columns: int = 2, height: float = 3.0, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of the page's width, with room for a legend. It never touches pyplot's state."""
    matplotlib.rcParams.update(STYLE)
    columns = min(panels, columns)
    rows = -(-panels // columns)
    figure = Figure(
        figsize=(7.0 if columns > 1 else 6.0, rows * height + 0.6), layout="constrained"
    )
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).ravel())
    for spare in axes[panels:]:
        spare.remove()
    return figure, axes[:panels]


def add_legend(figure: Figure) -> None:
    """One legend under all panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        widest = max(len(_TEX.sub("", label)) for label in entries)
        fit = max(1, int(figure.get_figwidth() * 11.5 // (widest + 6)))
        rows = -(-len(entries) // fit)
        columns = -(-len(entries) // rows)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def _drawable(values: Any, log: bool) -> Any:
    values = np.asarray(values, dtype=float)
    return np.where(
        (np.abs(values) < LARGEST_DRAWN) & (not log or values > NEGLIGIBLE), values, np.nan
    )


def _draw(axes: Axes, curve: Curve, log: bool) -> bool:
    """Draw one curve, and say whether any of it can be seen."""
    x = np.asarray(curve.x, dtype=float)
    visible = False
    if curve.y is not None:
        y = _drawable(np.broadcast_to(curve.y, x.shape), log)
        style = curve.style if len(x) > 1 or curve.style.strip("-.:") else "_"
        size = 14 if style == "_" else None
        axes.plot(x, y, style, color=curve.colour, label=curve.label, markersize=size)
        visible = bool(np.isfinite(y).any())
    if curve.low is not None:
        low = np.asarray(curve.low, dtype=float)
        if log and curve.y is not None:  # an error band may reach below zero
            low = np.maximum(low, np.asarray(curve.y) / 10)
        low, high = _drawable(low, log), _drawable(curve.high, log)
        look: dict[str, Any] = {"color": curve.colour, "alpha": 0.22}
        look["label"] = curve.label if curve.y is None else None
        if curve.y is not None and not {"-", ":"} & set(curve.style):  # points get error bars
            axes.vlines(x, low, high, linewidth=1, color=curve.colour)
        elif len(x) > 1:
            axes.fill_between(x, low, high, linewidth=0, **look)
        else:
            axes.vlines(x, low, high, linewidth=10, **look)
        visible |= bool(np.isfinite(low + high).any())
    return visible


def _label_ticks(axis: Axis) -> None:
    """Whole numbers where they suffice, and plain ones on a logarithmic axis that is short."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "linear":
        axis.set_major_locator(
            MaxNLocator("auto", integer=True, min_n_ticks=3, steps=[1, 2, 5, 10])
        )
        return
    axis.set_minor_formatter(NullFormatter())
    if high < 40 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 4.5 * low else MaxNLocator(4))
        axis.set_major_formatter(FormatStrFormatter("%g"))


def _numbers(title: str, panel: Sequence[Curve], xlabel: str) -> pd.DataFrame:
    columns = []
    for curve in panel:
        index = pd.Index(np.asarray(curve.x), name=xlabel)
        for suffix, values in (("", curve.y), (", low", curve.low), (", high", curve.high)):
            if values is not None:
                values = np.broadcast_to(np.asarray(values, dtype=float), index.shape)
                columns.append(pd.Series(values, index, name=curve.label + suffix))
    frame = pd.concat(columns, axis=1, sort=True).reset_index()
    if title:
        frame.insert(0, "panel", title)
    return frame


def curves(
    panels: Mapping[str, Sequence[Curve]] | Sequence[Curve],
    xlabel: str | Sequence[str],
    ylabel: str,
    *,
    log: Literal["", "x", "y", "xy"] = "xy",
    share_y: bool = True,
    columns: int = 2,
) -> Plot:
    """A line chart: one panel, or one for each title."""
    panels = panels if isinstance(panels, Mapping) else {"": panels}
    xlabels = [xlabel] * len(panels) if isinstance(xlabel, str) else xlabel
    height = 3.3 if len(panels) == 1 else 2.9 if len(panels) <= columns else 2.5
    figure, grid = canvas(len(panels), columns, height, sharey=share_y)
    seen = []
    for position, (axes, (title, panel)) in enumerate(zip(grid, panels.items(), strict=True)):
        seen.append(sum(_draw(axes, curve, "y" in log) for curve in panel) > 0)
        axes.set_title(title)
        if position >= len(panels) - columns:
            axes.set_xlabel(xlabels[position])
        if position % columns == 0:
            axes.set_ylabel(ylabel)
    for axes, visible in zip(grid, seen, strict=True):
        if not visible:
            note = "every value is zero\nor has diverged"
            axes.text(0.5, 0.5, note, ha="center", va="center", transform=axes.transAxes)
            continue
        axes.set(xscale="log" if "x" in log else "linear", yscale="log" if "y" in log else "linear")
    for axes, visible in zip(grid, seen, strict=True):
        if visible:
            _label_ticks(axes.xaxis)
            _label_ticks(axes.yaxis)
    add_legend(figure)
    tables = [_numbers(*item, label) for item, label in zip(panels.items(), xlabels, strict=True)]
    return Plot(figure, pd.concat(tables, ignore_index=True))
