"""GLM-tron and SGD as a scikit-learn regressor."""

from relu_lit.estimator._regressor import DeadNeuronWarning, GLMTronRegressor

__all__ = ["DeadNeuronWarning", "GLMTronRegressor"]
