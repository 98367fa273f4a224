"""The two sides of a claim, and how far apart they may be."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr

from relu_lit._checks import Floats
from relu_lit.report.text import NEGLIGIBLE, rounded

ROUND_OFF = 1e-9  # relative allowance for floating point
STANDARD_ERRORS = 5  # allowance for sampling error
GROWTH = 10  # a ratio counts as growing without bound once it has risen steadily by this factor

Relation = Literal["≤", "≥", "=", "between", "⪯", "bounded"]


@dataclass(frozen=True)
class Comparison:
    """Many cases of one relation. ``passed`` has an entry a case; ``scores`` summarise them."""

    relation: Relation
    left: Any
    right: Any
    passed: Any
    scores: tuple[Any, ...]
    tolerance: float = ROUND_OFF
    error: Any = None  # the standard error, where a side is a Monte Carlo mean

    def judge(self, where: Any) -> tuple[int, bool, str]:
        """How many cases ``where`` selects, whether all pass, and the evidence in words."""
        error = 0.0 if self.error is None else self.error
        chosen, *columns = _flat(where, self.passed, self.left, self.right, error, *self.scores)
        passed, left, right, error, *scores = (column[chosen.astype(bool)] for column in columns)
        cases, holds = len(passed), bool(passed.all())
        if not cases:
            return 0, False, ""
        if self.relation == "bounded":
            return cases, holds, "Computed: the ratio runs " + ", ".join(map(rounded, scores[0]))
        if cases == 1 and self.relation in ("≤", "≥"):
            words = f"left {rounded(left[0])}, right {rounded(right[0])}"
        else:
            words = f"{cases} cases; " * (cases > 1) + self._describe(scores, holds)
        if self.error is None:
            return cases, holds, f"Computed: {words}"
        if self.relation == "=":
            largest = rounded(error.max(), 2)
        else:
            relative = np.where(error > 0, _ratio(error, np.abs(left)), 0.0)
            largest = rounded(100 * relative.max(), 2) + "%"
        allowance = (
            f"allowing {STANDARD_ERRORS} standard errors of {'up to ' * (cases > 1)}{largest}"
        )
        return cases, holds, f"Monte Carlo: {words}, {allowance}"

    def _describe(self, scores: list[Floats], holds: bool) -> str:
        low, high = rounded(scores[0].min()), rounded(scores[-1].max())
        match self.relation:
            case "≤":
                return f"the largest left/right is {high}"
            case "≥":
                return f"the smallest left/right is {low}"
            case "between":
                return f"the middle is at least {low} × the left and at most {high} × the right"
            case "⪯":
                return f"the smallest eigenvalue of the gap is {low}"
        if holds and self.error is None:  # the residual is round-off, so it is not printed
            return f"the sides agree to {rounded(self.tolerance)}"
        return f"the sides differ by at most {high}" if holds else f"the sides differ by {high}"


def _flat(*values: Any) -> list[Any]:
    """Broadcast by dimension name where there are names, and flatten."""
    labelled = iter(xr.broadcast(*(v for v in values if isinstance(v, xr.DataArray))))
    arrays = [next(labelled) if isinstance(v, xr.DataArray) else v for v in values]
    return [array.ravel() for array in np.broadcast_arrays(*map(np.asarray, arrays))]


def _array(value: Any) -> Any:
    return value if isinstance(value, xr.DataArray) else np.asarray(value, dtype=float)


def _ratio(top: Any, bottom: Any) -> Any:
    """top / bottom, where two negligible or two infinite sides count as equal."""
    alike = (top == bottom) | ((abs(top) < NEGLIGIBLE) & (abs(bottom) < NEGLIGIBLE))
    with np.errstate(all="ignore"):
        return xr.where(alike, 1.0, top / bottom)


def _no_more(left: Any, right: Any, error: Any) -> Any:
    sampling = 0.0 if error is None else STANDARD_ERRORS * xr.where(np.isfinite(error), error, 0.0)
    return left <= right + ROUND_OFF * abs(right) + sampling + NEGLIGIBLE


def at_most(left: Any, right: Any, error: Any = None) -> Comparison:
    """left ≤ right. Give ``error``, a standard error, if a side is a Monte Carlo mean."""
    left, right = _array(left), _array(right)
    passed = _no_more(left, right, error)
    return Comparison("≤", left, right, passed, (_ratio(left, right),), error=error)


def at_least(left: Any, right: Any, error: Any = None) -> Comparison:
    left, right = _array(left), _array(right)
    passed = _no_more(right, left, error)
    return Comparison("≥", left, right, passed, (_ratio(left, right),), error=error)


def between(lower: Any, value: Any, upper: Any, error: Any = None) -> Comparison:
    above, below = at_least(value, lower, error), at_most(value, upper, error)
    passed, scores = above.passed & below.passed, above.scores + below.scores
    return Comparison("between", above.left, below.right, passed, scores, error=error)


def equal(left: Any, right: Any, error: Any = None, tolerance: float = ROUND_OFF) -> Comparison:
    """left = right, to ``tolerance`` times the largest entry of either side."""
    left, right = _array(left), _array(right)
    allowed = tolerance * max(float(abs(left).max()), float(abs(right).max())) + NEGLIGIBLE
    gap = abs(left - right)
    passed = np.isfinite(gap) & _no_more(gap, allowed, error)
    return Comparison("=", left, right, passed, (gap,), tolerance, error)


def smallest_gap(left: Floats, right: Floats) -> Floats:
    """The smallest eigenvalue of right − left, for stacks of matrices; round-off counts as 0."""
    gap = np.linalg.eigvalsh(right - left)[..., 0]
    size = np.maximum(np.abs(left), np.abs(right)).max(axis=(-2, -1))
    return np.where(np.abs(gap) <= ROUND_OFF * size + NEGLIGIBLE, 0.0, gap)


def matrix_at_most(left: Any, right: Any) -> Comparison:
    """left ⪯ right: the difference has no negative eigenvalue."""
    gap = smallest_gap(np.asarray(left), np.asarray(right))
    return Comparison("⪯", gap, 0.0, gap >= 0, (gap,))


def stays_bounded(ratios: Any, unlike: Any = None) -> Comparison:
    """A ratio along a family of problems. It fails by rising at every step, tenfold in all.

    A logarithm never rises tenfold within reach. Pass it as ``unlike``, and the ratio fails by
    keeping pace with it over the last step. Either way this is evidence only: the text beside it
    says why the growth never stops.
    """
    ratios = np.asarray(ratios, dtype=float)
    limit = GROWTH * ratios[0] if unlike is None else 0.95 * ratios[-2] * unlike[-1] / unlike[-2]
    grows = np.all(np.diff(ratios) > 0) and ratios[-1] >= limit
    return Comparison("bounded", ratios, limit, not grows and not np.isnan(ratios).any(), (ratios,))


def mean_and_error(samples: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """The mean over runs and its standard error, which is NaN after one run or a divergence."""
    runs = samples.sizes["run"]
    with np.errstate(all="ignore"):
        mean = samples.mean("run", skipna=False)
        spread = ((samples - mean) ** 2).sum("run", skipna=False) / np.float64(runs - 1)
        return mean, (spread / runs) ** 0.5


def mean_of(draws: Any) -> tuple[Floats, Floats]:
    """The same for a plain array, whose first axis runs over the draws."""
    mean, error = mean_and_error(xr.DataArray(np.asarray(draws, float)).rename(dim_0="run"))
    return mean.values, error.values
