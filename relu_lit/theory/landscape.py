"""The shape of the excess risk, and the mean update of each algorithm."""

import numpy as np
from numpy.typing import ArrayLike

from relu_lit._checks import Floats
from relu_lit.features import relu
from relu_lit.problems import Problem
from relu_lit.theory.finite_laws import FiniteLaw


def quadratic(problem: Problem, w: ArrayLike) -> Floats:
    """‖w − w*‖²_H."""
    return problem.features.squared_norm(np.asarray(w) - problem.optimum)


def probes(w_star: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Points at distances from 1e-6 to 100 of a random multiple of w*, or of w* itself."""
    multiples = np.where(rng.random((count, 1)) < 0.3, 1.0, rng.uniform(-3, 3, (count, 1)))
    scales = 10 ** rng.uniform(-6, 2, (count, 1))
    return multiples * w_star + scales * rng.standard_normal((count, len(w_star)))


def mean_update(law: FiniteLaw, w: ArrayLike, w_star: ArrayLike, *, gated: bool = False) -> Floats:
    """E[(y − ReLU(x·w))·x], the mean step of GLM-tron at γ = 1; with the gate, that of SGD."""
    prediction = law.project(w)
    residual = relu(law.project(w_star)) - relu(prediction)
    return law.correlation(residual * (prediction > 0) if gated else residual)
