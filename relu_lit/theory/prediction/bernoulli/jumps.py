"""Rules that jump. Their runs keep near a lattice of points, which a grid would smooth away.

So the prediction takes whole runs where it can afford them. It has a loop of its own for those,
since its agreement with ``simulate`` would mean nothing if it called that.
"""

import numpy as np

from relu_lit._support.checks import Floats
from relu_lit._support.jit import inlined, jit
from relu_lit.schedules import Phases
from relu_lit.theory.prediction.noise import CompiledRule, NoisyRule, mean_and_square

MOST_STEPS = 10**8  # of all the runs together, which take a few seconds
FEWEST_RUNS = 400  # for a standard error of several percent
MOST_RUNS = 20_000  # for one below a percent
STEPS_PER_COORDINATE = 20  # what it costs to start and score a coordinate

PROBED_LABELS = 32  # of the commonest coordinates, and as many again from the range of the rest
_HALVINGS = 10  # they leave a thousandth of a smooth change, and the whole of a jump
_KEPT_BY_A_JUMP = 0.1  # of the first half's change, which tells those two cases apart
_ROUNDING = 1e-6  # a change below this share of the mean may be the quadrature's own


def largest_jump(noisy: NoisyRule, λ: Floats, labels: Floats, scale: float) -> float:
    """The largest jump in p of the rule's mean, apart from p = 0, which the grid allows for."""
    commonest = labels[np.argsort(-λ)[: PROBED_LABELS // 2]]
    others = np.quantile(np.unique(labels), np.linspace(0, 1, PROBED_LABELS), method="nearest")
    sizes = scale * np.geomspace(1e-3, 30, 400)
    return float(_largest_jump(noisy, sizes, np.union1d(commonest, others)))


@jit(_nrt=False)
def _largest_jump(noisy: NoisyRule, sizes: Floats, labels: Floats) -> float:
    largest = 0.0
    for y in labels:
        for j in range(len(sizes) - 1):
            for sign in (1.0, -1.0):
                jump = _jump_between(noisy, sign * sizes[j], sign * sizes[j + 1], y)
                largest = max(largest, jump)
    return largest


@inlined
def _jump_between(noisy: NoisyRule, low: float, high: float, y: float) -> float:
    """Zoom in on the half of a cell in which the mean changes more. It is 0 if that fades."""
    at_low = mean_and_square(noisy, low, y)[0]
    at_high = mean_and_square(noisy, high, y)[0]
    first_change = 0.0
    for halvings in range(_HALVINGS):
        middle = (low + high) / 2
        at_middle = mean_and_square(noisy, middle, y)[0]
        if abs(at_middle - at_low) > abs(at_high - at_middle):
            high = middle
            at_high = at_middle
        else:
            low = middle
            at_low = at_middle
        if halvings == 0:
            first_change = abs(at_high - at_low)
    change = abs(at_high - at_low)
    is_jump = change > _KEPT_BY_A_JUMP * first_change + _ROUNDING * abs(at_low)
    return change if is_jump else 0.0


def affordable_runs(steps: int, coordinates: int, effort: float) -> int:
    """How many whole runs to take. It is 0 if they would be too few."""
    runs = min(MOST_STEPS // (steps + STEPS_PER_COORDINATE * coordinates), MOST_RUNS)
    if runs < FEWEST_RUNS:
        return 0
    return max(int(effort * runs), FEWEST_RUNS)


@jit()
def whole_runs(
    rule: CompiledRule,
    starts: Floats,
    λ: Floats,
    labels: Floats,
    σ: float,
    stepsizes: Phases,
    averaged_steps: int,
    rng: np.random.Generator,
) -> Floats:
    """The last iterate or the average of each run. Both that and ``starts`` are (run, coordinate).

    ``labels`` is (coordinate, 2), for x = +1 and x = −1. λ may sum to less than 1, and the other
    examples change nothing.
    """
    cumulative = np.cumsum(λ)
    γ = np.repeat(stepsizes.multipliers, stepsizes.lengths)
    unaveraged_steps = len(γ) - averaged_steps
    ends = np.empty_like(starts)
    for run in range(len(starts)):
        w = starts[run].copy()
        total = np.zeros(len(w))  # of the averaged iterates, brought up to date only at a hit
        counted = np.zeros(len(w))  # how many iterates that is
        for t in range(len(γ)):
            i = int(np.searchsorted(cumulative, rng.random(), "right"))
            if i == len(w):
                continue
            iterates = max(t + 1 - unaveraged_steps, 0)
            total[i] += w[i] * (iterates - counted[i])
            counted[i] = iterates

            side = int(rng.random() < 0.5)
            x = 1 - 2 * side
            w[i] += γ[t] * x * rule(x * w[i], labels[i, side] + σ * rng.standard_normal())
        for i in range(len(w)):
            total[i] += w[i] * (averaged_steps - counted[i])
            ends[run, i] = total[i] / averaged_steps if averaged_steps else w[i]
    return ends
