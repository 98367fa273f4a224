"""Released names. They now live in ``your_data``."""

from relu_lit.theory.your_data import (
    COPIES,
    DIRECTIONS,
    Calibration,
    Spectrum,
    Symmetry,
    alpha_range,
    beta_ceiling,
    calibration,
    heavier_side,
    symmetry,
)

__all__ = [
    "COPIES",
    "DIRECTIONS",
    "Calibration",
    "Spectrum",
    "Symmetry",
    "alpha_range",
    "beta_ceiling",
    "calibration",
    "heavier_side",
    "symmetry",
]
