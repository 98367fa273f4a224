"""Label models y = f(x·w_star) + noise. Any f other than ReLU makes the problem misspecified."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from relu_lit import _checks
from relu_lit._checks import Floats


@dataclass(frozen=True)
class Labels:
    """A piecewise-linear f. Piece j runs from ``knots[j - 1]``, included, to ``knots[j]``."""

    name: str
    knots: tuple[float, ...]
    slopes: tuple[float, ...]
    intercepts: tuple[float, ...]

    def __call__(self, z: ArrayLike) -> Floats:
        piece = np.searchsorted(self.knots, z, side="right")
        return np.take(self.slopes, piece) * z + np.take(self.intercepts, piece)

    def __repr__(self) -> str:
        return self.name


RELU = Labels("relu", (0.0,), (0.0, 1.0), (0.0, 0.0))


def two_sided(slope: float) -> Labels:
    """f(z) = z₊ + slope·(−z)₊. Slope 1 is the absolute value; a negative one, a leaky ReLU.

    >>> two_sided(0.5)([-2.0, 2.0])
    array([1., 2.])
    """
    slope = _checks.number("slope", slope)
    return Labels(f"two_sided({slope:g})", (0.0,), (-slope, 1.0), (0.0, 0.0))


def shifted(offset: float) -> Labels:
    """f(z) = z₊ + offset: a bias that the neuron lacks.

    >>> shifted(0.5)([-2.0, 2.0])
    array([0.5, 2.5])
    """
    offset = _checks.number("offset", offset)
    return Labels(f"shifted({offset:g})", (0.0,), (0.0, 1.0), (offset, offset))


def saturated(ceiling: float) -> Labels:
    """f(z) = min(z₊, ceiling): a sensor that clips.

    >>> saturated(1.0)([-2.0, 0.5, 2.0])
    array([0. , 0.5, 1. ])
    """
    ceiling = _checks.number("ceiling", ceiling, 0, strict=True)
    return Labels(f"saturated({ceiling:g})", (0.0, ceiling), (0.0, 1.0, 0.0), (0.0, 0.0, ceiling))


def corrupted(size: float, threshold: float) -> Labels:
    """f(z) = z₊ + size·1{z < −threshold}: rare, large errors where the teacher is silent.

    >>> corrupted(3.0, 2.0)([-2.5, -1.0, 1.0])
    array([3., 0., 1.])
    """
    size = _checks.number("size", size)
    threshold = _checks.number("threshold", threshold, 0, strict=True)
    name = f"corrupted({size:g}, {threshold:g})"
    return Labels(name, (-threshold, 0.0), (0.0, 0.0, 1.0), (size, 0.0, 0.0))
