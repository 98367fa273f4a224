"""Drawing dense samples, and stepping rules through them, WIDTH samples at a time.

A block holds its samples as the columns of a (d, WIDTH) array. One pass over the weights makes
WIDTH predictions, the samples' inner products correct each for the updates before it, and a second
pass applies all the updates. In exact arithmetic that equals ``algorithms.step``, WIDTH times.
"""

from typing import Any

import numpy as np

from relu_lit._checks import Floats, Integers
from relu_lit._engine import streams
from relu_lit._engine.simd import (
    WIDTH,
    call_rule,
    fma,
    gather,
    if_positive,
    load,
    multiply,
    splat,
    store,
    subtract,
)
from relu_lit._engine.streams import inlined
from relu_lit._jit import jit

Block = tuple[Any, ...]  # one pack for each of WIDTH successive samples


@inlined
def _make_block(R: Floats, scale: Floats, teacher: Floats, X: Floats, gram: Floats) -> Any:
    """Scale WIDTH rows into the columns of X, fill all but the last row of XᵀX, and return Xᵀw*."""
    g0 = g1 = g2 = g3 = g4 = g5 = g6 = z = splat(0.0)
    for i in range(len(X)):
        column = R[0, i], R[1, i], R[2, i], R[3, i], R[4, i], R[5, i], R[6, i], R[7, i]
        store(X, i, multiply(scale[i], gather(column)))
    for i in range(len(X)):
        x = load(X, i)
        g0, g1 = fma(X[i, 0], x, g0), fma(X[i, 1], x, g1)
        g2, g3 = fma(X[i, 2], x, g2), fma(X[i, 3], x, g3)
        g4, g5 = fma(X[i, 4], x, g4), fma(X[i, 5], x, g5)
        g6, z = fma(X[i, 6], x, g6), fma(teacher[i], x, z)
    for t, g in enumerate((g0, g1, g2, g3, g4, g5, g6)):
        store(gram, t, g)
    return z


@jit()
def draw_normal(
    states: streams.Words,
    scale: Floats,
    teacher: Floats,
    X: Floats,
    gram: Floats,
    z: Floats,
    noise: Floats,
) -> None:
    """Continue each run's stream. A sample takes d normals, and then one for its noise."""
    d = len(scale)
    rows = np.empty((WIDTH, (d // 8 + 1 | 1) * 8))  # odd in cache lines, or the rows would collide
    for run in range(len(X)):
        state = streams.resume(states, run)
        for block in range(X.shape[1]):
            for t in range(WIDTH):
                state = streams.normals(state, rows, t, d + 1)
                noise[run, block, t] = rows[t, d]
            store(
                z, (run, block), _make_block(rows, scale, teacher, X[run, block], gram[run, block])
            )
        streams.pause(states, run, state)


@jit()
def make_blocks(rows: Floats, teacher: Floats, X: Floats, gram: Floats, z: Floats) -> None:
    """The same arrays, for one run, from rows that were drawn elsewhere."""
    ones = np.ones(len(teacher))
    for block in range(len(X)):
        store(z, block, _make_block(rows[WIDTH * block :], ones, teacher, X[block], gram[block]))


@jit()
def make_rows(X: Floats, rows: Floats) -> None:
    """The reverse of ``make_blocks``."""
    for block, t in np.ndindex(len(X), WIDTH):
        for i in range(X.shape[1]):
            rows[block, t, i] = X[block, i, t]


@jit()
def add_noise(y: Floats, size: float, noise: Floats) -> None:
    for block in range(len(y)):
        store(y, block, fma(size, load(noise, block), load(y, block)))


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
def _solve(
    C: Floats, gram: Floats, y: Floats, multipliers: Floats, step: Any, leak: Any, rules: Integers
) -> None:
    """Turn the predictions XᵀW into the coefficients of WIDTH successive updates.

    Update s moves prediction t by its coefficient times x_s·x_t.
    """
    for t in range(WIDTH):
        prediction = load(C, t)
        for s in range(t):
            prediction = fma(gram[s, t], load(C, s), prediction)
        if rules[0]:
            store(C, t, prediction)
            for lane, rule in enumerate(rules):
                C[t, lane] = call_rule(rule, C[t, lane], y[t]) if rule and multipliers[t] else 0.0
            residual = load(C, t)
        else:
            residual = if_positive(prediction, subtract(y[t], prediction), multiply(y[t], leak))
        store(C, t, multiply(multiply(multipliers[t], step), residual))


@jit()
def advance(
    X: Floats,
    gram: Floats,
    y: Floats,
    lanes: tuple[Floats, Floats, Integers],
    weights: Floats,
    means: Floats,
    stretch: tuple[int, Integers, Integers, Floats, Floats],
) -> None:
    """Take every run through a stretch of its samples. ``lanes.Stretch`` explains the last."""
    stepsizes, leaks, rules = lanes
    offset, slots, counts, multipliers, shares = stretch
    C = np.empty((2, WIDTH, WIDTH))
    for run in range(len(weights)):
        for first in range(0, counts[0], WIDTH):
            block = (offset + first) // WIDTH
            B, G, labels = X[run, block], gram[run, block], y[run, block]
            for row, slot in enumerate(slots):
                if first >= counts[row]:
                    break
                for k in range(0, weights.shape[2], 2):
                    W = weights[run, slot, k : k + 2]
                    _project(W, B, C)
                    for j in range(len(W)):
                        step, leak = load(stepsizes, k + j), load(leaks, k + j)
                        _solve(C[j], G, labels, multipliers[row, first:], step, leak, rules[k + j])
                    _update(W, B, C)
                    if means.size:
                        for j, t in np.ndindex(2, WIDTH):
                            store(C, (j, t), multiply(shares[row, first + t], load(C, (j, t))))
                        _update(means[run, slot, k : k + 2], B, C)
