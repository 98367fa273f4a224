"""Released names. They now live in ``well_specified``."""

from relu_lit.theory.well_specified import (
    EXAMPLES,
    STAIR,
    Example,
    bracket,
    effective_sizes,
    slope,
    stairs,
)

__all__ = ["EXAMPLES", "STAIR", "Example", "bracket", "effective_sizes", "slope", "stairs"]
