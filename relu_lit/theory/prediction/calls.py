"""The expected risk of any rule at any N: an estimate, with an estimate of its error."""

import warnings
from collections.abc import Iterable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from relu_lit._support import checks
from relu_lit._support.progress import FORECAST, progress_bar
from relu_lit.algorithms import Rule, by_name
from relu_lit.features import Bernoulli, Features, Gaussian
from relu_lit.options import RunOptions
from relu_lit.problems import Problem, check_covered
from relu_lit.results import provenance, size_axis
from relu_lit.schedules import STEP_DECAY, Schedule
from relu_lit.starts import Start
from relu_lit.theory.prediction.bernoulli.predictor import BernoulliPredictor
from relu_lit.theory.prediction.gaussian.predictor import GaussianPredictor
from relu_lit.theory.prediction.predictor import Predictor

Rules = str | Rule | Iterable[str | Rule]

PREDICTORS: dict[type[Features], type[Predictor]] = {
    Gaussian: GaussianPredictor,
    Bernoulli: BernoulliPredictor,
}


class PredictionWarning(RuntimeWarning):
    """Some predictions or tuned stepsizes are NaN. The message says why."""


def predict(
    problem: Problem,
    w0: Start,
    sizes: ArrayLike,
    stepsizes: ArrayLike,
    algorithms: Rules = ("glmtron", "sgd"),
    *,
    schedule: Schedule = STEP_DECAY,
    average: bool | float = False,
    horizon: int | None = None,
    batch: int = 1,
    model_size: int | None = None,
) -> xr.DataArray:
    """An estimate of the expected excess risk, with dimensions (algorithm, n, stepsize).

    It covers any ``Rule``, on Gaussian or Bernoulli features, with any labels and constant noise.
    The arguments are those of ``simulate``, but N may be 10¹⁸, and a ``batch`` needs Gaussian
    features. An entry is always the same, whatever else is asked for.

    The coordinate ``error`` is an estimated 99% bound on the distance from the expected risk, and
    not a proof. A run whose mean squared error grows by 10²⁰⁰ counts as diverged, and gives inf.
    Where the error would exceed the value, both are NaN, with one ``PredictionWarning``. A risk
    below 10⁻²² of the labels' mean square is not resolved, and has that as its error. For an
    average on Gaussian features, that limit is 10⁻¹⁴.

    >>> import relu_lit as rl
    >>> problem = rl.Problem(rl.Gaussian([0.8, 0.2]), [1.0, -1.0], noise_std=0.1)
    >>> risk = predict(problem, [0.5, -0.5], 10**12, 0.1)
    >>> print(*(f"{each:.1e}" for each in risk.values.ravel()))
    2.9e-13 1.4e-13
    >>> bool((risk.error < risk / 10).all())
    True
    """
    ns = checks.sizes(sizes)
    γ0s = checks.stepsizes(stepsizes)
    options = RunOptions.checked(
        check_covered(problem).d,
        ns,
        schedule=schedule,
        average=average,
        horizon=horizon,
        batch=batch,
        model_size=model_size,
    )
    predictors = predictors_for(problem, w0, algorithms, options)

    risks = np.empty((len(predictors), len(ns), len(γ0s)))
    errors = np.empty_like(risks)
    with progress_bar(f"predict {FORECAST}", risks.size) as show:
        for done, place in enumerate(np.ndindex(risks.shape), start=1):
            algorithm, size, stepsize = place
            found = predictors[algorithm].estimate(int(ns[size]), float(γ0s[stepsize]))
            risks[place] = found.risk
            errors[place] = found.error
            show(done)

    names = [each.rule.name for each in predictors]
    coords = {"algorithm": names, "n": size_axis(ns), "stepsize": γ0s}
    attrs = provenance("predicted", problem, w0, options)
    result = xr.DataArray(risks, coords, list(coords), "excess_risk", attrs)
    warn_of_unknowns(result)
    return result.assign_coords(error=(result.dims, errors))


def predictors_for(
    problem: Problem, w0: Start, algorithms: Rules, options: RunOptions
) -> list[Predictor]:
    """A predictor for each of the algorithms, by the method of the problem's law."""
    method = PREDICTORS.get(type(problem.features))
    if method is None:
        raise ValueError(f"there is no prediction on {problem.features!r}; use simulate")
    predictors = []
    for rule in by_name(algorithms, problem.activation).values():
        if not isinstance(rule, Rule):
            raise ValueError(f"a prediction needs a Rule, and {rule!r} is not one; use simulate")
        predictors.append(method(problem, w0, rule, options))
    return predictors


def warn_of_unknowns(risk: xr.DataArray) -> None:
    unknown = int(risk.isnull().sum())
    if unknown:
        message = (
            f"{unknown} of {risk.size} predictions are NaN, because their error would exceed them: "
            "runs too rare to follow carry the mean, as at the edge of stability or in a late "
            "escape; or finer steps and grids kept changing the answer; or, on Bernoulli "
            "features, the noise does not blur a rule's jumps"
        )
        warnings.warn(message, PredictionWarning, stacklevel=3)
