"""The best stepsize, by the prediction."""

import math
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from relu_lit._support import checks
from relu_lit._support.checks import Floats
from relu_lit._support.progress import FORECAST, progress_bar
from relu_lit.options import RunOptions
from relu_lit.problems import Problem, check_covered
from relu_lit.results import provenance, size_axis
from relu_lit.schedules import STEP_DECAY, Schedule
from relu_lit.starts import Start
from relu_lit.theory import stepsize_search
from relu_lit.theory.prediction.calls import (
    PredictionWarning,
    Rules,
    predictors_for,
    warn_of_unknowns,
)
from relu_lit.theory.prediction.predictor import Estimate, Predictor
from relu_lit.theory.stepsize_search import Cost, best_of, walk_downhill

ROUNDS = 6  # of the walk on the quick prediction, whose last moves are 2%
NEAR_THE_EDGE = 1.15  # a stepsize is at the edge of stability if this factor doubles its risk
MARGIN_COST = 0.015  # of the risk, which is given up there for a margin; the search aims at 2%

# The quick prediction's choice stands if the checked risk is within its own error of the quick one.
# That error counts as no less than the search's aim, and as no more than a typical error.
LEAST_TOLERANCE = 0.02
MOST_TOLERANCE = 0.06

# Otherwise the search is repeated on checked predictions, with a bounded amount of work.
SEARCH_EFFORT = 0.05  # of each, beside that of ``predict``
WIDE_FACTORS = (1, 1 / 3, 3, 1 / 9, 9)  # the quick prediction may have missed the valley altogether
CHECKED_ROUNDS = 3  # the last moves are 15%, which noisy risks can barely tell apart
NEIGHBOURS = 1.5  # stepsizes within this factor of one that failed its full check are dropped
# A stepsize is not checked if its quick risk exceeds this many times the first choice's risk plus
# the labels' mean square. Only a run that blows up does.
HOPELESS = 1000


class Tuned(NamedTuple):
    stepsize: float
    estimate: Estimate
    matters: bool = True  # false if every stepsize that was tried gives the same risk


def tune(
    problem: Problem,
    w0: Start,
    sizes: ArrayLike,
    algorithms: Rules = ("glmtron", "sgd"),
    *,
    schedule: Schedule = STEP_DECAY,
    average: bool | float = False,
    batch: int = 1,
    model_size: int | None = None,
) -> xr.Dataset:
    """The ``stepsize`` of least predicted ``risk``, and that risk, over (algorithm, n).

    It covers what ``predict`` covers, and the risk and its coordinate ``error`` are what
    ``predict`` gives at that stepsize. The search aims at the least risk to within 2%. Where only
    particles can predict, it cannot tell apart risks that are closer than their errors.

    If no stepsize moves the run, or all of them diverge, the stepsize is NaN, with a
    ``PredictionWarning``. The risk is then the one that they all give.

    >>> import relu_lit as rl
    >>> problem = rl.Problem(rl.Gaussian([0.8, 0.2]), [1.0, -1.0], noise_std=0.1)
    >>> best = tune(problem, [0.0, 0.0], 1000, "glmtron")
    >>> print(f"{best.stepsize.item():.2f} {best.risk.item():.0e}")
    0.35 8e-05
    """
    ns = checks.sizes(sizes)
    options = RunOptions.checked(
        check_covered(problem).d,
        ns,
        schedule=schedule,
        average=average,
        batch=batch,
        model_size=model_size,
    )
    predictors = predictors_for(problem, w0, algorithms, options)

    stepsizes = np.empty((len(predictors), len(ns)))
    risks = np.empty_like(stepsizes)
    errors = np.empty_like(stepsizes)
    with progress_bar(f"tune {FORECAST}", stepsizes.size) as show:
        for done, place in enumerate(np.ndindex(stepsizes.shape)):
            algorithm, size = place
            found = tuned(predictors[algorithm], int(ns[size]), None, partial(show, done))
            stepsizes[place] = found.stepsize if found.matters else np.nan
            risks[place] = found.estimate.risk
            errors[place] = found.estimate.error

    dims = "algorithm", "n"
    names = [each.rule.name for each in predictors]
    best = xr.Dataset(
        {"stepsize": (dims, stepsizes), "risk": (dims, risks)},
        {"algorithm": names, "n": size_axis(ns), "error": (dims, errors)},
        provenance("tuned", problem, w0, options),
    )
    _warn_of_no_best_stepsize(best)
    warn_of_unknowns(best.risk)
    return best


def _warn_of_no_best_stepsize(best: xr.Dataset) -> None:
    for name in best.algorithm.values:
        own = best.sel(algorithm=name)
        risks = own.risk.values[np.isnan(own.stepsize.values)]
        if len(risks) == 0:
            continue
        if np.isfinite(risks).all():
            reason = "no stepsize changes its risk, as when its rule is 0 at the start"
        else:
            reason = (
                "it diverges at every stepsize tried, as when its rule gives NaN or raises an error"
            )
        message = f"the best stepsize of {name} is NaN, because {reason}"
        warnings.warn(message, PredictionWarning, stacklevel=3)


def tuned(predictor: Predictor, n: int, grid: Floats | None, tick: Callable[[], None]) -> Tuned:
    """The best stepsize by the quick prediction, or by the checked one if that refutes it.

    With a ``grid``, only its stepsizes are tried. ``tick`` is called as the search goes on.
    """

    @cache
    def quick(stepsize: float) -> float:
        tick()
        return predictor.quick(n, stepsize) + predictor.resolution

    if grid is None:
        trace = float(predictor.seen.spectrum.sum())
        costs = stepsize_search.scan(quick, trace, predictor.options.steps(n))
        if stepsize_search.makes_no_difference(costs):
            return Tuned(1.0, predictor.estimate(n, 1.0), matters=False)
        stepsize = _back_from_the_edge(quick, stepsize_search.best_from(quick, costs, ROUNDS))
    else:
        stepsize = best_of(quick, grid)

    def bears_out(found: Estimate) -> bool:
        if not math.isfinite(found.risk):
            return False
        tolerance = np.clip(found.error, LEAST_TOLERANCE * found.risk, MOST_TOLERANCE * found.risk)
        return bool(abs(found.risk - quick(stepsize)) <= tolerance + 2 * predictor.resolution)

    # A cheap look comes first, so that little is spent on a stepsize that is then given up.
    if bears_out(predictor.estimate(n, stepsize, SEARCH_EFFORT)):
        found = predictor.estimate(n, stepsize)
        if bears_out(found):
            return Tuned(stepsize, found)
    return _searched_again(predictor, n, grid, quick, stepsize, tick)


def _back_from_the_edge(quick: Cost, stepsize: float) -> float:
    """A slightly smaller stepsize, if the best one is at the edge of stability.

    Right at the edge, rare runs add to the risk what the quick prediction cannot see, and the
    checked one takes long to find.
    """
    least = quick(stepsize)
    if quick(NEAR_THE_EDGE * stepsize) < 2 * least:
        return stepsize
    smaller = stepsize / np.geomspace(NEAR_THE_EDGE, 1, 16)
    return next(float(each) for each in smaller if quick(each) <= (1 + MARGIN_COST) * least)


def _searched_again(
    predictor: Predictor,
    n: int,
    grid: Floats | None,
    quick: Cost,
    first: float,
    tick: Callable[[], None],
) -> Tuned:
    """The best stepsize by checked predictions, near the ``first`` choice or on the grid."""
    risks: dict[float, float] = {}
    hopeless = HOPELESS * (quick(first) + predictor.scale**2)

    def risk(stepsize: float) -> float:
        if quick(stepsize) > hopeless:
            return np.inf
        # A walk comes back to a stepsize only to within rounding.
        stepsize = next((each for each in risks if math.isclose(each, stepsize)), stepsize)
        if stepsize not in risks:
            risks[stepsize] = predictor.estimate(n, stepsize, SEARCH_EFFORT).risk
            tick()
        return risks[stepsize]

    if grid is None:
        start = best_of(risk, [first * factor for factor in WIDE_FACTORS])
        walk_downhill(risk, start, math.sqrt(3), CHECKED_ROUNDS)
    else:
        best_of(risk, grid)

    # With more effort a finalist may turn out unknown or infinite, and then so may its neighbours.
    finalists = sorted((each for each in risks if risks[each] < np.inf), key=risks.__getitem__)
    while finalists:
        stepsize = finalists[0]
        found = predictor.estimate(n, stepsize)
        if np.isfinite(found.risk):
            return Tuned(stepsize, found)
        finalists = [
            each for each in finalists if not 1 / NEIGHBOURS < each / stepsize < NEIGHBOURS
        ]
    found = predictor.estimate(n, first)
    return Tuned(first, found, matters=found.risk != np.inf)
