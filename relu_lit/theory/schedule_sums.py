"""Released names. They now live in ``recursions``."""

from relu_lit.theory.recursions import PRINTED, PROVED, constant_needed, scan, weighted_sum

__all__ = ["PRINTED", "PROVED", "constant_needed", "scan", "weighted_sum"]
