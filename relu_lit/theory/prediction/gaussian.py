"""On Gaussian features: the recursion's answer where particles confirm it, and else theirs."""

from functools import cached_property

import numpy as np

from relu_lit import activations, schedules
from relu_lit._support.jit import jit
from relu_lit.algorithms import Rule, glmtron
from relu_lit.risks.quadrature import normal_nodes
from relu_lit.theory.certificate.bracket import certify
from relu_lit.theory.prediction.model import Estimate, Model, Run
from relu_lit.theory.prediction.moments import noisy
from relu_lit.theory.prediction.particles import MOST_WORK, Outcome, follow
from relu_lit.theory.prediction.recursion import Lengths, recur
from relu_lit.theory.prediction.strides import Space
from relu_lit.theory.prediction.table import Table, forces

FINE, COARSE = 0.004, 0.08  # the share of a stride: the recursion's, and the particles' first
STUDENT = 3.0  # standard errors in a 99% interval, for 16 islands
GOALS = ((0, 0.04), (2e8, 0.07), (1e9, 0.1), (4e9, 0.15))  # after this work, this error will do
HEAT = 0.2  # warms a slowed direction enough to show an escape that its lost steps would make


@jit()
def _rest(rule: Rule, residual: Rule, table: Table, w: complex) -> complex:
    """Where the mean step leads from w = along + i·across, whatever the spectrum."""
    for _ in range(400):
        f = forces(rule, residual, table, w.real, abs(w.imag))
        step, near = f.μ * w + f.ν, max(abs(w), 0.01 * table.unit)  # a steady push may cross 0
        step *= 0.5 / max(abs(f.μ), abs(f.slope), abs(step) / near, 1e-300)
        w += step
        if not abs(step) > 1e-4 * table.unit:
            break
    return w


class OnGaussian(Model):
    @cached_property
    def _parts(self) -> list[tuple[Table, Space]]:
        """A fine table and pooling, and then rough ones."""
        spaces = [Space.of(self, width) for width in (0.1, 0.2)]
        return [(Table.of(self, space, fine=space is spaces[0]), space) for space in spaces]

    @cached_property
    def _one_basin(self) -> bool:
        """Whether the mean step leads to one place, from near and far and from either side."""
        table, space = self._parts[1]
        starts = [table.unit * (x + 0.3j * abs(x) * (len(space.λ) > 1)) for x in (1, -1, 5)]
        ends = np.array([_rest(*self.rules, table, start) for start in starts])
        return bool(np.max(abs(ends - ends[0])) < 0.05 * table.unit)

    @cached_property
    def _stuck(self) -> bool:
        """Whether it starts at 0, where the rule is silent. The table has only 0's neighbours."""
        table, space = self._parts[1]
        squares = (noisy(*self.rules, 0.0, label, table.means)[1] for label in table.nodes[:, 2])
        return not (space.mean.any() or space.variance.any() or any(squares))

    def lengths(self, run: Run, γ0: float, share: float = 0.02, rough: bool = False) -> Lengths:
        return recur(*self.rules, *self._parts[rough], run.pieces(γ0, 3 * share), share)

    def quick(self, run: Run, stepsize: float, share: float = 0.02, rough: bool = False) -> float:
        if self._stuck:
            return float(self.problem.excess_risk(np.zeros(self.problem.d)))
        along, spread, across = self.lengths(run, stepsize, share, rough)
        if not np.isfinite(across):
            return float(across)
        nodes, chances = normal_nodes(8)
        students = along + spread**0.5 * nodes, np.full(8, across**0.5)
        return float(chances @ self.problem.risks.excess_at(*students))

    def checked(self, run: Run, stepsize: float, patience: float) -> Estimate:
        value = self.quick(run, stepsize, FINE)
        proved = Estimate(value, 0.0) if self._stuck else self._proved(run, stepsize, value)
        if self._will_do(run, proved, 0):
            return proved
        if value == np.inf:
            diverges = self._follow(run, stepsize, COARSE, 16).mean == np.inf
            return Estimate(np.inf, np.inf if diverges else np.nan)
        found, work = self._confirmed(run, stepsize, value) if self._one_basin else (None, 0.0)
        found = found or self._by_particles(run, stepsize, value, work, patience)
        return found if found.error <= proved.error else proved

    def _confirmed(self, run: Run, stepsize: float, value: float) -> tuple[Estimate | None, float]:
        """The recursion's value with an error, if particles bear it out, and their work."""
        # The recursion in the particles' strides shows what those cost. Both methods read one
        # table and pool alike, so a rougher table and wider pools must judge those.
        coarse, rough = (self.quick(run, stepsize, COARSE, rough) for rough in (False, True))
        floor, each, work, excused = self.resolution(run), 32, 0.0, False
        doubt = abs(coarse - value) / 2 + abs(coarse - rough) + floor
        while doubt <= 0.03 * value + 2 * floor and work < GOALS[-1][0]:
            mean, noise, cost, exact = self._follow(run, stepsize, COARSE, each)
            gap, work, each = abs(mean - (value if exact else coarse)), work + cost, 3 * each
            excess = gap - 0.005 * value - floor
            if not excess <= 2 * noise:
                if excused or not excess <= 3 * noise:
                    break
                excused = True  # once, it may be chance
            elif self._will_do(run, found := Estimate(value, gap + STUDENT * noise + doubt), work):
                return found, work
        return None, work

    def _proved(self, run: Run, stepsize: float, value: float) -> Estimate:
        """The value's distance from the far end of the tight bracket, where there is one."""
        covered = self.problem.well_specified and self.problem.activation is activations.relu
        quickly = schedules.knows_its_phases(run.schedule) and not run.average
        if not (self.rule is glmtron and covered and quickly):
            return Estimate(np.nan, np.inf)
        given = self.problem, self.w0, run.n, stepsize
        band = certify(*given, schedule=run.schedule, horizon=run.horizon, tight=True)
        value = min(max(value, band.lower.item()), band.upper.item())
        return Estimate(value, max(band.upper.item() - value, value - band.lower.item()))

    def _by_particles(
        self, run: Run, stepsize: float, typical: float, work: float, patience: float
    ) -> Estimate:
        """Compare strides of two lengths, then shorten them or add particles, as the gap asks."""
        share, each = COARSE / 4, 96
        while True:
            fine = self._follow(run, stepsize, share, each)
            other = fine if fine.exact else self._follow(run, stepsize, 4 * share, each, True)
            if fine.mean == np.inf:
                return Estimate(np.inf, np.inf if other.mean == np.inf else np.nan)
            gap, noise = abs(fine.mean - other.mean), fine.standard_error
            found = Estimate(fine.mean, gap + STUDENT * noise + self.resolution(run))
            work += (cost := fine.work + (0 if fine.exact else other.work))
            # Laggards linger at a kink, where the first two strides can be equally wrong.
            lagging = share == COARSE / 4 and not fine.exact and fine.mean > 1.1 * typical
            enough = self._will_do(run, found, work) and not lagging
            if enough or work + 4 * cost > patience * MOST_WORK:
                return found
            biased = lagging or not gap <= 1.5 * np.hypot(
                noise, min(other.standard_error, 2 * noise)
            )
            share, each = (share / 4, each) if biased else (share, 4 * each)

    def _follow(self, run: Run, γ: float, share: float, each: int, rough: bool = False) -> Outcome:
        heat = HEAT if rough and not self._one_basin else 0.0
        return follow(self, *self._parts[rough], run.pieces(γ, 3 * share), share, each, heat)

    def _will_do(self, run: Run, found: Estimate, work: float) -> bool:
        goal = max(error for spent, error in GOALS if work >= spent)
        return found.error <= goal * found.risk + 3 * self.resolution(run) < np.inf
