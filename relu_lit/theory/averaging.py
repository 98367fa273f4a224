"""Released names. They now live in ``well_specified``."""

from relu_lit.theory.well_specified import averaged_error as exact
from relu_lit.theory.well_specified import lemma_b_4_lower as printed_lower
from relu_lit.theory.well_specified import lemma_b_4_upper as printed_upper

__all__ = ["exact", "printed_lower", "printed_upper"]
