"""A ReLU regression problem: a feature law, a teacher and label noise."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from relu_lit import _checks
from relu_lit._checks import Floats
from relu_lit.features import Features
from relu_lit.labels import RELU, Labels


class Problem:
    """Labels y = f(x·w_star) + N(0, noise_std²), where f is ReLU unless ``labels`` names another.

    >>> from relu_lit import Bernoulli
    >>> problem = Problem(Bernoulli([0.8, 0.2]), [1.0, -1.0], noise_std=0.1)
    >>> problem.excess_risk([[1.0, -1.0], [0.0, 0.0]])
    array([0. , 0.5])
    """

    def __init__(
        self,
        features: Features,
        w_star: ArrayLike,
        noise_std: float = 0.0,
        *,
        labels: Labels = RELU,
    ) -> None:
        if not isinstance(features, Features):
            _checks.refuse("features", features, "Gaussian(spectrum) or Bernoulli(spectrum)")
        if not isinstance(labels, Labels):
            _checks.refuse("labels", labels, "a model from relu_lit.labels")
        self.features = features
        self.w_star = _checks.vector("w_star", w_star, features.d)
        self.noise_std = _checks.number("noise_std", noise_std, 0)
        if self.noise_std > 1e100:  # its square must be finite
            _checks.refuse("noise_std", noise_std, "at most 1e100")
        self.labels = labels

    def __repr__(self) -> str:
        return f"Problem({self.features}, noise_std={self.noise_std:g}, labels={self.labels})"

    @property
    def d(self) -> int:
        return self.features.d

    @property
    def spectrum(self) -> Floats:
        return self.features.spectrum

    @property
    def well_specified(self) -> bool:
        return self.labels == RELU

    @cached_property
    def optimum(self) -> Floats:
        """A minimiser of the risk, the paper's w*. With ReLU labels it is ``w_star``."""
        if self.well_specified:
            return self.w_star
        from relu_lit import _label_risk  # scipy is slow to import

        return _label_risk.minimiser(self.features, self.labels, self.w_star)

    @cached_property
    def optimal_risk(self) -> float:
        """The paper's OPT, label noise included."""
        return float(self.risk(self.optimum))

    def risk(self, w: ArrayLike) -> Floats:
        """The exact R(w) = E(ReLU(x·w) − y)², for w of shape (..., d)."""
        return self._noiseless_risk(w) + self.noise_std**2

    def excess_risk(self, w: ArrayLike) -> Floats:
        """The exact Δ(w) = R(w) − OPT, for w of shape (..., d). Weights that overflow score inf."""
        if self.well_specified:
            return self._noiseless_risk(w)
        return np.maximum(self.risk(w) - self.optimal_risk, 0.0)

    def sample(
        self, shape: int | tuple[int, ...], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Dense features of shape ``(*shape, d)``, and their labels."""
        shape = tuple(_checks.count("shape", n) for n in _checks.as_list(shape))
        X = self.features.sample(shape, rng)
        return X, self.labels(X @ self.w_star) + self.noise_std * rng.standard_normal(shape)

    def _noiseless_risk(self, w: ArrayLike) -> Floats:
        weights = _checks.floats("w", w)
        if weights.shape[-1:] != (self.d,):
            raise ValueError(f"w must have shape (..., {self.d}), got {weights.shape}")
        with np.errstate(over="ignore", invalid="ignore"):
            if self.well_specified:
                risk = self.features.relu_distance(weights, self.w_star)
            else:
                from relu_lit import _label_risk

                risk = _label_risk.risk(self.features, self.labels, self.w_star, weights)
        return np.where(np.isfinite(risk), np.maximum(risk, 0.0), np.inf)[()]


def check_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        _checks.refuse("problem", problem, "a relu_lit.Problem")
    return problem
