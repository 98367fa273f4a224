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

# Reference counts on arrays that threads share would cost more than the arithmetic.
kernel = jit(_nrt=False)
inlined = jit(_nrt=False, forceinline=True)


class Lanes(NamedTuple):
    stepsizes: Floats  # (pack, WIDTH)
    leaks: Floats  # (pack, WIDTH)
    sizes: Integers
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


@inlined
def _residual(prediction: Any, label: float, leak: Any) -> Any:
    return if_positive(prediction, subtract(label, prediction), multiply(label, leak))


@inlined
def _draw_gaussian(rng: Generator, law: GaussianLaw, X: Floats, y: Floats) -> None:
    """WIDTH samples, as the columns of X."""
    for t in range(WIDTH):
        z = 0.0
        for i in range(len(X)):
            X[i, t] = x = rng.standard_normal() * law.scale[i]
            z += x * law.w_star[i]
        piece = 0
        for knot in law.knots:
            piece += z >= knot
        y[t] = law.slopes[piece] * z + law.intercepts[piece] + law.noise_std * rng.standard_normal()


@inlined
def _project(W: Floats, X: Floats, out: Floats) -> None:
    """out = XᵀW, summed in registers."""
    p0 = p1 = p2 = p3 = p4 = p5 = p6 = p7 = splat(0.0)
    for i in range(len(X)):
        w = load(W, i)
        p0, p1 = fma(X[i, 0], w, p0), fma(X[i, 1], w, p1)
        p2, p3 = fma(X[i, 2], w, p2), fma(X[i, 3], w, p3)
        p4, p5 = fma(X[i, 4], w, p4), fma(X[i, 5], w, p5)
        p6, p7 = fma(X[i, 6], w, p6), fma(X[i, 7], w, p7)
    for t, p in enumerate((p0, p1, p2, p3, p4, p5, p6, p7)):
        store(out, t, p)


@inlined
def _update(W: Floats, X: Floats, C: Floats) -> None:
    """W += XC."""
    c0, c1, c2, c3 = load(C, 0), load(C, 1), load(C, 2), load(C, 3)
    c4, c5, c6, c7 = load(C, 4), load(C, 5), load(C, 6), load(C, 7)
    for i in range(len(X)):
        w = fma(X[i, 1], c1, fma(X[i, 0], c0, load(W, i)))
        w = fma(X[i, 3], c3, fma(X[i, 2], c2, w))
        w = fma(X[i, 5], c5, fma(X[i, 4], c4, w))
        store(W, i, fma(X[i, 7], c7, fma(X[i, 6], c6, w)))


@inlined
def _solve(C: Floats, gram: Floats, y: Floats, multipliers: Floats, step: Any, leak: Any) -> None:
    """Turn the predictions XᵀW into the coefficients of WIDTH successive updates.

    Update s moves prediction t by its coefficient times x_s·x_t, so the steps are exact.
    """
    for t in range(WIDTH):
        prediction = load(C, t)
        for s in range(t):
            prediction = fma(gram[s, t], load(C, s), prediction)
        store(C, t, multiply(multiply(multipliers[t], step), _residual(prediction, y[t], leak)))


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
            _draw_gaussian(rng, law, X, y)
            _project(X, X, gram)
            for size, n in enumerate(lanes.sizes):
                if first >= n:
                    continue
                _fill_multipliers(multipliers, lanes, size, first)
                for k in range(weights.shape[2]):
                    _project(weights[run, size, k], X, C)
                    _solve(C, gram, y, multipliers, load(lanes.stepsizes, k), load(lanes.leaks, k))
                    _update(weights[run, size, k], X, C)
                    if means.size:
                        for t in range(WIDTH):
                            store(C, t, multiply((n - 1 - first - t) / n, load(C, t)))
                        _update(means[run, size, k], X, C)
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
    """As ``gaussian``. A step touches one coordinate, whatever d is."""
    index, sign, y, multipliers = scratch
    mode = flush_subnormals()
    for run in range(len(weights)):
        _copy(states[run], state)
        for first in range(start, stop, len(y)):
            count = min(len(y), stop - first)
            _draw_bernoulli(rng, law, index, sign, y[:count])
            for size, n in enumerate(lanes.sizes):
                if first >= n:
                    continue
                _fill_multipliers(multipliers[: min(count, n - first)], lanes, size, first)
                W, mean = weights[run, size], means[run, size]
                for t in range(min(count, n - first)):
                    i, x = index[t], sign[t]
                    for k in range(len(W)):
                        w = load(W, (k, i))
                        step = multiply(x * multipliers[t], load(lanes.stepsizes, k))
                        residual = _residual(multiply(x, w), y[t], load(lanes.leaks, k))
                        store(W, (k, i), fma(step, residual, w))
                        if len(mean):
                            step = multiply((n - 1 - first - t) / n, step)
                            store(mean, (k, i), fma(step, residual, load(mean, (k, i))))
        _copy(state, states[run])
    restore_mode(mode)
