"""Seeded runs of GLM-tron and SGD on fresh samples, scored by the exact risk."""

import math
import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from relu_lit import _checks, _parallel, _resources
from relu_lit._checks import Floats
from relu_lit._study import Study
from relu_lit.features import is_gaussian
from relu_lit.problems import Problem, check_problem
from relu_lit.schedules import MOST_PHASES, STEP_DECAY, PiecewiseConstant, Schedule, phases
from relu_lit.starts import Start, check_start
from relu_lit.training import DivergenceWarning, leak_of

__all__ = ["DivergenceWarning", "iterates", "simulate"]


def simulate(
    problem: Problem,
    w0: Start,
    sizes: ArrayLike,
    stepsizes: ArrayLike,
    algorithms: str | Iterable[str] = ("glmtron", "sgd"),
    runs: int = 20,
    seed: int = 0,
    *,
    schedule: Schedule = STEP_DECAY,
    average: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
) -> xr.DataArray:
    """The exact excess risk after one pass, with dimensions (algorithm, n, stepsize, run).

    All algorithms, sizes and stepsizes of a run share its start and its stream of samples, which
    depend on ``(seed, run)`` alone. On one kind of processor, an entry is the same to the bit
    whatever else is asked for and however the work is divided. A run that overflows scores inf,
    and the call gives one ``DivergenceWarning``.

    Args:
        problem: What is learned.
        w0: The start: a vector, or a ``RandomStart`` for a fresh one in each run.
        sizes: The sample sizes N.
        stepsizes: The initial stepsizes γ0.
        algorithms: ``"glmtron"``, ``"sgd"`` or both.
        runs: The number of independent runs.
        seed: A whole number from 0.
        schedule: A function from N to the N multipliers of γ0; by default, the paper's (2).
        average: Score the mean (21) of w_0, …, w_{N−1} in place of the last iterate w_N.
        workers: The most threads to use; by default, the cores available.
        executor: A ``concurrent.futures.Executor`` to use in place of threads, such as a Dask
            client's ``get_executor()``. It is left running.

    >>> from relu_lit import Bernoulli, Problem
    >>> problem = Problem(Bernoulli([0.8, 0.2]), w_star=[1.0, 1.0])
    >>> risk = simulate(problem, w0=[0.0, 0.0], sizes=[1000], stepsizes=[0.5])
    >>> risk.mean("run").round(3).values.ravel()  # SGD never leaves w0 = 0
    array([0. , 0.5])
    """
    return _run(
        problem, w0, sizes, stepsizes, algorithms, runs, seed, schedule, average, workers, executor
    )


def iterates(
    problem: Problem,
    w0: Start,
    sizes: ArrayLike,
    stepsizes: ArrayLike,
    algorithms: str | Iterable[str] = ("glmtron", "sgd"),
    runs: int = 20,
    seed: int = 0,
    *,
    schedule: Schedule = STEP_DECAY,
    average: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
) -> xr.DataArray:
    """The weights that ``simulate`` scores: dimensions (algorithm, n, stepsize, run, coordinate).

    Weights that overflow are inf in every coordinate.

    >>> from relu_lit import Bernoulli, Problem
    >>> problem = Problem(Bernoulli([0.8, 0.2]), w_star=[1.0, -2.0])
    >>> iterates(problem, [0.0, 0.0], 1000, 0.5, "glmtron", runs=1).round(3).values.ravel()
    array([ 1., -2.])
    """
    grid = sizes, stepsizes, algorithms, runs
    return _run(problem, w0, *grid, seed, schedule, average, workers, executor, scored=False)


def _run(
    problem: Problem,
    w0: Start,
    sizes: ArrayLike,
    stepsizes: ArrayLike,
    algorithms: str | Iterable[str],
    runs: int,
    seed: int,
    schedule: Schedule,
    average: bool,
    workers: int | None,
    executor: Executor | None,
    scored: bool = True,
) -> xr.DataArray:
    is_gaussian(check_problem(problem).features)  # refuses a law that has no kernel
    sizes, stepsizes = _checks.sizes(sizes), _checks.stepsizes(stepsizes)
    names = _checks.as_list(algorithms)
    leaks = [leak_of(name, "each of algorithms") for name in names]
    _checks.distinct("algorithms", names)
    runs, workers = _checks.count("runs", runs), _check_workers(workers, executor)
    falling = np.argsort(-sizes)
    study = Study(
        problem,
        check_start(w0, problem.d),
        sizes[falling],
        phases=[],
        stepsizes=np.tile(stepsizes, len(names)),
        leaks=np.repeat(leaks, len(stepsizes)),
        seed=_checks.count("seed", seed, 0, 2**128),
        average=_checks.flag("average", average),
        scored=scored,
    )
    workers = _affordable_workers(study, runs, schedule, workers)
    # The schedule is evaluated here, so that it need not be picklable.
    study = replace(study, phases=[phases(schedule, n) for n in study.sizes.tolist()])
    if scored and not problem.well_specified:
        _ = problem.optimal_risk  # cached now, so that no worker searches for it again

    results = np.empty(study.result_shape(runs))
    if executor is None:
        _parallel.run_here(study, results, workers)
    else:
        _parallel.run_on(study, results, executor)

    results = results.reshape(runs, len(sizes), len(names), len(stepsizes), *results.shape[3:])
    values = np.moveaxis(results, (2, 1, 3, 0), range(4)).take(np.argsort(falling), axis=1)
    coords = {"algorithm": names, "n": sizes, "stepsize": stepsizes, "run": np.arange(runs)}
    if not scored:
        coords["coordinate"] = np.arange(problem.d)
    _warn_of_divergence(values, stepsizes)
    # Given a plain array, xarray would import dask.array, which takes longer than a small call.
    variable = xr.Variable(list(coords), values, fastpath=True)
    indexes = {name: pd.Index(labels) for name, labels in coords.items()}
    return xr.DataArray(variable, indexes, name="excess_risk" if scored else "weights")


def _check_workers(workers: int | None, executor: Executor | None) -> int:
    """The number of threads to use in this process: 0 if an executor does the work."""
    if executor is None:
        return (
            _resources.available_cores() if workers is None else _checks.count("workers", workers)
        )
    if not isinstance(executor, Executor):
        accepted = "a concurrent.futures.Executor, such as a Dask client's get_executor()"
        _checks.refuse("executor", executor, accepted)
    if workers is not None:
        _checks.refuse("workers", workers, "left out when an executor is given")
    return 0


def _affordable_workers(study: Study, runs: int, schedule: Schedule, workers: int) -> int:
    """As many of the threads as memory allows. A request that can never fit is refused."""
    results = 3 * 8 * math.prod(study.result_shape(runs))  # as made, as gathered and as arranged
    listed = 0  # the steps of a schedule that is given as a function; phases() refuses too many
    if not isinstance(schedule, PiecewiseConstant) and study.sizes[0] <= MOST_PHASES:
        listed = study.steps_per_run
    shared, each = results + 16 * listed, study.worker_bytes + 24 * listed
    needed = shared + each * min(1, workers)
    if shared + each * workers < 2**26:  # not worth asking the system
        return workers
    available = _resources.available_bytes()
    if needed > available:
        raise ValueError(
            f"this simulation needs about {needed / 1e9:.3g} GB of memory, and "
            f"{available / 1e9:.3g} GB is available: d = {study.problem.d}, runs = {runs}, "
            f"{len(study.sizes)} sizes and {len(study.stepsizes)} pairs of algorithm and stepsize"
            + (f", with a schedule function of {listed} steps in all" if listed else "")
            + "; ask for less at a time"
        )
    return min(workers, (available - shared) // each)


def _warn_of_divergence(values: Floats, stepsizes: Floats) -> None:
    diverged = np.isinf(values.reshape(*values.shape[:4], -1)[..., 0])
    if diverged.any():
        smallest = stepsizes[diverged.any(axis=(0, 1, 3))].min()
        message = (
            f"{diverged.sum()} of {diverged.size} results overflowed and are inf; "
            f"the smallest stepsize that diverged is {smallest:g}"
        )
        warnings.warn(message, DivergenceWarning, stacklevel=4)
