"""The two figures that a reader can move: their data, their still versions and their captions.

Each has a script of the same name in ``book/_static``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.contour import QuadContourSet

import relu_lit as rl
from relu_lit.report import plots
from relu_lit.report.plots import Curve, Plot
from relu_lit.training import trajectory

STEPS, REACH = 1024, 2.0
START, STEPSIZE = (-1.0, 1.0), 0.3
LEVELS = (0, 0.02, 0.08, 0.18, 0.32, 0.48, 0.6, 0.8, 1.1, 1.5, 2.0, 3.0)
RISK_RANGE = (1e-8, 10.0)

DIMENSION = 1024
EXPONENTS = (1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0)
STEPSIZES = (0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5)  # the paper's grid
NOISES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
SIZES = (*(factor * 10**power for power in range(2, 8) for factor in (1, 3)), 10**8)
FIRST_VIEW = {"exponent": 2.0, "stepsize": 0.1, "noise": 0.1, "n": 10**4}
BOUND_RANGE = (1e-9, 1.0)
PART_COLOURS = {"bias": plots.AMBER, "variance": plots.GREEN}


@dataclass(frozen=True)
class Explorable:
    """``data`` goes to the script. ``still`` is shown in print and where no script runs."""

    data: dict[str, Any]
    still: Plot
    alt: str
    caption: str


def landscape() -> Explorable:
    """Both algorithms on the problem of Figure 1(c), fed one fixed stream of samples."""
    problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0])
    rng = np.random.default_rng(0)
    X, y = problem.sample(STEPS, rng)
    unit_noise = rng.standard_normal(STEPS).round(4)
    multipliers = rl.StepDecay()(STEPS)
    stream = {"x1": X[:, 0], "x2": X[:, 1], "y": y, "unit noise": unit_noise}
    numbers = pd.DataFrame(stream | {"stepsize / γ0": multipliers}, index=range(1, STEPS + 1))
    numbers = numbers.reindex(pd.RangeIndex(STEPS + 1, name="step"))

    figure, (plane, chart) = plots.canvas(2, height=3.3)
    axis = np.linspace(-REACH, REACH, 81)
    surface = problem.excess_risk(np.stack(np.meshgrid(axis, axis), axis=-1))
    shades = [str(1 - 0.03 * band) for band in range(len(LEVELS) - 1)]
    contours = plane.contourf(axis, axis, surface, LEVELS, colors=shades)
    for name, colour in plots.COLOURS.items():
        path = trajectory(X, y, START, STEPSIZE * multipliers, name)
        risk = problem.excess_risk(path)
        label = plots.NAMES[name]
        numbers[[f"{label} w1", f"{label} w2", f"{label} excess risk"]] = np.c_[path, risk]
        plane.plot(*path.T, color=colour, marker=plots.MARKERS[name], markevery=[-1], label=label)
        chart.semilogy(risk, color=colour)
    for point, label, marker in ((START, "$w_0$", "o"), (problem.w_star, "$w_*$", "+")):
        plane.plot(*point, marker, color=plots.INK, markersize=9, fillstyle="none")
        plane.annotate(label, (point[0], point[1]), (7, 7), textcoords="offset points")
    plane.set(xlabel="first weight", ylabel="second weight", aspect="equal")
    plane.grid(False)
    chart.set(xlabel="step", ylabel="excess risk", ylim=RISK_RANGE)
    plots.add_legend(figure)

    data = {
        "spectrum": problem.spectrum.tolist(),
        "teacher": problem.w_star.tolist(),
        "x": X.astype(int).tolist(),
        "y": y.tolist(),
        "unitNoise": unit_noise.tolist(),
        "multipliers": multipliers.tolist(),
        "start": START,
        "stepsize": STEPSIZE,
        "reach": REACH,
        "riskRange": RISK_RANGE,
        "bands": _outlines(contours),
        "names": plots.NAMES,
        "colours": plots.COLOURS,
    }
    alt = (
        "Contours of the excess risk over two weights, with the paths of both algorithms from "
        "(−1, 1), and their risks against the step. GLM-tron reaches the teacher at "
        "(1, −1). SGD stops at the origin, where its excess risk stays at 0.5."
    )
    caption = (
        "**SGD stalls, GLM-tron arrives.** The problem of the paper's Figure 1(c): Bernoulli "
        r"features with $\lambda = (0.8, 0.2)$ and $w_* = (1, -1)$, with the excess "
        f"risk in grey. Both algorithms see the same {STEPS} samples, under schedule (2). Without "
        "noise, SGD never changes the sign of a weight, so it reaches $w_*$ only from the same "
        "quadrant. Noise can push it across an axis. This is one run, not an average. "
        rf"The CSV holds the samples, and the paths for $w_0 = ({START[0]:g}, {START[1]:g})$, "
        rf"$\gamma_0 = {STEPSIZE}$ and no noise."
    )
    return Explorable(data, Plot(figure, numbers.reset_index()), alt, caption)


def _outlines(contours: QuadContourSet) -> list[Any]:
    """The rings that bound each band, from the lowest band up."""
    return [
        [np.asarray(ring).round(3).tolist() for ring in band.to_polygons()]
        for band in contours.get_paths()
    ]


def bracket() -> Explorable:
    """The certificate on a grid. Variance is given for σ = 1: it scales with σ², and bias not."""
    parts = [f"{end}_{part}" for part in PART_COLOURS for end in ("lower", "upper")]
    grids = {}
    for exponent in EXPONENTS:
        features = rl.Gaussian(rl.power_law(DIMENSION, exponent))
        problem = rl.Problem(features, 1 / np.arange(1, DIMENSION + 1), noise_std=1.0)
        band = rl.certify(problem, np.zeros(DIMENSION), SIZES, STEPSIZES)
        grids[exponent] = band[parts].to_dataframe(dim_order=["stepsize", "n"])
    grid = pd.concat(grids, names=["exponent"]).map(lambda value: float(f"{value:.6g}"))

    view = grid.loc[FIRST_VIEW["exponent"], FIRST_VIEW["stepsize"]]
    bias = view[["lower_bias", "upper_bias"]].to_numpy().T
    variance = view[["lower_variance", "upper_variance"]].to_numpy().T * FIRST_VIEW["noise"] ** 2
    bands = {
        "bias": (bias, PART_COLOURS["bias"], "--"),
        "variance": (variance, PART_COLOURS["variance"], ":"),
        "excess risk": (bias + variance, plots.GLMTRON, "-"),
    }
    lines = [
        Curve(label, SIZES, high, low, high, colour, style)
        for label, ((low, high), colour, style) in bands.items()
    ]
    still = plots.curves(lines, "sample size $N$", "expected excess risk").figure

    shape = (len(EXPONENTS), len(STEPSIZES), len(SIZES))
    data = {
        "exponents": EXPONENTS,
        "stepsizes": STEPSIZES,
        "noises": NOISES,
        "sizes": SIZES,
        "firstView": FIRST_VIEW,
        "range": BOUND_RANGE,
        "bounds": {part: grid[part].to_numpy().reshape(shape).tolist() for part in parts},
        "colours": PART_COLOURS | {"total": plots.GLMTRON},
    }
    alt = (
        "Three bands against the sample size, on logarithmic axes: the certified bounds on "
        "GLM-tron's expected excess risk, and on its bias and variance parts."
    )
    caption = (
        "**The bracket, and its two parts.** Each band runs from the lower to the upper bound "
        "that `certify` gives for GLM-tron's last iterate; nothing here is simulated. The features "
        rf"are Gaussian with $d = {DIMENSION}$ and $\lambda_i \propto i^{{-a}}$ of trace 1, the "
        "teacher is $w_*[i] = 1/i$, the start is $w_0 = 0$ and the schedule is (2). The first "
        rf"view has $a = {FIRST_VIEW['exponent']:g}$, $\sigma = {FIRST_VIEW['noise']}$ and "
        rf"$\gamma_0 = {FIRST_VIEW['stepsize']}$. The CSV holds every setting, with the variance "
        r"divided by $\sigma^2$."
    )
    numbers = grid.rename(columns=lambda name: name.replace("variance", "variance_over_sigma2"))
    return Explorable(data, Plot(still, numbers.reset_index()), alt, caption)


EXPLORABLES: dict[str, Callable[[], Explorable]] = {"landscape": landscape, "bracket": bracket}
