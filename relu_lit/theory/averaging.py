"""Lemma B.4: the error of the iterate average from A_0 … A_N, at a constant stepsize."""

import numpy as np

from relu_lit._checks import Floats


def _learned(H: Floats, stepsize: float, steps: int) -> Floats:
    """I − (I − γH/2)^steps."""
    identity = np.eye(len(H))
    return identity - np.linalg.matrix_power(identity - stepsize * H / 2, steps)


def exact(H: Floats, A: Floats, stepsize: float) -> float:
    """E‖w̄ − w*‖²_H = N⁻² Σ_{s<N} ⟨(4/γ)(I − (I − γH/2)^{N−s}) − H, A_s⟩."""
    n = len(A) - 1
    weights = [4 / stepsize * _learned(H, stepsize, n - s) - H for s in range(n)]
    return float(np.sum(weights * A[:n])) / n**2


def printed_upper(H: Floats, A: Floats, stepsize: float) -> float:
    n = len(A) - 1
    return float(np.sum(_learned(H, stepsize, n) * A)) / (stepsize * n**2)


def printed_lower(H: Floats, A: Floats, stepsize: float) -> float:
    n = len(A) - 1
    return float(np.sum(_learned(H, stepsize, n // 2) * A[: n // 2 + 1])) / (2 * stepsize * n**2)
