"""Rules that jump, on Bernoulli features. Runs keep near a lattice, which a grid smooths away."""

import numpy as np

from relu_lit._support.checks import Floats
from relu_lit._support.jit import jit
from relu_lit.algorithms import Rule
from relu_lit.starts import RandomStart
from relu_lit.theory.prediction.model import Estimate, Model

STEPS, FEWEST_RUNS, MOST_RUNS = 10**8, 400, 20_000
PROBED = 16  # labels, spread evenly from the least to the greatest


def largest(model: Model, labels: Floats) -> float:
    """The rule's largest jump, at the commonest coordinates' labels and at a range of the rest."""
    commonest = labels[np.argsort(-model.problem.spectrum)[:4]]
    others = np.quantile(np.unique(labels), np.linspace(0, 1, PROBED), method="nearest")
    sizes = model.scale * np.geomspace(1e-3, 30, 400)
    return _largest(model.rules[0], sizes, np.union1d(commonest, others))


def affordable_runs(n: int, d: int, patience: float) -> int:
    """0 if they would be too few."""
    runs = min(STEPS // (n + 20 * d), MOST_RUNS)
    return max(int(patience * runs), FEWEST_RUNS) if runs >= FEWEST_RUNS else 0


def by_whole_runs(model: Model, labels: Floats, pieces: Floats, runs: int, most: float) -> Estimate:
    """Only runs too rare to be seen could raise their mean towards the grid's, ``most``."""
    problem, w0, rng = model.problem, model.w0, np.random.default_rng(0)
    W = np.zeros((runs, problem.d))
    W += w0.std * rng.standard_normal(W.shape) if isinstance(w0, RandomStart) else w0
    worst = problem.excess_risk(W).mean()
    ends = _stepped(model.rules[0], W, problem.spectrum, labels, model.σ, pieces, rng)
    mean = (risks := problem.excess_risk(ends)).mean()
    unseen = min(5 * max(worst, risks.max()) / runs, max(most - mean, 0))
    return Estimate(mean, 3 * risks.std() / runs**0.5 + unseen + 0.003 * mean + model.floor)


@jit(_nrt=False)
def _largest(rule: Rule, sizes: Floats, labels: Floats) -> float:
    """Away from p = 0. Halving a cell halves a smooth change, but leaves a jump whole."""
    most = 0.0
    for j, k, side in np.ndindex(len(sizes) - 1, len(labels), 2):
        low, high, y = (2 * side - 1) * sizes[j], (2 * side - 1) * sizes[j + 1], labels[k]
        first = 0.0
        for _ in range(10):
            middle = (low + high) / 2
            left, right = abs(rule(middle, y) - rule(low, y)), abs(rule(high, y) - rule(middle, y))
            low, high = (low, middle) if left > right else (middle, high)
            change, first = max(left, right), first or max(left, right)
        if change > 0.1 * first + 1e-6 * abs(rule(low, y)):
            most = max(most, change)
    return most


@jit()
def _stepped(
    rule: Rule, W: Floats, λ: Floats, labels: Floats, σ: float, pieces: Floats,
    rng: np.random.Generator,
) -> Floats:  # fmt: skip
    """What is scored of the runs that start at W. Row i of ``labels`` is for x = ±e_i."""
    edges, averages = np.cumsum(λ)[:-1], np.zeros_like(W)
    for w, average in zip(W, averages):  # noqa: B905 (numba's zip has no strict)
        clock, seen = 0.0, np.zeros(len(w))  # the average's weight so far, and at each last hit
        for steps, γ, _, weight, _ in pieces:
            for _ in range(int(steps)):
                i, side = np.searchsorted(edges, rng.random(), "right"), int(rng.random() < 0.5)
                clock, x = clock + weight, 1 - 2 * side
                average[i], seen[i] = average[i] + w[i] * (clock - seen[i]), clock
                w[i] += γ * x * rule(x * w[i], labels[i, side] + σ * rng.standard_normal())
        average += w * (clock - seen)
    return averages if pieces[-1, 3] else W
