"""Particles: whole runs that move in strides, and are cloned where they may come to matter.

A stride's noise is that of one real sample. Without pools, a stride of one step is the algorithm.
"""

import math
from typing import NamedTuple

import numpy as np

from relu_lit._support.checks import Floats, Integers
from relu_lit._support.jit import VECTORISE, jit
from relu_lit.algorithms import Rule
from relu_lit.labels import evaluate
from relu_lit.theory.prediction import strides
from relu_lit.theory.prediction.model import Model
from relu_lit.theory.prediction.strides import Space
from relu_lit.theory.prediction.table import Table, forces

ISLANDS = 16  # independent groups, whose spread gives the standard error
POOL = 2**15  # normal draws, of which a sample's features are a slice
SCORED = 48  # particles of an island, where each risk takes a double integral
RAREST = 1e-9  # runs with about this chance still get particles of their own
MOST_WORK = 1.5e10  # in about nanoseconds, but counted and not timed, so that results repeat


class Outcome(NamedTuple):
    mean: float
    standard_error: float
    work: float
    exact: bool  # whether every stride was a single step


@jit(fastmath=VECTORISE, _nrt=False)
def _plane(w: Floats, u: Floats) -> tuple[float, float]:
    along = square = 0.0
    for i in range(len(u)):
        along += w[i] * u[i]
    for i in range(len(u)):
        square += (w[i] - along * u[i]) ** 2
    return along, math.sqrt(square)


@jit()
def planes(W: Floats, u: Floats) -> Floats:
    """The lengths of each row along the teacher and across it."""
    out = np.empty((2, len(W)))
    for j in range(len(W)):
        out[0, j], out[1, j] = _plane(W[j], u)
    return out


@jit(fastmath=VECTORISE)
def _move(
    rule: Rule,
    residual: Rule,
    table: Table,
    space: Space,
    W: Floats,
    plan: Floats,
    draws: tuple[Floats, Integers, Floats, Floats],
    most: float,
    heat: float,
) -> Floats:
    """Take the strides of ``plan``. Returns how fast each particle is pulled back."""
    (pool, places, z, y), λ, u, d = draws, space.λ, space.u, len(space.λ)
    rates, others = np.zeros(len(W)), np.sqrt(space.pooled - 1)
    pooled = others.max() > 0
    taken, root, lost, kicks, shift = np.empty((5, d))
    for t, (steps, mean, square, weight) in enumerate(plan):
        γ, k = square / mean, steps * mean * mean / square
        real = steps == 1 and k > 0.999 and not pooled
        for i in range(d):
            taken[i] = strides.steps_taken(k, γ * λ[i], most)
            warmth, lost[i] = 1 + heat * math.log(k / taken[i]), 1 - taken[i] / k
            root[i] = math.sqrt(warmth * taken[i])
        steady = max(1 - taken[0] ** -0.5, 0)
        for j in range(len(W)):
            w, total, x = W[j, 0], W[j, -1], pool[places[t, j] :]
            along = xu = xw = 0.0
            for i in range(d):
                along, xu, xw = along + w[i] * u[i], xu + x[i] * u[i], xw + x[i] * w[i]
            turn = z[t, j] - xu  # x + turn·u is the sample, whose label is y
            r = rule(xw + turn * along, y[t, j])
            if weight:
                for i in range(d):
                    total[i] += weight * steps * w[i]
            if not real or t == 0:
                across = _plane(w, u)[1]
                f = forces(rule, residual, table, along, across)
                rates[j] = max(abs(f.μ), abs(f.slope))
            if real:
                for i in range(d):
                    w[i] += mean * λ[i] * r * (x[i] + turn * u[i])
                continue
            # Outside the plane of w and u, many steps average the size of r.
            size = math.copysign(math.sqrt(r * r + steady * (max(f.noise, 0) - r * r)), r)
            on_u, g = r * z[t, j] - size * xu, (xw - xu * along) / across
            on_w = (r - size) * g / across if across > 1e-12 * abs(along) else 0.0
            # A pool's other directions have no say in r. Their noise adds steadily to its length,
            # but an average needs it to cancel too.
            signed = size if weight else 0.0
            for i in range(d):
                pull = f.μ * w[i] + f.ν * u[i]
                sample = size * x[i] + on_u * u[i] + on_w * (w[i] - along * u[i])
                kicks[i] = root[i] * (sample - pull + others[i] * signed * x[d + i])
                gain = strides.gain(taken[i], γ * λ[i], f.μ)
                shift[i] = gain * (taken[i] * pull + kicks[i])
                moved, added = w[i] + shift[i], gain * root[i] * others[i] * (size - signed)
                w[i] = math.copysign(math.sqrt(moved**2 + added**2), moved)
            if weight:
                # The pulls of the steps left out must cancel their noise, which fixes w's mean.
                μ, slope = min(f.μ, -0.01 / most), min(f.slope, -0.01 / most)
                ahead = stiffness = 0.0
                for i in range(d):
                    pull = f.μ * (w[i] - shift[i]) + f.ν * u[i]
                    kicks[i] = -lost[i] * pull - kicks[i] * (math.sqrt(k / taken[i]) - 1) / k
                    ahead, stiffness = ahead + u[i] * kicks[i], stiffness + lost[i] * u[i] ** 2
                ahead *= (slope - μ) / (μ + (slope - μ) * stiffness)
                for i in range(d):
                    within = shift[i] * (taken[i] - 1) / (2 * k)
                    total[i] += weight * steps * (within + (kicks[i] - lost[i] * u[i] * ahead) / μ)
    return rates


def _distances(W: Floats, space: Space) -> Floats:
    return np.sum((planes(W, space.u).T - space.best) ** 2, axis=1) + space.floor


def _resampled(
    W: Floats, weights: Floats, distances: Floats, each: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Share out each island's particles by chance, by risk, and by how rarely a run lags so far.

    A clone's weight is divided among its copies, so no mean changes in expectation.
    """
    old, order = weights, np.argsort(-distances.reshape(ISLANDS, -1))
    order += weights.shape[1] * np.arange(ISLANDS)[:, None]
    weights, distances = weights.ravel()[order], distances.ravel()[order]
    rarity = 1 / (np.cumsum(weights, axis=1) + RAREST)
    claims = [weights * factor for factor in (1, distances, rarity)]
    copies = each * sum(
        share * claim / claim.sum(axis=1, keepdims=True)
        for share, claim in zip((0.45, 0.4, 0.15), claims, strict=True)
    )
    if np.max(copies) < 3 and each == old.shape[1]:
        return W, old  # nobody stands out, and resampling would only add noise
    edges = np.minimum(np.cumsum(copies, axis=1) + rng.uniform(0.001, 1, (ISLANDS, 1)), each)
    kept = np.repeat(np.arange(order.size), np.diff(edges.astype(int), prepend=0).ravel())
    return W[order.ravel()[kept]], (weights / copies).ravel()[kept].reshape(ISLANDS, each)


def follow(
    model: Model, table: Table, space: Space, pieces: Floats, share: float, each: int, heat: float
) -> Outcome:
    """The mean excess risk of ``each`` particles on every island."""
    rng, d, count = np.random.default_rng([each, int(1 / share)]), len(space.λ), ISLANDS * each
    pool, W = rng.standard_normal(POOL + 2 * d), np.zeros((count, 1 + (pieces[-1, 3] > 0), d))
    pool /= np.sqrt(np.mean(pool**2))
    lengths = np.sqrt(space.variance * rng.chisquare(space.pooled, (count, d)) / space.pooled)
    W[:, 0] = space.mean + lengths * rng.choice([-1, 1], (count, d))
    weights, pieces = np.full((ISLANDS, each), 1 / each), pieces.copy()
    clock, rate, before, work, exact = 0.0, 0.5, 0.0, 0.0, True
    while pieces[-1, 0] > 0:
        plan, clock = _plan(pieces, clock, space.λ.max() * rate, share)
        z, noise = rng.standard_normal((2, len(plan), count))
        # New signs, or the slices' chance correlations would bias all the islands alike.
        pool *= 2 * rng.integers(2, size=len(pool), dtype=np.int8) - 1
        y = evaluate(model.problem.labels, space.teacher * z) + model.σ * noise
        draws, most = (pool, rng.integers(POOL, size=z.shape), z, y), strides.most_change(share)
        rates = _move(*model.rules, table, space, W, plan, draws, most / rate, heat)
        distances = _distances(W[:, 0], space)
        if not distances.max() < strides.DIVERGED * space.floor:
            return Outcome(np.inf, np.inf, work, False)
        after, rate = np.average(distances, weights=weights.ravel()), max(np.median(rates), 1e-100)
        clock = strides.slowed_clock(clock, before or after, after, len(plan), share)
        real = (plan[:, 0] == 1) & (space.pooled.max() == 1)
        before, exact = after, exact and bool(real.all())
        work += 2e5 + count * np.sum(np.where(real, 100 + d, 270 + 3 * W[0].size))
        if work > MOST_WORK:
            return Outcome(np.nan, np.nan, work, False)
        if pieces[-1, 0]:
            W, weights = _resampled(W, weights, distances, each, rng)
    risks = model.problem.risks
    if each > SCORED and not (risks.rectified or risks.closed_form):
        W, weights = _resampled(W, weights, _distances(W[:, -1], space), SCORED, rng)
    scores = risks.excess_at(*planes(W[:, -1], space.u))
    totals = np.sum(weights * scores.reshape(ISLANDS, -1), axis=1)
    mean = totals.sum() / weights.sum()
    misses = (totals - mean * weights.sum(axis=1)) / (mean or 1.0)
    return Outcome(mean, mean * misses.std(ddof=1) * ISLANDS**0.5 / weights.sum(), work, exact)


@jit()
def _plan(pieces: Floats, clock: float, quickest: float, share: float) -> tuple[Floats, float]:
    """The strides up to the next resampling, which are taken off ``pieces``."""
    plan, taken, moved = np.empty((64, 4)), 0, 0.0
    for piece in pieces:
        while piece[0] > 0 and taken < len(plan) and (taken < 4 or moved < 1):
            steps = strides.stride_length(piece, piece[0], clock, quickest, share)
            plan[taken] = steps, piece[1], piece[2], piece[3]
            moved += min(steps * piece[1] * quickest, strides.most_change(share))
            piece[0], clock, taken = piece[0] - steps, clock + steps * piece[1], taken + 1
    return plan[:taken], clock
