"""The paper's formulas: effective dimension, stepsize conditions and right-hand sides.

Every function here is "as printed", with N_eff = ⌊N / log₂ N⌋ and schedule (2). A random start
enters through E(w0 − w*)². The constants that make each one a true bound are ours.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relu_lit import _checks
from relu_lit._checks import Floats
from relu_lit.features import Features, is_gaussian
from relu_lit.problems import Problem, check_problem
from relu_lit.schedules import STEP_DECAY, effective_size
from relu_lit.starts import Start, initial_error

SMALLEST_SIZE = 101  # every theorem assumes N > 100


def _reach(spectrum: ArrayLike, length: int, stepsize: float) -> Floats:
    """τ_i = length·γ0·λ_i. A direction is learned when τ_i is at least 1."""
    stepsize = _checks.number("stepsize", stepsize, 0, strict=True)
    return length * stepsize * _checks.vector("spectrum", spectrum, minimum=0)


def _head(reach: Floats, k: int | None) -> NDArray[np.bool_]:
    """Which directions are among the k largest; by default, those that (7) selects."""
    if k is None:
        return reach >= 1
    return np.argsort(np.argsort(-reach, kind="stable")) < _checks.count("k", k, 0)


def _dimension(reach: Floats, k: int | None) -> float:
    return float(np.where(_head(reach, k), 1.0, reach**2).sum())


def cutoff(spectrum: ArrayLike, n: int, stepsize: float) -> int:
    """k* of (7): how many eigenvalues reach 1 / (γ0·N_eff). It is 0 if none does.

    >>> cutoff([0.5, 0.25, 0.01], n=256, stepsize=0.25)
    2
    """
    return int(_head(_reach(spectrum, effective_size(n), stepsize), None).sum())


def effective_dimension(
    spectrum: ArrayLike, n: int, stepsize: float, k: int | None = None
) -> float:
    """D_eff = k + (N_eff·γ0)² Σ_{i>k} λ_i², equation (6). The default k = k* minimises it.

    >>> round(effective_dimension([0.5, 0.25, 0.01], n=256, stepsize=0.25), 4)
    2.0064
    """
    return _dimension(_reach(spectrum, effective_size(n), stepsize), k)


def noise_shares(spectrum: ArrayLike, n: int, stepsize: float) -> Floats:
    """What each direction adds to D_eff: min(1, N_eff·γ0·λ_i)²."""
    return np.minimum(1.0, _reach(spectrum, effective_size(n), stepsize)) ** 2


def hypercontractivity(features: Features) -> tuple[float, float]:
    """The best α and β of Assumption 4.6. β = 0 means that part (B) fails."""
    live = features.spectrum[features.spectrum > 0]
    if is_gaussian(features):
        return 3.0, 2.0 if len(live) == 1 else 1.0
    with np.errstate(over="ignore"):
        return float(1 / live.min()), 0.0


def stepsize_limit(statement: str, features: Features) -> float:
    """The γ0 below which a theorem applies, as printed.

    >>> from relu_lit import Gaussian
    >>> stepsize_limit("4.7(1)", Gaussian([0.75, 0.25])) == 1 / 12
    True
    """
    scale = hypercontractivity(features)[0] * float(features.spectrum.sum())
    limits = {
        **dict.fromkeys(["4.5(1)", "4.5(2)", "6.2", "6.3(1)"], 0.5),
        **dict.fromkeys(["6.1", "6.3(2)"], 1.0),
        **dict.fromkeys(["4.7(1)", "B.5(1)", "C.6"], 1 / (4 * scale)),
        **dict.fromkeys(["4.7(2)", "B.5(2)"], 1 / float(features.spectrum.max())),
        "5.2": 1 / (8 * scale),
    }
    if statement not in limits:
        _checks.refuse("statement", statement, "one of " + ", ".join(sorted(limits)))
    return limits[statement]


def contraction(rates: Floats, n: int, stepsize: float, power: int = 1) -> Floats:
    """Π_t |1 − γ_t·rate|^power under schedule (2), for each rate."""
    lengths, multipliers = STEP_DECAY.phases(n)
    shrink = stepsize * multipliers[:, None] * rates
    with np.errstate(divide="ignore", over="ignore"):
        logs = np.log1p(-np.minimum(shrink, 2 - shrink))
        return np.exp(power * np.sum(lengths[:, None] * logs, axis=0))


class Rate(NamedTuple):
    """A right-hand side, term by term: the start's decay, its echo as noise, the label noise."""

    bias: float
    echo: float
    variance: float

    @property
    def total(self) -> float:
        return self.bias + self.echo + self.variance

    def times(self, constants: tuple[float, float, float]) -> float:
        return float(np.dot(self, constants))


# Proved in the book: each is multiplied into the terms of the matching Rate.
CONSTANTS = {
    "4.5(1)": (1 / 2, 0.0, 21 / 8),
    "4.5(2)": (1 / 4, 0.0, 1 / 36),
    "4.7(1)": (1 / 2, 6 / 5, 1.0),
    "4.7(2)": (1 / 4, 1 / 1152, 1 / 36),
    "B.5(1)": (2.0, 8 / 7, 16 / 7),
    "B.5(2)": (1 / 7, 1 / 270, 1 / 42),
    "6.1": (1 / 4, 0.0, 1 / 72),
}


@dataclass(frozen=True)
class Setting:
    """A problem, a start, a sample size and an initial stepsize; its methods are the theorems.

    ``k`` replaces the k* of (7) in the upper bounds, which leave that index free.

    >>> import relu_lit as rl
    >>> problem = rl.Problem(rl.Bernoulli([1.0]), [1.0], noise_std=1.0)
    >>> Setting(problem, [1.0], n=256, stepsize=0.25).bernoulli_upper()
    Rate(bias=0.0, echo=0.0, variance=0.03125)
    """

    problem: Problem
    w0: Start
    n: int
    stepsize: float
    k: int | None = None

    def __post_init__(self) -> None:
        check_problem(self.problem)
        object.__setattr__(self, "n", _checks.count("n", self.n))
        _checks.number("stepsize", self.stepsize, 0, strict=True)

    @property
    def _energy(self) -> Floats:
        """λ_i·E(w0 − w*)_i²."""
        return self.problem.spectrum * initial_error(self.w0, self.problem.optimum)

    def _reach(self, length: int | None) -> Floats:
        return _reach(self.problem.spectrum, length or effective_size(self.n), self.stepsize)

    def bias(self, share: float, power: int = 1) -> float:
        """Σ_i λ_i (w0 − w*)_i² Π_t (1 − share·γ_t·λ_i)^power."""
        live = self._energy > 0
        factors = contraction(share * self.problem.spectrum[live], self.n, self.stepsize, power)
        return float(self._energy[live] @ factors)

    def noise_gain(self, length: int | None = None) -> float:
        """D_eff / N_eff, or the same with ``length`` in place of N_eff."""
        return _dimension(self._reach(length), self.k) / (length or effective_size(self.n))

    def mixed_norm(self, length: int | None = None, power: int = 1) -> float:
        """‖w0 − w*‖² in I_{0:k}/(N_eff·γ0) + H_{k:∞}; with power 2, the bias of Theorem B.5."""
        reach = self._reach(length)
        head = _head(reach, self.k) & (reach > 0)
        return float(self._energy[head] @ reach[head] ** -power + self._energy[~head].sum())

    def _rate(self, bias: float, echo: float, length: int | None = None) -> Rate:
        gain = self.noise_gain(length)
        return Rate(bias, echo * gain, self.problem.noise_std**2 * gain)

    def bernoulli_upper(self) -> Rate:
        """Theorem 4.5(1). Its bias is the right side of Theorem 6.3(1)."""
        return self._rate(self.bias(1 / 2), 0.0)

    def bernoulli_lower(self) -> Rate:
        """Theorem 4.5(2), and Theorem 6.1 without Ψ."""
        return replace(self, k=None)._rate(self.bias(1), 0.0)

    def hypercontractive_upper(self) -> Rate:
        """Theorem 4.7(1)."""
        alpha = hypercontractivity(self.problem.features)[0]
        return self._rate(self.bias(1 / 2, 2), alpha * self.mixed_norm())

    def hypercontractive_lower(self) -> Rate:
        """Theorem 4.7(2)."""
        beta = hypercontractivity(self.problem.features)[1]
        tail = self._energy[~_head(self._reach(None), None)].sum()
        return replace(self, k=None)._rate(self.bias(1 / 2, 2), beta * float(tail))

    def averaged(self, *, upper: bool, as_printed: bool = False) -> Rate:
        """Theorem B.5, with N where the paper prints N_eff, unless ``as_printed``."""
        constant = hypercontractivity(self.problem.features)[0 if upper else 1]
        length = None if as_printed else self.n
        fixed = replace(self, k=int(_head(self._reach(length), self.k if upper else None).sum()))
        bias, echo = fixed.mixed_norm(self.n, power=2), constant * fixed.mixed_norm(self.n)
        return fixed._rate(bias, echo, length)

    def snr(self, noise_level: float) -> float:
        """The SNR of Theorem 5.2, where ``noise_level`` is the σ² of (8)."""
        return self._signal() / _checks.number("noise_level", noise_level, 0, strict=True)

    def _signal(self) -> float:
        features = self.problem.features
        teacher = float(features.squared_norm(self.problem.optimum))
        terms = self.problem.optimal_risk + teacher + self.mixed_norm()
        return hypercontractivity(features)[0] * terms

    def misspecified_upper(self, noise_level: float) -> float:
        """Theorem 5.2: OPT + bias + (1 + SNR)·σ²·D_eff / N_eff."""
        variance = (noise_level + self._signal()) * self.noise_gain()
        return self.problem.optimal_risk + self.bias(1 / 2, 2) + variance
