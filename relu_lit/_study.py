"""A checked request to ``simulate``, and how one worker carries out some of its runs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from relu_lit import _kernels
from relu_lit._checks import Floats, Integers
from relu_lit._simd import WIDTH, packs
from relu_lit._streams import Stream, initial_states
from relu_lit.features import is_gaussian
from relu_lit.problems import Problem
from relu_lit.schedules import Phases
from relu_lit.starts import RandomStart, draw_start
from relu_lit.training import mark_overflow

CALL_SECONDS = 0.02  # of one jitted call, which Ctrl-C cannot interrupt
BATCH_BYTES = 2**20  # small runs advance together, while their weights fit in the cache
PASS_BYTES = 2**27  # beyond this, sizes take turns, each drawing the stream again
SCORED_AT_ONCE = 2**15  # weights; keeps the risk's temporary arrays in the cache
CHUNK = 500  # Bernoulli samples drawn ahead of their steps

Law = _kernels.GaussianLaw | _kernels.BernoulliLaw


@dataclass(frozen=True)
class Study:
    """Plain data, so that it can be sent to another process. Sizes fall from first to last."""

    problem: Problem
    start: Floats | RandomStart
    sizes: Integers
    phases: list[Phases]
    stepsizes: Floats  # of each lane
    leaks: Floats  # of each lane
    seed: int
    average: bool
    scored: bool  # whether a result is the excess risk, or the weights

    @property
    def dense(self) -> bool:
        return is_gaussian(self.problem.features)

    @property
    def pack_count(self) -> int:
        return -(-len(self.stepsizes) // WIDTH)

    @property
    def bytes_per_size(self) -> int:
        return 8 * WIDTH * self.pack_count * self.problem.d * (1 + self.average)

    @property
    def sizes_per_pass(self) -> int:
        return min(len(self.sizes), max(1, PASS_BYTES // self.bytes_per_size))

    @property
    def worker_bytes(self) -> int:
        """An estimate: the weights, then the samples, tables and temporary arrays."""
        weights = max(BATCH_BYTES, self.bytes_per_size * self.sizes_per_pass)
        return weights + 8 * (24 * max(self.problem.d, SCORED_AT_ONCE) + CHUNK * len(self.sizes))

    @property
    def sent_bytes(self) -> int:
        """About the size of the pickled study."""
        return 32 * self.problem.d + 16 * sum(len(each.lengths) for each in self.phases)

    def result_shape(self, runs: int) -> tuple[int, ...]:
        shape = (runs, len(self.sizes), len(self.stepsizes))
        return shape if self.scored else (*shape, self.problem.d)

    def seconds(self, draws: float, steps: float) -> float:
        """A rough cost of drawing samples and of stepping one size. It only divides the work."""
        width = self.problem.d if self.dense else 0
        per_pack = (6 + 0.5 * width) * (1 + self.average)
        return 1e-9 * ((8 + 3 * width) * draws + per_pack * self.pack_count * steps)

    @property
    def seconds_per_run(self) -> float:
        scoring = 1e-8 * len(self.sizes) * len(self.stepsizes) * self.problem.d
        return self.seconds(float(self.sizes[0]), self.sizes.sum(dtype=float)) + scoring

    @property
    def steps_per_run(self) -> int:
        return sum(self.sizes.tolist())


def carry_out(study: Study, runs: range, report: Callable[[int], object] = int) -> Floats:
    """The results of these runs. ``report`` hears of steps done, and may raise to stop them."""
    results = np.empty(study.result_shape(len(runs)))
    law, stream = _law(study.problem), Stream()
    batch = max(1, BATCH_BYTES // (study.bytes_per_size * study.sizes_per_pass))
    for sizes in _slices(len(study.sizes), study.sizes_per_pass):
        lanes = _lanes(study, sizes)
        for part in _slices(len(runs), batch):
            _run_batch(study, law, lanes, stream, runs[part], results[part, sizes], report)
    return results


def _slices(total: int, length: int) -> Iterator[slice]:
    return (slice(first, min(total, first + length)) for first in range(0, total, length))


def _law(problem: Problem) -> Law:
    labels, noise_std = problem.labels, float(problem.noise_std)
    if is_gaussian(problem.features):
        pieces = labels.knots, labels.slopes, labels.intercepts
        knots, slopes, intercepts = (np.array(each, float) for each in pieces)
        scale, w_star = np.sqrt(problem.spectrum), np.array(problem.w_star)
        return _kernels.GaussianLaw(scale, w_star, knots, slopes, intercepts, noise_std)
    cumulative = np.cumsum(problem.spectrum)
    cumulative /= cumulative[-1]
    # With more cells than coordinates, a search from the guide takes under one step on average.
    cells = 2 ** max(12, problem.d.bit_length())
    below = np.bincount(np.ceil(cumulative * cells).astype(np.int64))
    guide = np.cumsum(below[:cells], dtype=np.int32)
    table = labels(np.stack([problem.w_star, -problem.w_star], axis=1))
    return _kernels.BernoulliLaw(cumulative, guide, table, noise_std)


def _lanes(study: Study, sizes: slice) -> _kernels.Lanes:
    stepsizes, leaks = np.zeros((2, study.pack_count, WIDTH))  # spare lanes keep a stepsize of 0
    stepsizes.flat[: len(study.stepsizes)] = study.stepsizes
    leaks.flat[: len(study.leaks)] = study.leaks
    phases = study.phases[sizes]
    return _kernels.Lanes(
        stepsizes,
        leaks,
        np.array(study.sizes[sizes]),
        first_phase=np.cumsum([0, *(len(each.lengths) for each in phases)]),
        phase_ends=np.concatenate([np.cumsum(each.lengths) for each in phases]),
        multipliers=np.concatenate([each.multipliers for each in phases]),
    )


def _kernel(study: Study) -> tuple[Any, tuple[Any, ...]]:
    """The study's kernel, and its working space."""
    if study.dense:
        return _kernels.gaussian, (packs(study.problem.d), *packs(2), packs(WIDTH), packs(2, WIDTH))
    index, rows = np.empty(CHUNK, np.int64), np.empty((2 + study.sizes_per_pass, CHUNK))
    return _kernels.bernoulli, (index, rows[0], rows[1], rows[2:])


def _starts(study: Study, stream: Stream, states: _kernels.Words) -> Floats:
    if not isinstance(study.start, RandomStart):
        return np.tile(study.start, (len(states), 1))
    starts = np.empty((len(states), study.problem.d))
    for run, state in enumerate(states):
        stream.state[:] = state
        starts[run] = draw_start(study.start, study.problem.d, stream.rng)
    return starts


def _run_batch(
    study: Study,
    law: Law,
    lanes: _kernels.Lanes,
    stream: Stream,
    runs: range,
    results: Floats,
    report: Callable[[int], object],
) -> None:
    d, sizes = study.problem.d, lanes.sizes.tolist()
    states, start_states = initial_states(study.seed, runs)
    starts = _starts(study, stream, start_states)
    # An odd length keeps the packs of one coordinate from competing for one set of the cache.
    weights = packs(len(runs), len(sizes), study.pack_count, d | 1)
    means = packs(len(runs), len(sizes), study.pack_count * study.average, d | 1)
    _kernels.spread(starts, weights)
    _kernels.spread(starts, means)

    kernel, scratch = _kernel(study)
    first = 0
    while first < sizes[0]:
        active = [n for n in sizes if n > first]
        blocks = int(CALL_SECONDS / study.seconds(1, len(active)) / len(runs) / WIDTH)
        stop = min(sizes[0], first + WIDTH * max(1, blocks))
        kernel(stream.rng, stream.state, states, law, lanes, weights, means, first, stop, scratch)
        report(len(runs) * sum(min(n, stop) - first for n in active))
        first = stop
    _collect(study, means if study.average else weights, results, report)


def _collect(
    study: Study, weights: Floats, results: Floats, report: Callable[[int], object]
) -> None:
    """Unpack the lanes and score them, a few at a time."""
    d, lane_count = study.problem.d, len(study.stepsizes)
    flat = np.empty((math.prod(results.shape[:3]), *results.shape[3:]))
    for part in _slices(len(flat), max(1, SCORED_AT_ONCE // d)):
        w = np.empty((part.stop - part.start, d))
        _kernels.unpack(weights, lane_count, part.start, w)
        if not study.scored:
            mark_overflow(w)
        flat[part] = study.problem.excess_risk(w) if study.scored else w
        report(0)
    results[:] = flat.reshape(results.shape)
