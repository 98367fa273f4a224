"""Released names. They now live in ``problem``."""

from relu_lit.theory.problem import (
    axis_weight,
    planar_hypercontractivity,
    stacked_sides,
    symmetry_sides,
)

__all__ = ["axis_weight", "planar_hypercontractivity", "stacked_sides", "symmetry_sides"]
