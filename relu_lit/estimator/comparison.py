"""The neuron against familiar models, on the held-out rows of a table."""

import warnings
from typing import Any

import pandas as pd
from sklearn.linear_model import RidgeCV

from relu_lit.estimator import DeadNeuronWarning, GLMTronRegressor
from relu_lit.estimator._tuning import RIDGE_PENALTIES
from relu_lit.estimator.sample import Sample
from relu_lit.labels import relu


def fit_ridge(sample: Sample) -> RidgeCV:
    """Tuned by leaving out each training row in turn."""
    return RidgeCV(RIDGE_PENALTIES).fit(sample.X[sample.training], sample.y[sample.training])


def fit_neuron(sample: Sample, seed: int, **options: Any) -> GLMTronRegressor:
    """A dead neuron is a result here, which the held-out error shows."""
    neuron = GLMTronRegressor(random_state=seed, **options)
    with warnings.catch_warnings(action="ignore", category=DeadNeuronWarning):
        return neuron.fit(sample.X[sample.training], sample.y[sample.training])


def standings(sample: Sample, ridge: RidgeCV, neuron: GLMTronRegressor, seed: int) -> pd.DataFrame:
    """Each method's mean squared error, and its gap to clipped ridge on the same held-out rows."""
    X, y = sample.X[sample.held], sample.y[sample.held]
    predictions = {"the mean label": sample.y[sample.training].mean()}
    for algorithm, name in ("glmtron", "GLM-tron"), ("sgd", "SGD"):
        once = fit_neuron(sample, seed, algorithm=algorithm, single_pass=True)
        predictions[f"{name}, one pass"] = once.predict(X)
    predictions |= {"the fitted neuron": neuron.predict(X), "clipped ridge": relu(ridge.predict(X))}
    squares = pd.DataFrame({name: (guess - y) ** 2 for name, guess in predictions.items()})
    gaps = squares.sub(squares["clipped ridge"], axis=0)
    columns = {
        "held-out error": squares.mean(),
        "minus clipped ridge's": gaps.mean(),
        "standard error of that": gaps.sem(),
    }
    return pd.DataFrame(columns).round(4).rename_axis("method")
