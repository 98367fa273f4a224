"""Families of problems along which a printed bound's hidden constant would have to grow.

Each function returns ratios that the printed statement says are bounded. They come from certified
bounds, with no sampling. Only ``sgd_beats_glmtron`` searches a grid, in place of all stepsizes.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import chi2

from relu_lit._checks import Floats
from relu_lit.features import Bernoulli, Gaussian
from relu_lit.problems import Problem
from relu_lit.schedules import STEP_DECAY, Constant, effective_size
from relu_lit.theory import sgd
from relu_lit.theory.bounds import Setting
from relu_lit.theory.certificate import certify
from relu_lit.theory.instances import certified
from relu_lit.theory.recursions import LOWER, UPPER, Recursion, bracket_end


def _at_teacher(
    features: Bernoulli | Gaussian, variance: float, n: int, stepsize: float
) -> Setting:
    w_star = np.ones(features.d)
    return Setting(Problem(features, w_star, np.sqrt(variance)), w_star, n, stepsize)


def noise_on_a_rare_axis(n: int, rare: float, *, upper: bool) -> float:
    """Theorem 4.5 at λ = (1 − rare, rare), γ0 = ¼, w0 = w*, σ² = 1, all noise on the rare axis.

    Returns EΔ / bound for the theorem's upper bound, and bound / EΔ for its lower one.
    """
    setting = _at_teacher(Bernoulli([1 - rare, rare]), 1.0, n, 1 / 4)
    spectrum, weight = setting.problem.spectrum, LOWER if upper else UPPER
    recursion = Recursion(spectrum, weight * spectrum, 0.0, mass=np.array([0.0, 1.0]))
    risk = sum(
        bracket_end(recursion, np.zeros(2), 1.0, STEP_DECAY.phases(n), 1 / 4, upper=not upper)
    )
    return risk / setting.noise_gain() if upper else setting.noise_gain() / risk


def noise_in_the_tails(reach: float, n: int = 256) -> float:
    """EΔ / bound in Theorem 4.7(1): x ~ N(0, 1), Var(y|x) = exp(x²/2)/(1 + x²) on |x| < reach."""
    variance = 2 * np.arctan(reach) / np.sqrt(2 * np.pi)
    felt = 2 * (reach - np.arctan(reach)) / np.sqrt(2 * np.pi)  # E[ε²x²]
    printed = _at_teacher(Gaussian([1.0]), variance, n, 1 / 16).hypercontractive_upper()
    return certified(_at_teacher(Gaussian([1.0]), felt, n, 1 / 16))[0] / printed.total


def noise_near_the_origin(reach: float, n: int = 256) -> float:
    """Bound / EΔ in Theorem 4.7(2), for x ~ N(0, 1) with σ² = 1 all on |x| < reach."""
    felt = chi2.cdf(reach**2, 3) / chi2.cdf(reach**2, 1)  # E[ε²x²]
    printed = _at_teacher(Gaussian([1.0]), 1.0, n, 1 / 16).hypercontractive_lower()
    return printed.total / certified(_at_teacher(Gaussian([1.0]), felt, n, 1 / 16))[1]


def never_decaying(n: int) -> float:
    """EΔ / bound in Theorem 4.5(1) at x = ±1, σ = 1, w0 = w*, if the stepsize stays ¼."""
    setting = _at_teacher(Bernoulli([1.0]), 1.0, n, 1 / 4)
    band = certify(setting.problem, setting.w0, n, setting.stepsize, schedule=Constant())
    return band.lower.item() / setting.bernoulli_upper().total


def averaging_with_n_eff(n: int, *, upper: bool) -> float:
    """Theorem B.5 at x ~ N(0, 1), σ = 1, w0 = w*: γ = 1/(16N) for part 1, and 1/16 for part 2."""
    setting = _at_teacher(Gaussian([1.0]), 1.0, n, 1 / (16 * n) if upper else 1 / 16)
    low, high = certified(setting, average=True)
    printed = setting.averaged(upper=upper, as_printed=True).total
    return low / printed if upper else printed / high


def bias_step(n: int, reach: float) -> float:
    """The bias recursion in Theorem 5.2's proof over its claimed bound: d = 1, γ0 = reach/N_eff."""
    setting = Setting(Problem(Gaussian([1.0]), [0.0]), [1.0], n, reach / effective_size(n))
    halved = Recursion(np.array([1 / 2]), own=np.array([6.0]), shared=0.0, mass=np.ones(1))
    bias = 2 * halved.solve(np.ones(1), 0.0, STEP_DECAY.phases(n), setting.stepsize, upper=False)
    return bias / setting.hypercontractive_upper().total


def sgd_escapes(n: int, how: str) -> tuple[Setting, float]:
    """A setting at x = ±1, σ² = 1, γ0 = ½, and an upper bound on SGD's EΔ in it.

    "tie": w* = 0, w0 = 1 and ε = ±1. Each step of the first phase lands on 0 with probability ¼.
    "silent": w* = 1, w0 = 2, and all the noise falls on x = −1, where SGD's gate is shut.
    """
    w_star = {"tie": 0.0, "silent": 1.0}[how]
    setting = Setting(Problem(Bernoulli([1.0]), [w_star], 1.0), [w_star + 1], n, 1 / 2)
    if how == "tie":
        return setting, 0.75 ** effective_size(n) / 2
    return setting, sgd.noiseless_risk(setting.problem, setting.w0, n, 1 / 2)


def sgd_beats_the_lower_bound(sizes: ArrayLike, how: str) -> Floats:
    """Theorem 6.1's right side, without Ψ, over SGD's EΔ."""
    cases = (sgd_escapes(int(n), how) for n in np.asarray(sizes))
    return np.array([setting.bernoulli_lower().total / risk for setting, risk in cases])


def sgd_beats_glmtron(sizes: ArrayLike, how: str) -> Floats:
    """GLM-tron's least certified lower bound, over 200 stepsizes up to ½, over SGD's EΔ."""
    ratios = []
    for n in np.asarray(sizes):
        setting, risk = sgd_escapes(int(n), how)
        band = certify(setting.problem, setting.w0, n, np.geomspace(1e-6, 1 / 2, 200))
        ratios.append(band.lower.min().item() / risk)
    return np.array(ratios)
