"""Released names. They now live in ``recursions``."""

from relu_lit.theory.recursions import linear_step, transition
from relu_lit.theory.finite_laws import Ensemble

__all__ = ['Ensemble', 'linear_step', 'transition']
