"""The matrix recursion for A_t = E(w_t − w*)(w_t − w*)ᵀ, on a finite law."""

from dataclasses import dataclass

import numpy as np

from relu_lit._checks import Floats
from relu_lit.features import relu
from relu_lit.theory.finite_laws import FiniteLaw


def transition(law: FiniteLaw, A: Floats, stepsize: Floats | float) -> Floats:
    """T(γ)∘A = HA + AH − γ·M∘A, from (5)."""
    H = law.covariance
    return H @ A + A @ H - stepsize * law.fourth_moment(A)


def linear_step(
    law: FiniteLaw, A: Floats, stepsizes: Floats | float, weight: float, noise_variance: float
) -> Floats:
    """A − (γ/2)·T(2·weight·γ)∘A + γ²σ²H, for a stack of matrices and their stepsizes."""
    gamma = np.asarray(stepsizes)[..., None, None]
    drift = gamma / 2 * transition(law, A, 2 * weight * gamma)
    return A - drift + gamma**2 * noise_variance * law.covariance


@dataclass(frozen=True)
class Ensemble:
    """Every path w_0 … w_N that a run can take, of shape (path, t, d), with its probability."""

    law: FiniteLaw
    w_star: Floats
    paths: Floats
    probabilities: Floats

    def _outer(self, left: Floats, right: Floats) -> Floats:
        return np.einsum("p,p...k,p...l->...kl", self.probabilities, left, right)

    @property
    def errors(self) -> Floats:
        return self.paths - self.w_star

    @property
    def second_moments(self) -> Floats:
        """A_0 … A_N."""
        return self._outer(self.errors, self.errors)

    def averaged_error(self) -> float:
        """E‖w̄ − w*‖²_H, where w̄ averages w_0 … w_{N−1}."""
        return float(self.probabilities @ self.law.squared_norm(self.errors[:, :-1].mean(axis=1)))

    def split(self, X: Floats, y: Floats, stepsizes: Floats) -> tuple[Floats, Floats, Floats]:
        """The contraction, fluctuation and noise parts of w_t − w*, for t = 1 … N."""
        p, q = np.sum(X * self.paths[:, :-1], axis=-1), X @ self.w_star
        step = stepsizes[:, None] * X
        contraction = self.errors[:, :-1] - ((p > 0) * (p - q))[..., None] * step
        fluctuation = ((1.0 * (q > 0) - (p > 0)) * q)[..., None] * step
        return contraction, fluctuation, (y - relu(q))[..., None] * step

    def identity(self, X: Floats, y: Floats, stepsizes: Floats, noise_variance: float) -> Floats:
        """The right side of (16), for t = 1 … N."""
        contraction = self.split(X, y, stepsizes)[0]
        p, q = self.law.project(self.paths[:, :-1]), self.law.project(self.w_star)
        disagreement = np.tensordot(self.probabilities, ((p > 0) & (q < 0)) * p * q, 1)
        rest = noise_variance * self.law.covariance + 2 * self.law.moment(disagreement)
        return self._outer(contraction, contraction) + stepsizes[:, None, None] ** 2 * rest
