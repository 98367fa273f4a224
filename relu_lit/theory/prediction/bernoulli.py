"""On Bernoulli features: sum the coordinates' chains, on finer grids until two of them agree."""

from functools import cached_property

import numpy as np

from relu_lit._support.checks import Floats, Integers
from relu_lit.features import Bernoulli
from relu_lit.labels import evaluate
from relu_lit.problems import Problem
from relu_lit.risks.quadrature import normal_nodes, normal_panels
from relu_lit.starts import RandomStart
from relu_lit.theory.prediction import jumps
from relu_lit.theory.prediction.chains import backwards, grid
from relu_lit.theory.prediction.model import Estimate, Model, Run
from relu_lit.theory.prediction.moments import Quadrature

BATCH = 1024  # coordinates whose grids are held at once
POOL = 0.2  # coordinates this close, in logarithms, share a chain; each finer level halves it
GOAL, LEVELS = 0.015, 6
STARTS = np.array([-7, -4, -2, -1, -0.3, -0.05, 0, 0.05, 0.3, 1, 2, 4, 7])  # ends of panels


class OnBernoulli(Model):
    @cached_property
    def _coordinates(self) -> tuple[Floats, Floats, Integers]:
        """Rows of (λ, w*, w0), the logarithms of all that a chain depends on, and their pools."""
        whole, live = self.problem, self.problem.spectrum > 0
        w0 = 0 * whole.w_star if isinstance(self.w0, RandomStart) else self.w0
        rows = np.c_[whole.spectrum, whole.w_star, w0]
        traits = np.c_[rows, self._labels, w0 - whole.optimum][live]
        logs = np.log(abs(traits) + 1e-300) + 1e4 * np.sign(traits)
        return rows[live], logs, np.unique(logs // POOL, axis=0, return_inverse=True)[1]

    def quick(self, run: Run, stepsize: float) -> float:
        shares = self._shares(run, stepsize, np.unique(self._coordinates[2]), 0)[0]
        return float(abs(shares).sum())  # a grid that fails can give less than 0

    @cached_property
    def _labels(self) -> Floats:
        return evaluate(self.problem.labels, np.outer(self.problem.w_star, [1, -1]))

    @cached_property
    def _jump(self) -> float:
        return jumps.largest(self, self._labels)

    def checked(self, run: Run, stepsize: float, patience: float) -> Estimate:
        """A rule that jumps needs whole runs, unless the noise blurs its steps."""
        found = self._refined(run, stepsize, patience)
        if not self._jump or found.risk == np.inf:
            return found
        pieces = run.pieces(stepsize, 0.01)
        if runs := jumps.affordable_runs(run.n, self.problem.d, patience):
            return jumps.by_whole_runs(self, self._labels, pieces, runs, found.risk + found.error)
        blurred = self._jump * max(pieces[-1, 1], pieces[:, 1].max() / 10) <= self.σ
        return Estimate(found.risk, 2 * found.error if blurred else np.nan)

    def _refined(self, run: Run, stepsize: float, patience: float) -> Estimate:
        rough = np.unique(self._coordinates[2])
        shares, (gaps, doubts) = self._shares(run, stepsize, rough, 0)[0], np.zeros((2, len(rough)))
        for level in range(1, LEVELS):
            finer, doubts[rough] = self._shares(run, stepsize, rough, level)
            if np.any((finer == np.inf) & (shares[rough] == np.inf)):
                return Estimate(np.inf, np.inf)
            gaps[rough] = np.nan_to_num(abs(finer - shares[rough]), nan=np.inf, posinf=np.inf)
            shares[rough] = finer
            risk, worst = np.nansum(shares), np.argsort(-gaps)[: int(patience * 6000) // 4**level]
            rough = worst[gaps[worst] > GOAL * abs(risk) / (2 * np.count_nonzero(gaps) + 1)]
            if not (len(rough) and gaps.sum() > GOAL * risk + self.floor):
                break
        return Estimate(risk, 2 * gaps.sum() + 1.5 * doubts.sum() + 0.003 * risk + self.floor)

    def _shares(self, run: Run, stepsize: float, which: Integers, level: int) -> Floats:
        """Each pool's share of the risk, and what an average's unknown shape may add."""
        rows, logs, pools = (
            each[np.isin(self._coordinates[2], which)] for each in self._coordinates
        )
        part = np.unique(logs // (POOL / 2**level), axis=0, return_inverse=True)[1]
        means = np.transpose([np.bincount(part, column) / np.bincount(part) for column in rows.T])
        pieces = run.pieces(stepsize, 0.5 / 1.6**level)
        batches = np.split(means, range(BATCH, len(means), BATCH))
        found = np.hstack([self._batch(pieces, *each.T, level=level) for each in batches])
        return np.array([np.bincount(pools, each[part])[which] for each in found])

    @np.errstate(all="ignore")  # a diverging chain gives inf
    def _batch(
        self, pieces: Floats, λ: Floats, w_star: Floats, w0: Floats, *, level: int
    ) -> Floats:
        whole, σ, averaged = self.problem, self.σ, pieces[-1, 3] > 0
        law = Bernoulli(λ / λ.sum())
        risks = Problem(law, w_star, labels=whole.labels, activation=whole.activation).risks
        if isinstance(self.w0, RandomStart):
            draws, chances = normal_panels(STARTS, 3 + level)
            starts, chances = np.tile(self.w0.std * draws, (len(λ), 1)), chances / chances.sum()
        else:
            starts, chances = w0[:, None], np.ones(1)
        coordinates = np.c_[λ, risks.best[0], evaluate(whole.labels, np.c_[w_star, -w_star])]
        sizes = np.abs(np.c_[coordinates[:, 1:], starts]).max(axis=1) + σ
        kick, best = float(pieces[:, 1].max() * σ), risks.best[0]
        grids = [
            grid(abs(w), size or self.scale, σ, kick, 0.65 / 1.6**level)
            for w, size in zip(best.tolist(), sizes.tolist(), strict=True)
        ]
        longest = max(map(len, grids))
        ends = risks.excess_terms(np.transpose([np.resize(nodes, longest) for nodes in grids]))
        model, found = (*self.rules, Quadrature.of(σ, self.breaks, 3 + level)), []
        for nodes, end, coordinate, start in zip(grids, ends.T, coordinates, starts, strict=True):
            V = np.zeros((3, len(nodes))) if averaged else end[None, : len(nodes)].copy()
            found.append(backwards(*model, nodes, V, coordinate, pieces, 12 << level, start))
        moments = np.moveaxis(np.array(found), 0, -1)
        if not averaged:
            return λ.sum() * np.array([chances @ moments[0], 0 * λ])
        laws = _law_with(moments, smooth=0.6), _law_with(moments, smooth=0)
        value, other = (chances @ np.sum(p * risks.excess_terms(best + w), 0) for w, p in laws)
        value[moments[1, 0] == np.inf] = np.inf
        return λ.sum() * np.array([value, abs(value - other)])


def _law_with(moments: Floats, smooth: float) -> tuple[Floats, Floats]:
    """Points and chances with three given moments: two atoms, blurred by some of the variance."""
    first, second, third = moments
    variance = np.maximum(second - first**2, 1e-12 * second + 1e-300)
    rest = (1 - smooth) * variance
    centre = (third - 3 * first * variance - first**3) / (2 * rest)
    far = centre + np.copysign(np.hypot(centre, np.sqrt(rest)), centre)
    rare, (nodes, chances) = rest / (rest + far**2), normal_nodes(6)[:, :, None, None]
    blur = first + np.sqrt(smooth * variance) * nodes
    return np.r_[blur + far, blur - rest / far], np.r_[chances * rare, chances * (1 - rare)]
