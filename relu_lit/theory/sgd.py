"""Released names. They now live in ``sgd_comparison``."""

from relu_lit.theory.sgd_comparison import noiseless_risk, noisy_step, plateau, psi, tuning_constant

__all__ = ["noiseless_risk", "noisy_step", "plateau", "psi", "tuning_constant"]
