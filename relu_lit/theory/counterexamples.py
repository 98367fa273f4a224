"""Released names. Each now lives beside its theorem."""

from relu_lit.theory.misspecified import bias_step
from relu_lit.theory.sgd_comparison import sgd_beats_glmtron, sgd_beats_the_lower_bound, sgd_escapes
from relu_lit.theory.well_specified import (
    averaging_with_n_eff,
    never_decaying,
    noise_in_the_tails,
    noise_near_the_origin,
    noise_on_a_rare_axis,
)

__all__ = [
    "averaging_with_n_eff",
    "bias_step",
    "never_decaying",
    "noise_in_the_tails",
    "noise_near_the_origin",
    "noise_on_a_rare_axis",
    "sgd_beats_glmtron",
    "sgd_beats_the_lower_bound",
    "sgd_escapes",
]
