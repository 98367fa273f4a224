"""The searches behind ``plan``. They count steps, so with a batch they try only its multiples."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from relu_lit import schedules
from relu_lit._support import checks
from relu_lit._support.checks import Floats
from relu_lit.theory import stepsize_search
from relu_lit.theory.certificate.bracket import Bracket
from relu_lit.theory.prediction.predictor import Predictor
from relu_lit.theory.stepsize_search import Cost
from relu_lit.theory.tuning import tuned

# The most steps that are tried, where each bound or prediction must list the schedule.
MOST_CERTIFIED_STEPS = 2**20
MOST_PREDICTED_STEPS = 10**7

ALL_STEPS_UP_TO = 64  # here the schedule's phases are so short that the bound is far from monotone
GROWTH = 8  # from one size that is tried to the next, beyond those
CERTIFIED_ROUNDS = 9  # of the walk over stepsizes, whose last moves are 0.3%
FINEST_DIP = 1.0002  # a bound is cheap, so a dip in it is sought to this factor in n

QUICK_ROUNDS = 2  # of the walk over stepsizes, which are enough to say where to look
SIZE_TOLERANCE = 1.03  # an estimated size is found to this factor, which is a prediction's error
USUAL_MARGIN = 1.04  # a prediction plus its error is about this many times the quick one
CHECKED_DIP = 2.0  # a checked prediction is slow, so a dip gets one look on each side
RETUNING_FACTOR = 1.5  # a stepsize is nearly the best over this range of sizes


class Trial(NamedTuple):
    steps: int
    stepsize: float
    bound: float  # inf where it is unknown


Tuner = Callable[[int], Trial]  # the best trial with this many steps


class CertifiedSearch:
    def __init__(
        self, bracket: Bracket, target: float, grid: Floats | None, tick: Callable[[], None]
    ) -> None:
        self.bracket = bracket
        self.target = target
        self.grid = grid
        self.tick = tick
        self.batch = bracket.options.batch
        self.has_phases = schedules.knows_its_phases(bracket.options.schedule)

    def smallest(self) -> Trial:
        if self.target <= self.bracket.floor:
            raise _below_the_floor(
                self.target, self.bracket.options.model_size, self.bracket.floor, "the upper bound"
            )
        most = checks.LARGEST_COUNT // self.batch if self.has_phases else MOST_CERTIFIED_STEPS
        sizes = [*range(1, min(ALL_STEPS_UP_TO, most)), *_growing(ALL_STEPS_UP_TO, most)]
        failing, best = _first_pass(self.tuned, sizes, self.target, FINEST_DIP)
        if best.bound > self.target:
            raise _out_of_reach(self.target, best, most, self.batch, "certifies")

        while True:
            best = self._bisected(failing, best)
            smaller = [
                each for each in self._just_below(failing, best) if each.bound <= self.target
            ]
            if not smaller:
                return best
            best = min(smaller, key=lambda each: each.steps)

    def at(self, steps: int, stepsize: float) -> Trial:
        self.tick()
        return Trial(steps, float(stepsize), self.bracket.upper(steps * self.batch, stepsize))

    def tuned(self, steps: int) -> Trial:
        def cost(stepsize: float) -> float:
            # A bound that is far below the target need not be lowered any further.
            return self.at(steps, stepsize).bound + stepsize_search.FLAT * self.target

        trace = float(self.bracket.seen.spectrum.sum())
        return self.at(steps, _best_stepsize(cost, self.grid, trace, steps, CERTIFIED_ROUNDS))

    def _bisected(self, failing: int, passing: Trial) -> Trial:
        """The first size that passes, at the stepsize of one that does."""
        while passing.steps - failing > 1:
            middle = self.at((passing.steps + failing) // 2, passing.stepsize)
            if middle.bound <= self.target:
                passing = middle
            else:
                failing = middle.steps
        return passing

    def _just_below(self, failing: int, best: Trial) -> list[Trial]:
        """Trials of slightly smaller sizes, with the stepsize tuned again.

        Rounding N_eff down makes the bound a sawtooth, whose teeth are about log₂ N wide.
        """
        sizes = range(max(failing + 1, best.steps - 2 * best.steps.bit_length()), best.steps)
        if not sizes:
            return []
        nearest = self.tuned(sizes[-1])
        if not self.has_phases:
            return [nearest]
        return [nearest, *(self.at(steps, nearest.stepsize) for steps in sizes[:-1])]


class EstimatedSearch:
    """The quick prediction says where to look, and the checked one decides."""

    def __init__(
        self, predictor: Predictor, target: float, grid: Floats | None, tick: Callable[[], None]
    ) -> None:
        self.predictor = predictor
        self.target = target
        self.grid = grid
        self.tick = tick
        self.batch = predictor.options.batch
        any_size = schedules.reaches_any_size(predictor.options.schedule)
        self.most = checks.LARGEST_COUNT // self.batch if any_size else MOST_PREDICTED_STEPS

    def smallest(self) -> Trial:
        floor = self.predictor.floor()
        if self.target <= floor:
            raise _below_the_floor(
                self.target, self.predictor.options.model_size, floor, "the risk"
            )

        failing, guess = _first_pass(
            self.guessed, _growing(1, self.most), self.target, SIZE_TOLERANCE
        )
        if guess.bound <= self.target:
            guess = self._first_near(self.guessed, failing, guess, first_factor=GROWTH)

        # The checked prediction may need more steps than the quick one, or fewer.
        sizes = _galloping(guess.steps, self.most) if guess.bound <= self.target else [guess.steps]
        failing, best = _first_pass(self.tuned, sizes, self.target, CHECKED_DIP)
        if best.bound > self.target:
            raise _out_of_reach(self.target, best, self.most, self.batch, "has a risk and error of")

        # Lower n at a fixed stepsize. If it falls far, another stepsize may lower it further.
        while True:
            last_tuned = best
            at_its_stepsize = partial(self.at, stepsize=best.stepsize)
            best = self._first_near(at_its_stepsize, failing, best, SIZE_TOLERANCE)
            if best.steps * RETUNING_FACTOR > last_tuned.steps or best.steps == 1:
                return best
            retuned = self.tuned(int(best.steps / SIZE_TOLERANCE))
            if retuned.bound > self.target:
                return best
            best = retuned

    def guessed(self, steps: int) -> Trial:
        @cache
        def cost(stepsize: float) -> float:
            self.tick()
            return self.predictor.quick(steps * self.batch, stepsize) + self.predictor.resolution

        trace = float(self.predictor.seen.spectrum.sum())
        stepsize = _best_stepsize(cost, self.grid, trace, steps, QUICK_ROUNDS)
        return _trial(steps, stepsize, USUAL_MARGIN * cost(stepsize))

    def tuned(self, steps: int) -> Trial:
        found = tuned(self.predictor, steps * self.batch, self.grid, self.tick)
        return _trial(steps, found.stepsize, found.estimate.risk + found.estimate.error)

    def at(self, steps: int, stepsize: float) -> Trial:
        self.tick()
        found = self.predictor.estimate(steps * self.batch, stepsize)
        return _trial(steps, stepsize, found.risk + found.error)

    def _first_near(self, tuner: Tuner, failing: int, passing: Trial, first_factor: float) -> Trial:
        """About the first size that passes. It gallops down until one fails, and then bisects."""
        factor = first_factor
        while passing.steps > max(SIZE_TOLERANCE * failing, failing + 1):
            steps = math.sqrt(failing * passing.steps) if failing else passing.steps / factor
            factor = _faster(factor)
            trial = tuner(min(max(math.ceil(steps), failing + 1), passing.steps - 1))
            if trial.bound <= self.target:
                passing = trial
            else:
                failing = trial.steps
        return passing


def _trial(steps: int, stepsize: float, bound: float) -> Trial:
    return Trial(steps, float(stepsize), math.inf if math.isnan(bound) else bound)


def _best_stepsize(cost: Cost, grid: Floats | None, trace: float, steps: int, rounds: int) -> float:
    if grid is not None:
        return stepsize_search.best_of(cost, grid)
    cost = cache(cost)
    return stepsize_search.best_from(cost, stepsize_search.scan(cost, trace, steps), rounds)


def _growing(steps: int, most: int) -> Iterator[int]:
    while steps < most:
        yield steps
        steps *= GROWTH
    yield most


def _galloping(steps: int, most: int) -> Iterator[int]:
    """Sizes that grow slowly at first, since the answer is usually near, and then ever faster."""
    factor = SIZE_TOLERANCE
    while steps < most:
        yield steps
        steps = math.ceil(steps * factor)
        factor = _faster(factor)
    yield most


def _faster(factor: float) -> float:
    """1.03 becomes 1.09, 1.3, 2.2 and 11. The limit keeps the bisection that follows short."""
    return min(factor**3, 1e4)


def _first_pass(
    tuner: Tuner, sizes: Iterable[int], target: float, finest: float
) -> tuple[int, Trial]:
    """The largest size below it that was seen to fail, and a trial that meets the target.

    If none of the rising ``sizes`` does, the bound may still dip between two of them. So the search
    closes in on the best, until its moves are by the factor ``finest``. Failing that, it returns
    the best trial.
    """
    trials = []
    for steps in sizes:
        trials.append(tuner(steps))
        if trials[-1].bound <= target:
            break

    most = trials[-1].steps
    factor = math.sqrt(GROWTH)
    best = min(trials, key=lambda each: each.bound)
    while best.bound > target and factor > finest:
        around = np.clip([best.steps / factor, best.steps * factor], trials[0].steps, most)
        new = {int(steps) for steps in around} - {each.steps for each in trials}
        trials += map(tuner, sorted(new))
        best = min(trials, key=lambda each: each.bound)
        factor = math.sqrt(factor)
    failing = [each.steps for each in trials if each.steps < best.steps and each.bound > target]
    return max(failing, default=0), best


def _out_of_reach(target: float, best: Trial, most: int, batch: int, verb: str) -> ValueError:
    return ValueError(
        f"target {target:g} is out of reach: of the sizes tried, up to {most * batch:.3g}, the "
        f"best is n = {best.steps * batch}, which {verb} {best.bound:.3g}"
    )


def _below_the_floor(target: float, model_size: int, floor: float, subject: str) -> ValueError:
    return ValueError(
        f"target {target:g} is out of reach: with model_size={model_size}, what the model cannot "
        f"see gives {subject} a floor of {floor:.3g} at any sample size"
    )
