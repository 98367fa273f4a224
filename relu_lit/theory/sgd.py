"""Section 6: SGD on symmetric Bernoulli features, one coordinate at a time."""

import numpy as np

from relu_lit import _checks
from relu_lit._checks import Floats
from relu_lit.features import Bernoulli
from relu_lit.problems import Problem
from relu_lit.schedules import STEP_DECAY
from relu_lit.starts import RandomStart, Start, check_start


def _sign_split(problem: Problem, w0: Start) -> tuple[Floats, Floats]:
    """Per coordinate: the squared distance that SGD can close, and the square that it cannot."""
    if not (isinstance(problem.features, Bernoulli) and problem.well_specified):
        _checks.refuse("problem", problem, "well specified, with Bernoulli features")
    start, size = check_start(w0, problem.d), np.abs(problem.w_star)
    if isinstance(start, RandomStart):
        if start.std == 0:
            return np.zeros(problem.d), size**2
        return start.std**2 + size**2 / 2 - start.std * size * np.sqrt(2 / np.pi), size**2 / 2
    destination = np.where(start * problem.w_star > 0, problem.w_star, 0.0)
    return (start - destination) ** 2, (problem.w_star - destination) ** 2


def plateau(problem: Problem, w0: Start) -> float:
    """The risk that noiseless SGD keeps for ever: ½ Σ λ_i w*_i² over the wrongly signed i."""
    return float(problem.spectrum @ _sign_split(problem, w0)[1]) / 2


def noiseless_risk(problem: Problem, w0: Start, n: int, stepsize: float) -> float:
    """SGD's exact EΔ(w_N) without label noise, under schedule (2). It is NaN for γ0 ≥ 1."""
    if stepsize >= 1:  # a step may then cross zero
        return np.nan
    lengths, multipliers = STEP_DECAY.phases(n)
    gamma = stepsize * multipliers[:, None]
    logs = np.log1p(-(gamma - gamma**2 / 2) * problem.spectrum)
    remaining = _sign_split(problem, w0)[0] * np.exp(np.sum(lengths[:, None] * logs, axis=0))
    return float(problem.spectrum @ remaining) / 2 + plateau(problem, w0)


def _wrong_side(problem: Problem, w: Floats) -> Floats:
    """The diagonal of F(w): (λ_i / 2)·w*_i·(w*_i − w_i) where w_i has the wrong sign."""
    w_star = problem.w_star
    return problem.spectrum / 2 * (w * w_star < 0) * w_star * (w_star - w)


def psi(problem: Problem, paths: Floats, stepsizes: Floats) -> Floats:
    """Theorem 6.1's Ψ along each SGD path, of shape (run, N + 1, d). Its mean over runs is Ψ."""
    spectrum, F = problem.spectrum, _wrong_side(problem, paths[:, :-1])
    survival = np.cumprod(1 - stepsizes[:0:-1, None] * spectrum, axis=0)[::-1]
    survival = np.vstack([survival, np.ones(problem.d)])
    weights = (stepsizes * (1 - stepsizes))[:, None] * survival * spectrum
    return np.sum(weights * F, axis=(1, 2))


def tuning_constant(snr: float) -> float:
    """Theorem 6.2's constant when ‖w0 − w*‖² ≤ snr·σ², as the book proves it."""
    return 189 + 107 * snr


def noisy_step(problem: Problem, w: Floats, stepsize: float) -> Floats:
    """E(w − w*)² in each coordinate, after one SGD step from a w with no zero coordinate."""
    spectrum, w_star, gamma = problem.spectrum, problem.w_star, stepsize
    kept = (1 - gamma * spectrum + gamma**2 * spectrum / 2) * (w - w_star) ** 2
    added = gamma**2 * spectrum / 2 * (problem.noise_std**2 + (w * w_star < 0) * w_star**2)
    return kept + added + 2 * gamma * (1 - gamma) * _wrong_side(problem, w)
