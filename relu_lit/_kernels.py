"""The simulator's inner loops. They see only arrays, which ``_study.py`` prepares.

A lane is one (algorithm, stepsize). Lanes advance WIDTH at a time, as a pack, and every size has
its own copy of them; all read the run's one stream of samples. Weights have the shape
(run, size, pack, coordinate, WIDTH).

The average (21) is w_0 + Σ_t (1 − t/N)(w_t − w_{t−1}), so it is kept as a second set of weights
that takes a shrinking share of each update. Without averaging, that set has no packs.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from relu_lit._checks import Floats, Integers
from relu_lit._jit import jit
from relu_lit._simd import (
    WIDTH,
    flush_subnormals,
    fma,
    if_positive,
    load,
    multiply,
    restore_mode,
    splat,
    store,
    subtract,
)

Words = NDArray[np.uint64]
Block = tuple[Any, ...]  # one pack for each of WIDTH successive samples

# Reference counts on arrays that threads share would cost more than the arithmetic.
kernel = jit(_nrt=False)
inlined = jit(_nrt=False, forceinline=True)


class Lanes(NamedTuple):
    stepsizes: Floats  # (pack, WIDTH)
    leaks: Floats  # (pack, WIDTH)
    sizes: Integers  # falling
    first_phase: Integers  # size s has the phases from first_phase[s] to first_phase[s + 1]
    phase_ends: Integers
    multipliers: Floats


class GaussianLaw(NamedTuple):
    scale: Floats
    w_star: Floats
    knots: Floats
    slopes: Floats
    intercepts: Floats
    noise_std: float


class BernoulliLaw(NamedTuple):
    cumulative: Floats
    guide: NDArray[np.int32]  # guide[k] is the coordinate drawn at u = k / len(guide)
    labels: Floats  # (coordinate, 2): the noiseless labels of +e_i and −e_i
    noise_std: float


@inlined
def _copy(source: Words, target: Words) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@kernel
def spread(starts: Floats, weights: Floats) -> None:
    """Give every lane of a run that run's start."""
    for run, size, k in np.ndindex(weights.shape[:3]):
        for i in range(starts.shape[1]):
            store(weights, (run, size, k, i), splat(starts[run, i]))


@kernel
def unpack(weights: Floats, lane_count: int, first: int, out: Floats) -> None:
    """Copy out weight vectors, from number ``first`` on in the order (run, size, lane)."""
    for row in range(len(out)):
        place, lane = divmod(first + row, lane_count)
        run, size = divmod(place, weights.shape[1])
        column = weights[run, size, lane // WIDTH, :, lane % WIDTH]
        for i in range(out.shape[1]):
            out[row, i] = column[i]


@inlined
def _fill_multipliers(out: Floats, lanes: Lanes, size: int, start: int) -> None:
    """The schedule from step ``start`` on, with 0 past its end."""
    phase, last = lanes.first_phase[size], lanes.first_phase[size + 1]
    high = last
    while phase < high:
        middle = (phase + high) // 2
        phase, high = (middle + 1, high) if lanes.phase_ends[middle] <= start else (phase, middle)
    filled = 0
    while filled < len(out):
        end = min(len(out), lanes.phase_ends[phase] - start) if phase < last else len(out)
        value = lanes.multipliers[phase] if phase < last else 0.0
        for t in range(np.uint64(filled), np.uint64(end)):
            out[t] = value
        filled, phase = end, phase + 1


@kernel
def _draw_normals(rng: Generator, X: Floats, y: Floats) -> None:
    """A loop of its own: any arithmetic between the draws slows them down."""
    for t in range(WIDTH):
        for i in range(len(X)):
            X[i, t] = rng.standard_normal()
        y[t] = rng.standard_normal()


@inlined
def _draw_gaussian(rng: Generator, law: GaussianLaw, X: Floats, y: Floats, gram: Floats) -> None:
    """WIDTH samples as the columns of X, their labels, and all but the last row of XᵀX."""
    _draw_normals(rng, X, y)
    g0 = g1 = g2 = g3 = g4 = g5 = g6 = z = splat(0.0)
    for i in range(len(X)):
        x = multiply(law.scale[i], load(X, i))
        store(X, i, x)
        g0, g1 = fma(X[i, 0], x, g0), fma(X[i, 1], x, g1)
        g2, g3 = fma(X[i, 2], x, g2), fma(X[i, 3], x, g3)
        g4, g5 = fma(X[i, 4], x, g4), fma(X[i, 5], x, g5)
        g6, z = fma(X[i, 6], x, g6), fma(law.w_star[i], x, z)
    for t, g in enumerate((g0, g1, g2, g3, g4, g5, g6)):
        store(gram, t, g)
    label = fma(law.slopes[-1], z, law.intercepts[-1])
    for j in range(len(law.knots) - 1, -1, -1):
        below = fma(law.slopes[j], z, law.intercepts[j])
        label = if_positive(subtract(law.knots[j], z), below, label)
    store(y, (), fma(law.noise_std, load(y, ()), label))


@inlined
def _accumulate(X: Floats, i: int, w: Any, p: Block) -> Block:
    """Coordinate i's share of XᵀW, added to sums that stay in registers."""
    low = fma(X[i, 0], w, p[0]), fma(X[i, 1], w, p[1]), fma(X[i, 2], w, p[2]), fma(X[i, 3], w, p[3])
    top = fma(X[i, 4], w, p[4]), fma(X[i, 5], w, p[5]), fma(X[i, 6], w, p[6]), fma(X[i, 7], w, p[7])
    return low + top


@inlined
def _combine(X: Floats, i: int, w: Any, c: Block) -> Any:
    """Coordinate i of W + XC."""
    w = fma(X[i, 3], c[3], fma(X[i, 2], c[2], fma(X[i, 1], c[1], fma(X[i, 0], c[0], w))))
    return fma(X[i, 7], c[7], fma(X[i, 6], c[6], fma(X[i, 5], c[5], fma(X[i, 4], c[4], w))))


@inlined
def _load_block(C: Floats) -> Block:
    low = load(C, 0), load(C, 1), load(C, 2), load(C, 3)
    top = load(C, 4), load(C, 5), load(C, 6), load(C, 7)
    return low + top


@inlined
def _project(W: Floats, X: Floats, C: Floats) -> None:
    """C = XᵀW, for one pack or two. Two share the loads of X, which is a tenth faster."""
    zero = splat(0.0)
    p: Block = (zero, zero, zero, zero, zero, zero, zero, zero)
    q = p
    if len(W) == 1:
        for i in range(len(X)):
            p = _accumulate(X, i, load(W, (0, i)), p)
    else:
        for i in range(len(X)):
            p, q = _accumulate(X, i, load(W, (0, i)), p), _accumulate(X, i, load(W, (1, i)), q)
    for t in range(WIDTH):
        store(C, (0, t), p[t])
        store(C, (1, t), q[t])


@inlined
def _update(W: Floats, X: Floats, C: Floats) -> None:
    """W += XC, for one pack or two."""
    c, e = _load_block(C[0]), _load_block(C[1])
    if len(W) == 1:
        for i in range(len(X)):
            store(W, (0, i), _combine(X, i, load(W, (0, i)), c))
    else:
        for i in range(len(X)):
            v, w = _combine(X, i, load(W, (0, i)), c), _combine(X, i, load(W, (1, i)), e)
            store(W, (0, i), v)
            store(W, (1, i), w)


@inlined
def _solve(C: Floats, gram: Floats, y: Floats, multipliers: Floats, step: Any, leak: Any) -> None:
    """Turn the predictions XᵀW into the coefficients of WIDTH successive updates.

    Update s moves prediction t by its coefficient times x_s·x_t, so the steps are exact.
    """
    for t in range(WIDTH):
        prediction = load(C, t)
        for s in range(t):
            prediction = fma(gram[s, t], load(C, s), prediction)
        residual = if_positive(prediction, subtract(y[t], prediction), multiply(y[t], leak))
        store(C, t, multiply(multiply(multipliers[t], step), residual))


@kernel
def gaussian(
    rng: Generator,
    state: Words,
    states: Words,
    law: GaussianLaw,
    lanes: Lanes,
    weights: Floats,
    means: Floats,
    start: int,
    stop: int,
    scratch: tuple[Floats, Floats, Floats, Floats, Floats],
) -> None:
    """Take each run from step ``start``, a multiple of WIDTH, to ``stop``.

    ``state`` is the memory of ``rng``, and ``states`` holds each run's place in its stream.
    """
    X, y, multipliers, gram, C = scratch
    mode = flush_subnormals()
    for run in range(len(weights)):
        _copy(states[run], state)
        for first in range(start, stop, WIDTH):
            _draw_gaussian(rng, law, X, y, gram)
            for size, n in enumerate(lanes.sizes):
                if first >= n:
                    break
                _fill_multipliers(multipliers, lanes, size, first)
                for k in range(0, weights.shape[2], 2):
                    W = weights[run, size, k : k + 2]
                    _project(W, X, C)
                    for j in range(len(W)):
                        step, leak = load(lanes.stepsizes, k + j), load(lanes.leaks, k + j)
                        _solve(C[j], gram, y, multipliers, step, leak)
                    _update(W, X, C)
                    if means.size:
                        for j, t in np.ndindex(2, WIDTH):
                            store(C, (j, t), multiply((n - 1 - first - t) / n, load(C, (j, t))))
                        _update(means[run, size, k : k + 2], X, C)
        _copy(state, states[run])
    restore_mode(mode)


@inlined
def _draw_bernoulli(
    rng: Generator, law: BernoulliLaw, index: Integers, sign: Floats, y: Floats
) -> None:
    """One uniform gives the sign and, by inverting the distribution function, the coordinate."""
    for t in range(len(y)):
        u = 2 * rng.random()
        negative = int(u)
        u -= negative
        i = np.uint64(law.guide[np.uint64(int(u * len(law.guide)))])
        while law.cumulative[i] <= u:
            i += np.uint64(1)
        index[t], sign[t] = i, 1 - 2 * negative
        y[t] = law.labels[i, np.uint64(negative)] + law.noise_std * rng.standard_normal()


@inlined
def _step_coordinates(
    samples: tuple[Integers, Floats, Floats, Floats],
    lanes: Lanes,
    first: int,
    W: Floats,
    mean: Floats,
    average: bool,
) -> None:
    """Most steps wait for the last one on the same coordinate, so sizes advance side by side."""
    index, sign, y, multipliers = samples
    for t in range(len(index)):
        i, x, target = index[t], sign[t], sign[t] * y[t]
        for size in range(len(multipliers)):
            multiplier = multipliers[size, t]
            for k in range(W.shape[1]):
                w, step = load(W, (size, k, i)), multiply(multiplier, load(lanes.stepsizes, k))
                gate = multiply(x, w)
                firing, silent = subtract(target, w), multiply(target, load(lanes.leaks, k))
                moved = if_positive(gate, fma(step, firing, w), fma(step, silent, w))
                store(W, (size, k, i), moved)
                if average:
                    share = (lanes.sizes[size] - 1 - first - t) / lanes.sizes[size]
                    change = multiply(step, if_positive(gate, firing, silent))
                    store(mean, (size, k, i), fma(share, change, load(mean, (size, k, i))))


@kernel
def bernoulli(
    rng: Generator,
    state: Words,
    states: Words,
    law: BernoulliLaw,
    lanes: Lanes,
    weights: Floats,
    means: Floats,
    start: int,
    stop: int,
    scratch: tuple[Integers, Floats, Floats, Floats],
) -> None:
    """As ``gaussian``, from any step. A step touches one coordinate, whatever d is."""
    index, sign, y, multipliers = scratch
    mode = flush_subnormals()
    for run in range(len(weights)):
        _copy(states[run], state)
        first, active = start, len(lanes.sizes)
        while first < stop:
            while lanes.sizes[active - 1] <= first:
                active -= 1
            count = min(len(y), stop - first, lanes.sizes[active - 1] - first)
            _draw_bernoulli(rng, law, index, sign, y[:count])
            for size in range(active):
                _fill_multipliers(multipliers[size, :count], lanes, size, first)
            samples = index[:count], sign, y, multipliers[:active]
            if means.size:  # written twice, so that each is compiled without the other's work
                _step_coordinates(samples, lanes, first, weights[run], means[run], True)
            else:
                _step_coordinates(samples, lanes, first, weights[run], means[run], False)
            first += count
        _copy(state, states[run])
    restore_mode(mode)
