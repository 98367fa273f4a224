"""Two live figures on fixed problems. ``{explorable} NAME`` puts one on any page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import relu_lit as rl
from relu_lit.report import live, plots
from relu_lit.report.figures.plane import contour_lines
from relu_lit.report.live import Frame, Panel, Slider
from relu_lit.report.plots import Curve, Plot
from relu_lit.report.text import rounded
from relu_lit.training import trajectory

STEPS, REACH = 1024, 2.0
START, STEPSIZE = (-1.0, 1.0), 0.3
LEVELS = (0, 0.02, 0.08, 0.18, 0.32, 0.48, 0.6, 0.8, 1.1, 1.5, 2.0, 3.0)
RISK_RANGE = (1e-8, 10.0)

DIMENSION = 1024
EXPONENTS = (1.0, 1.5, 2.0, 2.5, 3.0)
STEPSIZES = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5)
NOISES = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0)
SIZES = tuple(10**power for power in range(2, 9))
FIRST_VIEW = {"exponent": 2.0, "stepsize": 0.1, "noise": 0.1}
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
    (X, y), noise = problem.sample(STEPS, rng), rng.standard_normal(STEPS)
    steps, γ = (
        np.unique(np.geomspace(1, STEPS, 40).round().astype(int)),
        STEPSIZE * rl.StepDecay()(STEPS),
    )
    ground = [contour_lines(problem, LEVELS[1:], REACH), Curve("teacher", [1], [-1], style="*")]

    def draw(w1: float, w2: float, σ: float) -> Frame:
        paths, risks, ends = [], [], []
        for name, label in plots.NAMES.items():
            path = trajectory(X, y + σ * noise, [w1, w2], γ, name)[np.r_[0, steps]]
            risk, colour = problem.excess_risk(path[1:]), plots.COLOURS[name]
            paths.append(Curve(label, path[:, 0], path[:, 1], colour=colour))
            risks.append(Curve(label, steps, risk, colour=colour))
            ends.append(f"{rounded(risk[-1], 2)} for {label}")
        marks, side = [*ground, *paths, Curve("start", [w1], [w2], style="o")], (-REACH, REACH)
        plane = Panel(marks, "first weight", "second weight", "", side, side, ("w1", "w2"))
        chart = Panel(risks, "step", "excess risk", "xy", ylim=RISK_RANGE)
        return [plane, chart], f"The excess risk ends at {', and '.join(ends)}."

    places = [-1.8, -1.4, -1.0, -0.5, 0.0, 0.5, 1.0, 1.4, 1.8]
    sliders = {f"w{k}": Slider(f"start, weight {k}", places, START[k - 1]) for k in (1, 2)}
    plot = live.figure(draw, **sliders, σ=Slider("noise σ", [0, 0.03, 0.3]))
    alt = (
        "Contours of the excess risk over two weights, with the paths of both algorithms, and "
        "their risks against the step. From (−1, 1), GLM-tron reaches the teacher and SGD stalls."
    )
    caption = (
        r"**Drag the start.** Bernoulli features with $\lambda = (0.8, 0.2)$ and $w_* = (1, -1)$. "
        f"Both algorithms read the same {STEPS} examples, under schedule (2) with "
        rf"$\gamma_0 = {STEPSIZE}$. This is one run, not an average."
    )
    return Explorable(plot.live or {}, plot, alt, caption)


def bracket() -> Explorable:
    """The certificate on a grid. It is found for σ = 1: variance scales with σ², and bias not."""
    teacher, origin = 1 / np.arange(1, DIMENSION + 1), np.zeros(DIMENSION)
    problems = {
        a: rl.Problem(rl.Gaussian(rl.power_law(DIMENSION, a)), teacher, 1.0) for a in EXPONENTS
    }
    bands = {a: rl.certify(each, origin, SIZES, STEPSIZES) for a, each in problems.items()}
    names = [[f"{end}_{part}" for end in ("lower", "upper")] for part in PART_COLOURS]
    parts = {
        a: np.array([band[pair].to_dataarray() for pair in names]) for a, band in bands.items()
    }

    def draw(exponent: float, stepsize: float, noise: float) -> Frame:
        bias, variance = parts[exponent][..., STEPSIZES.index(stepsize)]
        variance = noise**2 * variance
        low, high = bias + variance
        curves = [
            Curve("certified risk", SIZES, None, low, high, plots.GLMTRON),
            Curve("bias, upper", SIZES, bias[1], colour=plots.AMBER, style="--"),
            Curve("variance, upper", SIZES, variance[1], colour=plots.GREEN, style="-."),
        ]
        text = f"At N = {SIZES[2]} the risk lies between {rounded(low[2])} and {rounded(high[2])}."
        return [Panel(curves, "sample size N", "excess risk", "xy", ylim=BOUND_RANGE)], text

    plot = live.figure(
        draw,
        exponent=Slider("spectrum's exponent a", EXPONENTS, FIRST_VIEW["exponent"]),
        stepsize=Slider("stepsize γ₀", STEPSIZES, FIRST_VIEW["stepsize"]),
        noise=Slider("noise σ", NOISES, FIRST_VIEW["noise"]),
    )
    alt = "The certified bounds on GLM-tron's risk against the sample size, with their two parts."
    caption = (
        "**The bracket, and its two parts.** Nothing here is simulated. The features are Gaussian "
        rf"with $d = {DIMENSION}$ and $\lambda_i \propto i^{{-a}}$, the teacher is "
        "$w_{*,i} = 1/i$, and the start is $w_0 = 0$."
    )
    return Explorable(plot.live or {}, plot, alt, caption)


EXPLORABLES: dict[str, Callable[[], Explorable]] = {"landscape": landscape, "bracket": bracket}
