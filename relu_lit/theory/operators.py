"""Released names. They now live in ``recursions``."""

from relu_lit.theory.finite_laws import Ensemble
from relu_lit.theory.recursions import linear_step, transition

__all__ = ["Ensemble", "linear_step", "transition"]
