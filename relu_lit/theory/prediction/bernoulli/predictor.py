"""A value and its error on Bernoulli features: the chains' sum, refined until two levels agree."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from relu_lit._support.checks import Floats, Integers
from relu_lit.algorithms import Rule
from relu_lit.features import Bernoulli
from relu_lit.labels import evaluate
from relu_lit.options import RunOptions
from relu_lit.problems import Problem
from relu_lit.risks.quadrature import normal_panels
from relu_lit.schedules import Phases
from relu_lit.starts import Start
from relu_lit.theory.prediction.bernoulli import averages, jumps
from relu_lit.theory.prediction.bernoulli.chain import Coordinate, Timing, solve_backwards
from relu_lit.theory.prediction.bernoulli.grid import detail, grid
from relu_lit.theory.prediction.bernoulli.hits import (
    SIGNS,
    leaves_zero_slowly,
    pull_sizes,
    reachable,
)
from relu_lit.theory.prediction.bernoulli.pools import Coordinates, pool_means
from relu_lit.theory.prediction.noise import NoisyRule
from relu_lit.theory.prediction.pieces import Pieces, is_averaged
from relu_lit.theory.prediction.predictor import INFINITE, UNKNOWN, Estimate, Predictor

GOAL = 0.015  # refining stops once the gaps between levels add up to this share of the risk
LEVEL_COST = 4  # a pool costs about this many times as much as it did at the level before
MOST_REFINED = 6000  # pools at level 0's cost, which bounds the work of each later level
REMEMBERED = 64  # solved levels, which is about as many as the checks of one search need
CHAINS_AT_ONCE = 1024  # whose grids are held together

# The error is twice the last gap, which holds if a level leaves at most ⅔ of the error before it.
GAP_FACTOR = 2.0
SHAPE_FACTOR = 1.5  # an average's true law may lie beyond either of the two that are tried
LEAST_ERROR = 0.003  # of the risk, since two levels can agree by chance

# The ends of the panels over a random start, in its standard deviations. They crowd towards 0,
# where SGD's fate changes.
START_EDGES = np.array([-7, -4, -2, -1, -0.3, -0.05, 0, 0.05, 0.3, 1, 2, 4, 7])
# Where a run leaves 0 only slowly, its fate depends on the logarithm of its start. The grid and the
# panels then go on towards 0, down to this share of the start.
DEEPEST = 1e-12
LEAST_DETAIL = 1e-60  # of the optimum, which keeps the grid clear of the nodes beside 0
DEEP_EDGES = np.geomspace(DEEPEST, 0.01, 21)

NEGLIGIBLE_OPTIMUM = 1e-6  # of a coordinate's size; a smaller optimum needs no nodes of its own
# A grid reaches this many times as far as a coordinate's size plus a few of its largest hits. No
# stable run gets there.
REACH = 4
HITS_IN_REACH = 3

STANDARD_ERRORS = 3  # of the mean of whole runs, which is skew; a normal one needs 2.58 for 99%
UNSEEN_RUNS = 5  # a kind of run that was never drawn has, at 99%, a chance below this over the runs
BLURRED = 0.05  # of a jump; if the mean over the label noise keeps more of it, it is not blurred
# A jump leaves runs on a lattice whose spacing is γ times the jump. The noise must blur that of the
# last steps. Later steps wash out most of the earlier ones', so this share of the largest will do.
LARGEST_LATTICE = 0.1
JUMP_FACTOR = 2  # on the grid's error, since both of its levels smooth the lattice away alike


class Level(NamedTuple):
    """All the choices of one level of refinement."""

    pool_width: float
    spacing: float  # of the grid
    order: int  # nodes on a panel, over the label noise and over a random start
    timing: Timing


# Level 0 is about the coarsest that can guide a search. Each level then halves the pools, so that
# it only ever splits them, and takes twice as many strides. A cubic's error falls as the fourth
# power of the spacing, so the grid may shrink more slowly: by a factor of 10 over all the levels.
GRID_REFINEMENT = 1.6
LEVELS = [
    Level(
        pool_width=0.2 / 2**k,
        spacing=0.65 / GRID_REFINEMENT**k,
        order=3 + k,
        timing=Timing(share=0.5 / GRID_REFINEMENT**k, strides=12 * 2**k),
    )
    for k in range(6)
]


class Shares(NamedTuple):
    """Parts of the excess risk, with an entry for each coordinate or each pool."""

    risk: Floats
    shape_doubt: Floats  # what an average's unknown law may add or take away


class BernoulliPredictor(Predictor):
    def __init__(self, problem: Problem, w0: Start, rule: Rule, options: RunOptions) -> None:
        if options.batch > 1:
            raise ValueError(
                f"a prediction on Bernoulli features takes no batch, got batch={options.batch}; "
                "use simulate, or certify for GLM-tron"
            )
        super().__init__(problem, w0, rule, options)
        seen = self.seen
        labels = evaluate(problem.labels, np.outer(seen.teacher, SIGNS))
        optimum = problem.optimum[: options.model_size]
        coordinates = Coordinates(seen.spectrum, seen.teacher, seen.start_mean, labels, optimum)

        # A coordinate keeps its first risk if it is unseen, or starts where the rule is silent.
        moves = seen.spectrum > 0
        if seen.start_std == 0:
            moves &= pull_sizes(self.noisy_rule(LEVELS[0].order), seen.start_mean, labels) != 0
        moving = np.flatnonzero(moves)
        first_weights = np.pad(seen.start_mean, (0, problem.d - options.model_size))
        self._fixed_risk = float(np.delete(problem.risks.excess_terms(first_weights), moving).sum())

        self._moving = coordinates.take(moving)
        self._pools = self._moving.pool_numbers(LEVELS[0].pool_width)
        self._all_pools = np.unique(self._pools)
        # A search comes back to a stepsize with more effort, and its first levels are the same.
        self._solved = lru_cache(maxsize=REMEMBERED)(self._solve)

    def floor(self) -> float:
        at_zero = self.problem.risks.excess_terms(np.zeros(self.problem.d))
        return float(at_zero[self.options.model_size :].sum())

    def quick(self, n: int, stepsize: float) -> float:
        if len(self._pools) == 0:
            return self._fixed_risk
        shares = self._pool_shares(n, stepsize, self._all_pools, LEVELS[0])
        return self._fixed_risk + float(abs(shares.risk).sum())  # a failed grid can give below 0

    def checked(self, n: int, stepsize: float, effort: float) -> Estimate:
        if len(self._pools) == 0:
            return Estimate(self._fixed_risk, self.resolution)
        found = self._refined(n, stepsize, effort)
        if self._jump == 0 or found.risk == np.inf:
            return found

        runs = jumps.affordable_runs(self.options.steps(n), len(self._pools), effort)
        if runs:
            return self._by_whole_runs(n, stepsize, runs, found)
        stepsizes = self.pieces(n, stepsize)["stepsize"]
        lattice = self._jump * max(stepsizes[-1], LARGEST_LATTICE * stepsizes.max())
        if self.σ >= lattice and self._jump_is_blurred:
            return Estimate(found.risk, JUMP_FACTOR * found.error)
        return UNKNOWN

    def _refined(self, n: int, stepsize: float, effort: float) -> Estimate:
        """Solve every pool at two levels, and go on with those whose two values differ most."""
        unsettled = self._all_pools
        risks, doubts = self._pool_shares(n, stepsize, unsettled, LEVELS[0])
        gaps = np.zeros_like(risks)
        for k, level in enumerate(LEVELS[1:], start=1):
            finer = self._pool_shares(n, stepsize, unsettled, level)
            if np.any((finer.risk == np.inf) & (risks[unsettled] == np.inf)):
                return INFINITE
            gap = abs(finer.risk - risks[unsettled])
            gaps[unsettled] = np.where(np.isnan(gap), np.inf, gap)
            risks[unsettled] = finer.risk
            doubts[unsettled] = finer.shape_doubt

            risk = self._fixed_risk + np.nansum(risks)
            if gaps.sum() <= GOAL * risk + self.resolution:
                break
            # Pools below this gap add up to at most half of the goal.
            negligible = GOAL * abs(risk) / (2 * np.count_nonzero(gaps) + 1)
            worst = np.argsort(-gaps)[: int(effort * MOST_REFINED) // LEVEL_COST**k]
            unsettled = worst[gaps[worst] > negligible]
            if len(unsettled) == 0:
                break

        error = GAP_FACTOR * gaps.sum() + SHAPE_FACTOR * doubts.sum() + LEAST_ERROR * risk
        return Estimate(risk, error + self.resolution)

    def _pool_shares(self, n: int, stepsize: float, pools: Integers, level: Level) -> Shares:
        """The shares of these pools of level 0, in new arrays."""
        solved = self._solved(n, stepsize, frozenset(pools.tolist()), level)
        return Shares(solved.risk[pools], solved.shape_doubt[pools])

    def _solve(self, n: int, stepsize: float, pools: frozenset[int], level: Level) -> Shares:
        """Shares by pool number. At a later level, each of these pools is split into finer ones."""
        pieces = self.pieces(n, stepsize)
        members = np.flatnonzero(np.isin(self._pools, list(pools)))
        coordinates = self._moving.take(members)
        finer_pools = coordinates.pool_numbers(level.pool_width)
        λ = pool_means(finer_pools, coordinates.λ)
        w_star = pool_means(finer_pools, coordinates.w_star)
        start = pool_means(finer_pools, coordinates.start)

        each = np.empty((len(Shares._fields), len(λ)))
        for first in range(0, len(λ), CHAINS_AT_ONCE):
            some = slice(first, first + CHAINS_AT_ONCE)
            each[:, some] = self._chain_shares(pieces, λ[some], w_star[some], start[some], level)
        sums = (np.bincount(self._pools[members], row[finer_pools]) for row in each)
        return Shares(*(row.astype(float) for row in sums))

    @np.errstate(all="ignore")  # a chain that diverges gives inf
    def _chain_shares(
        self, pieces: Pieces, λ: Floats, w_star: Floats, start: Floats, level: Level
    ) -> Shares:
        """Solve a chain for each of these coordinates."""
        problem = self._problem_of(λ, w_star)
        risks = problem.risks
        labels = evaluate(problem.labels, np.outer(w_star, SIGNS))
        coordinates = Coordinates(λ, w_star, start, labels, problem.optimum)
        noisy = self.noisy_rule(level.order)
        sizes = self._sizes(coordinates)
        slow = leaves_zero_slowly(noisy, sizes, labels)
        offsets, start_chances = self._start_nodes(level, deep=bool(slow.any()))
        starts = start[:, None] + offsets

        largest_γ = float(pieces["stepsize"].max())
        grids = self._grids(noisy, coordinates, sizes, slow, largest_γ, level.spacing)
        longest = max(map(len, grids))
        padded = np.transpose([np.resize(nodes, longest) for nodes in grids])
        final_risks = λ.sum() * risks.excess_terms(padded)  # (node, coordinate)

        solved = []
        for i, nodes in enumerate(grids):
            if is_averaged(pieces):
                V = np.zeros((3, len(nodes)))
            else:
                V = final_risks[None, : len(nodes), i].copy()
            coordinate = Coordinate(λ[i], coordinates.optimum[i], labels[i].copy(), starts[i])
            solved.append(solve_backwards(noisy, coordinate, nodes, V, pieces, level.timing))
        at_starts = np.stack(solved, axis=-1)  # (row of V, start, coordinate)
        if not is_averaged(pieces):
            return Shares(start_chances @ at_starts[0], np.zeros_like(λ))

        def risk_under(normal_share: float) -> Floats:
            errors, chances = averages.law_with(at_starts, normal_share)
            terms = λ.sum() * risks.excess_terms(coordinates.optimum + errors)
            return start_chances @ np.sum(chances * terms, axis=0)

        risk = risk_under(averages.LIKELY_NORMAL_SHARE)
        risk[at_starts[1, 0] == np.inf] = np.inf
        return Shares(risk, abs(risk - risk_under(averages.OTHER_NORMAL_SHARE)))

    def _start_nodes(self, level: Level, deep: bool) -> tuple[Floats, Floats]:
        """Values of a coordinate's start about its mean, and their chances."""
        if self.seen.start_std == 0:
            return np.zeros(1), np.ones(1)
        edges = np.union1d(START_EDGES, [-DEEP_EDGES, DEEP_EDGES]) if deep else START_EDGES
        nodes, weights = normal_panels(edges, level.order)
        return self.seen.start_std * nodes, weights / weights.sum()

    def _sizes(self, coordinates: Coordinates) -> Floats:
        """For each coordinate, the largest of the values that matter to it."""
        furthest_start = abs(coordinates.start) + START_EDGES[-1] * self.seen.start_std
        landmarks = np.column_stack([coordinates.optimum, coordinates.labels, furthest_start])
        sizes = abs(landmarks).max(axis=1) + self.σ
        return np.where(sizes > 0, sizes, self.scale)

    def _grids(
        self,
        noisy: NoisyRule,
        coordinates: Coordinates,
        sizes: Floats,
        slow: NDArray[np.bool_],
        largest_γ: float,
        spacing: float,
    ) -> list[Floats]:
        """A grid for each coordinate. ``slow`` marks those that leave 0 slowly."""
        hits = largest_γ * pull_sizes(noisy, sizes, coordinates.labels)
        reaches = REACH * (sizes + HITS_IN_REACH * np.nan_to_num(hits, posinf=0.0))
        overshoots = largest_γ * pull_sizes(noisy, reaches, coordinates.labels) > reaches
        optima = abs(coordinates.optimum)
        optima = np.where(optima > NEGLIGIBLE_OPTIMUM * sizes, optima, sizes)
        starts = abs(coordinates.start) + self.seen.start_std

        grids = []
        for i, optimum in enumerate(optima.tolist()):
            at_optimum = detail(self.σ, optimum)
            at_zero = detail(largest_γ * self.σ / 2, optimum)  # half of the noise's largest kick
            if slow[i] and starts[i] > 0:
                at_zero = max(DEEPEST * min(starts[i], optimum), LEAST_DETAIL * optimum)
            nodes = grid(optimum, reaches[i], at_zero, at_optimum, spacing)
            if overshoots[i]:
                nodes = reachable(noisy, nodes, coordinates.labels[i].copy(), largest_γ, sizes[i])
            grids.append(nodes)
        return grids

    @cached_property
    def _jump(self) -> float:
        """The rule's largest jump."""
        return self._largest_jump(self.noisy_rule(1)._replace(σ=0.0))

    @cached_property
    def _jump_is_blurred(self) -> bool:
        """The label noise blurs a jump in the residual, but not one in p alone, such as a gate."""
        return self._largest_jump(self.noisy_rule(LEVELS[1].order)) < BLURRED * self._jump

    def _largest_jump(self, noisy: NoisyRule) -> float:
        return jumps.largest_jump(noisy, self._moving.λ, self._moving.labels, self.scale)

    def _by_whole_runs(self, n: int, stepsize: float, runs: int, on_grid: Estimate) -> Estimate:
        moving = self._moving
        rng = np.random.default_rng(0)
        starts = moving.start + self.seen.start_std * rng.standard_normal((runs, len(moving.λ)))
        phases = self.options.phases(n)
        stepsizes = Phases(phases.lengths, stepsize * phases.multipliers)
        averaged_steps = self.options.averaged_steps(n)
        ends = jumps.whole_runs(
            self._compiled, starts, moving.λ, moving.labels, self.σ, stepsizes, averaged_steps, rng
        )

        problem = self._problem_of(moving.λ, moving.w_star)
        risks = moving.λ.sum() * problem.excess_risk(ends)
        first_risk = moving.λ.sum() * problem.excess_risk(starts).mean()
        mean = self._fixed_risk + risks.mean()
        # Runs too rare to be drawn could raise the mean, but not above the grid's, which has them.
        of_rare_runs = UNSEEN_RUNS * max(first_risk, risks.max()) / runs
        of_rare_runs = np.fmin(of_rare_runs, np.maximum(on_grid.risk + on_grid.error - mean, 0))
        of_sampling = STANDARD_ERRORS * risks.std() / math.sqrt(runs)
        error = of_sampling + of_rare_runs + LEAST_ERROR * mean
        return Estimate(mean, error + self.resolution)

    def _problem_of(self, λ: Floats, w_star: Floats) -> Problem:
        """Some coordinates as a problem of their own. Its risks are theirs, divided by Σλ."""
        labels = self.problem.labels
        activation = self.problem.activation
        return Problem(Bernoulli(λ / λ.sum()), w_star, labels=labels, activation=activation)
