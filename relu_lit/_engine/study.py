"""A checked request to ``simulate``, and how one worker carries out some of its runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from relu_lit._checks import Floats, Integers
from relu_lit._engine import lanes, streams
from relu_lit._engine.lanes import Looped, Packed, Stretch
from relu_lit._engine.simd import WIDTH
from relu_lit._engine.sources import ROWS_AT_ONCE, SOURCES, Source, slices
from relu_lit._jit import jit
from relu_lit.algorithms import Rule, Update
from relu_lit.features import Sampled, law_of
from relu_lit.problems import Problem
from relu_lit.schedules import Phases, averaged_steps
from relu_lit.starts import RandomStart

CALL_SECONDS = 0.02  # of one jitted call, which Ctrl-C cannot interrupt
BATCH_BYTES = 2**20  # small runs advance together, while their weights fit in the cache
PASS_BYTES = 2**27  # beyond this, sizes take turns, each drawing the stream again
SCORED_AT_ONCE = 2**15  # weights; keeps the risk's temporary arrays in the cache
CHUNK = 2**20  # numbers in the samples that are drawn ahead of their steps

Report = Callable[[int], object]


@dataclass(frozen=True)
class Study:
    """Sizes fall from first to last. With ``one_run`` they share the first one's phases."""

    problem: Problem
    start: Floats | RandomStart
    sizes: Integers
    phases: list[Phases]
    algorithms: list[Rule | Update]
    stepsizes: Floats
    seed: int
    average: float
    one_run: bool
    scored: bool  # whether a result is the excess risk, or the weights

    @property
    def source(self) -> type[Source]:
        return SOURCES[law_of(self.problem.features).kernel]

    @property
    def lane_count(self) -> int:
        return len(self.algorithms) * len(self.stepsizes)

    @cached_property
    def _vectors(self) -> tuple[int, int]:
        """How many vectors of length d one size keeps: in packs, and for updates."""
        rules = [each in lanes.LEAKS for each in self.algorithms if isinstance(each, Rule)]
        packs = sum(-(-rules.count(kind) * len(self.stepsizes) // WIDTH) for kind in (True, False))
        rows = sum(2 + each.slots for each in self.algorithms if isinstance(each, Update))
        return packs * WIDTH * (1 + bool(self.average)), rows * len(self.stepsizes)

    @property
    def bytes_per_size(self) -> int:
        return 8 * self.problem.d * sum(self._vectors)

    @property
    def sizes_per_pass(self) -> int:
        return min(len(self.sizes), max(1, PASS_BYTES // self.bytes_per_size))

    @property
    def worker_bytes(self) -> int:
        """An estimate: the weights, then the samples, tables and temporary arrays."""
        weights = max(BATCH_BYTES, self.bytes_per_size * self.sizes_per_pass)
        law = law_of(self.problem.features)
        scoring = 64 * law.held_out if isinstance(law, Sampled) else 0
        return weights + 8 * (32 * self.problem.d + 5 * CHUNK + 4 * ROWS_AT_ONCE + scoring)

    def result_shape(self, runs: int) -> tuple[int, ...]:
        """A held-out score comes with its standard error."""
        last = self.problem.d if not self.scored else 1 + (self.problem.scoring == "held-out")
        return runs, len(self.sizes), self.lane_count, last

    def seconds(self, draws: float, steps: float) -> float:
        """A rough cost of drawing samples and of stepping one size. It only divides the work."""
        width, (packed, looped) = self.source.width(self.problem.d), self._vectors
        per_step = packed * (1 + 0.06 * width) + looped * (30 + 0.2 * self.problem.d)
        return 1e-9 * (2 * width * draws + per_step * steps)

    @cached_property
    def branches(self) -> Integers:
        """The step at which each size leaves the longest: along one run, as late as it can."""
        if not self.one_run:
            return np.zeros_like(self.sizes)
        return (self.sizes - np.maximum(self.tails, 1)) // WIDTH * WIDTH

    @cached_property
    def tails(self) -> Integers:
        return np.array([averaged_steps(self.average, n) for n in self.sizes.tolist()], np.int64)

    @property
    def steps_per_run(self) -> int:
        return int(self.branches[0]) + sum((self.sizes - self.branches).tolist())

    @property
    def seconds_per_run(self) -> float:
        law = law_of(self.problem.features)
        each = 1e-10 * law.held_out if isinstance(law, Sampled) else 1e-8
        scoring = each * len(self.sizes) * self.lane_count * self.problem.d
        return self.seconds(float(self.sizes[0]), self.steps_per_run) + scoring


@jit()
def _fill_multipliers(out: Floats, ends: Integers, values: Floats, start: int, count: int) -> None:
    phase, filled = np.searchsorted(ends, start, side="right"), 0
    while filled < count:
        stop = min(count, ends[phase] - start)
        value = values[phase]
        for t in range(np.uint64(filled), np.uint64(stop)):
            out[t] = value
        filled, phase = stop, phase + 1
    out[count:] = 0.0


class _Pass:
    """Some of a study's sizes, which read each sample together."""

    def __init__(self, study: Study, part: slice) -> None:
        self.sizes, self.tails = study.sizes[part], study.tails[part]
        self.branches = np.r_[0, study.branches[part][1:]]
        schedules = [(np.cumsum(each.lengths), np.array(each.multipliers)) for each in study.phases]
        self.schedules = schedules * len(self.sizes) if study.one_run else schedules[part]

    def stretch(self, offset: int, first: int, stop: int) -> Stretch:
        slots = np.flatnonzero((self.branches <= first) & (first < self.sizes))
        counts = np.minimum(self.sizes[slots], stop) - first
        shares = multipliers = np.empty((len(slots), -(-counts[0] // WIDTH) * WIDTH))
        for row, slot in enumerate(slots):
            _fill_multipliers(multipliers[row], *self.schedules[slot], first, counts[row])
        if self.tails[0]:
            # The mean of the last m of w_0 … w_{N−1} holds min(1, (N − t)/m) of step t.
            later = (self.sizes[slots, None] - 1 - first) - np.arange(multipliers.shape[1])
            shares = np.minimum(later / self.tails[slots, None], 1.0)
        return Stretch(offset, slots, counts, multipliers, shares)


def carry_out(study: Study, runs: range, report: Report = int) -> Floats:
    """The results of these runs. ``report`` hears of steps done, and may raise to stop them."""
    results, source = np.empty(study.result_shape(len(runs))), study.source(study.problem)
    groups = lanes.group(study.algorithms, study.stepsizes, source, bool(study.average))
    by_weights = BATCH_BYTES // (study.bytes_per_size * study.sizes_per_pass)
    by_samples = CHUNK // (max(source.unit, 64) * source.width(study.problem.d))
    for sizes in slices(0, len(study.sizes), study.sizes_per_pass):
        together = _Pass(study, sizes)
        for part in slices(0, len(runs), max(1, min(by_weights, by_samples))):
            source.begin(streams.initial_states(study.seed, runs[part])[0])
            starts = streams.starts(study.start, study.problem.d, study.seed, runs[part])
            for _, group in groups:
                group.begin(starts, len(together.sizes))
            _train(study, together, source, [group for _, group in groups], report)
            for places, group in groups:
                shape = len(starts), len(together.sizes), len(places), results.shape[-1]
                results[part, sizes, places] = _collect(study, group, shape, report)
    return results


def _train(
    study: Study, together: _Pass, source: Source, groups: list[Packed | Looped], report: Report
) -> None:
    runs, longest, done = len(source.states), int(together.sizes[0]), 0
    while done < longest:
        active = int(np.sum((together.branches <= done) & (done < together.sizes)))
        by_memory = CHUNK // max(runs * source.width(study.problem.d), active)
        by_time = int(CALL_SECONDS / study.seconds(1, active) / runs)
        length = -(-max(1, min(longest - done, by_memory, by_time)) // source.unit) * source.unit
        source.draw(length)
        first, stop = done, min(done + length, longest)
        while first < stop:
            for slot in np.flatnonzero(together.branches == first) if first else ():
                for group in groups:
                    group.branch(int(slot))
            until = int(together.branches[together.branches > first].min(initial=stop))
            stretch = together.stretch(first - done, first, until)
            for group in groups:
                group.advance(stretch, first)
            report(runs * int(stretch.counts.sum()))
            first = until
        done = stop


def _collect(
    study: Study, group: Packed | Looped, shape: tuple[int, ...], report: Report
) -> Floats:
    """Take out the weights and score them, a few at a time."""
    problem, flat = study.problem, np.empty((math.prod(shape[:3]), shape[3]))
    held_out = problem.scoring == "held-out"
    for part in slices(0, len(flat), 16 if held_out else max(1, SCORED_AT_ONCE // problem.d)):
        w = group.results(part)
        if not study.scored:
            mark_overflow(w)
            flat[part] = w
        else:
            flat[part].T[:] = problem.held_out_score(w) if held_out else problem.excess_risk(w)
        report(0)
    return flat.reshape(shape)


def mark_overflow(weights: Floats) -> bool:
    """Set to inf every weight vector that is not finite, and say whether there was one."""
    overflowed = ~np.isfinite(weights).all(axis=-1)
    weights[overflowed] = np.inf
    return bool(overflowed.any())
