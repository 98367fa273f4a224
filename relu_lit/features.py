"""The paper's two feature laws. Both are symmetric, with covariance H = diag(spectrum)."""

from abc import ABC, abstractmethod
from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from relu_lit import _checks
from relu_lit._checks import Floats


def relu(z: ArrayLike) -> Floats:
    return np.maximum(z, 0.0)


class Features(ABC):
    """A law of x with diagonal covariance."""

    def __init__(self, spectrum: ArrayLike) -> None:
        self.spectrum = _checks.vector("spectrum", spectrum, minimum=0)
        if not self.spectrum.any():
            _checks.refuse("spectrum", spectrum, "positive somewhere")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(d={self.d})"

    @property
    def d(self) -> int:
        return len(self.spectrum)

    def inner(self, u: Floats, v: Floats) -> Floats:
        """uᵀHv along the last axis."""
        return np.sum(self.spectrum * u * v, axis=-1)

    def squared_norm(self, u: Floats) -> Floats:
        """‖u‖²_H along the last axis."""
        return self.inner(u, u)

    @abstractmethod
    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Dense draws, of shape ``(*shape, d)``."""

    @abstractmethod
    def relu_distance(self, w: Floats, v: Floats) -> Floats:
        """E(ReLU(x·w) − ReLU(x·v))², for w of shape (..., d) and one vector v."""


class Bernoulli(Features):
    """x = ±e_i with probability λ_i / 2 each (Assumption 4.4). The spectrum must sum to 1.

    >>> Bernoulli([0.8, 0.2])
    Bernoulli(d=2)
    """

    def __init__(self, spectrum: ArrayLike) -> None:
        super().__init__(spectrum)
        total = self.spectrum.sum()
        if abs(total - 1) > 1e-6:
            raise ValueError(
                f"a Bernoulli spectrum lists probabilities and must sum to 1, got {total:.7g}; "
                "divide it by its sum"
            )
        self.spectrum = _checks.vector("spectrum", self.spectrum / total)

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        index = rng.choice(self.d, (*shape, 1), p=self.spectrum)
        return np.where(index == np.arange(self.d), rng.choice([-1.0, 1.0], (*shape, 1)), 0.0)

    def relu_distance(self, w: Floats, v: Floats) -> Floats:
        # Σ λ (½(w − v)² − (−wv)₊), in place: scoring is a fifth of a Bernoulli sweep.
        terms, overlap = w - v, w * (2 * v)
        terms *= terms
        terms += np.minimum(overlap, np.zeros(self.d), out=overlap)
        terms *= self.spectrum
        return np.sum(terms, axis=-1) / 2


class Gaussian(Features):
    """x ~ N(0, diag(spectrum)).

    >>> Gaussian([2.0, 1.0, 0.5])
    Gaussian(d=3)
    """

    def sample(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return rng.standard_normal((*shape, self.d)) * np.sqrt(self.spectrum)

    def angle(self, w: Floats, v: Floats) -> Floats:
        """The angle between w and v in the inner product of H; 0 where either vanishes."""
        length = np.sqrt(self.squared_norm(v))
        if length == 0:
            return np.zeros(w.shape[:-1])
        # Working from w − v keeps the digits that arccos would lose near v.
        error, unit = w - v, v / length
        along = self.inner(error, unit)
        across = np.sqrt(self.squared_norm(error - along[..., None] * unit))
        return np.arctan2(across, length + along)

    def relu_distance(self, w: Floats, v: Floats) -> Floats:
        lengths = np.sqrt(self.squared_norm(w)) * np.sqrt(self.squared_norm(v))
        return self.squared_norm(w - v) / 2 - lengths * _wedge(self.angle(w, v)) / np.pi


def is_gaussian(features: Features) -> TypeGuard[Gaussian]:
    """Choose between the two laws' formulas or kernels, and refuse a law that has none."""
    if not isinstance(features, Gaussian | Bernoulli):
        _checks.refuse("features", features, "Gaussian or Bernoulli")
    return isinstance(features, Gaussian)


def _wedge(angle: Floats) -> Floats:
    """sin θ − θ cos θ, by its series where the difference would cancel."""
    series = angle**3 / 3 * (1 - angle**2 / 10 + angle**4 / 280)
    return np.where(angle < 0.02, series, np.sin(angle) - angle * np.cos(angle))
