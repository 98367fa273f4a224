"""Bounds on GLM-tron's expected excess risk, with no hidden constant."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from relu_lit import _checks, schedules
from relu_lit._checks import Floats
from relu_lit.problems import Problem, check_problem
from relu_lit.starts import Start, initial_error, square
from relu_lit.theory import recursions


def squared_errors(problem: Problem, w0: Start) -> tuple[Floats, float]:
    """The diagonal of A_0, and σ². A square that underflows stays positive."""
    if not check_problem(problem).well_specified:
        _checks.refuse("problem.labels", problem.labels, "ReLU for a certificate")
    if not 1e-100 <= problem.spectrum.sum() <= 1e100:
        _checks.refuse("the spectrum's sum", problem.spectrum.sum(), "from 1e-100 to 1e100")
    return initial_error(w0, problem.w_star), float(square(problem.noise_std))


def certify(
    problem: Problem,
    w0: Start,
    sizes: ArrayLike,
    stepsizes: ArrayLike,
    *,
    schedule: schedules.Schedule = schedules.STEP_DECAY,
    average: bool = False,
) -> xr.Dataset:
    """Lower and upper bounds on GLM-tron's EΔ, for each sample size and initial stepsize.

    The result holds ``lower`` and ``upper``, and their parts ``lower_bias``, ``lower_variance``,
    ``upper_bias`` and ``upper_variance``, each over (n, stepsize). ``average`` bounds the
    iterate average (21) instead of the last iterate.

    A bound costs O(d) for each constant phase of the schedule, whatever its length. The bounds
    hold at every stepsize. ``upper`` rounds a positive risk up to about 1e-270, and is inf once it
    has passed 1e270 at any step, even if later phases would bring it back.

    >>> import relu_lit as rl
    >>> problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0], noise_std=0.1)
    >>> band = certify(problem, [0.0, 0.0], sizes=[10**12], stepsizes=[0.1])
    >>> print(f"{band.lower.item():.2e} {band.upper.item():.2e}")
    1.44e-13 2.88e-13
    """
    start, noise_variance = squared_errors(problem, w0)
    ns, steps = _checks.sizes(sizes), _checks.stepsizes(stepsizes)
    average = _checks.flag("average", average)
    ends = {
        "lower": recursions.Recursion.of(problem.features, recursions.LOWER),
        "upper": recursions.Recursion.of(problem.features, recursions.UPPER),
    }
    parts = {end: np.empty((2, len(ns), len(steps))) for end in ends}
    for row, n in enumerate(ns):
        phases = schedules.phases(schedule, int(n))
        for column, stepsize in enumerate(steps):
            for end, recursion in ends.items():
                parts[end][:, row, column] = recursions.bracket_end(
                    recursion,
                    start,
                    noise_variance,
                    phases,
                    stepsize,
                    upper=end == "upper",
                    average=average,
                )
    variables: dict[str, Floats] = {}
    for end, (bias, variance) in parts.items():
        variables |= {end: bias + variance, f"{end}_bias": bias, f"{end}_variance": variance}
    return xr.Dataset(
        {name: (("n", "stepsize"), values) for name, values in variables.items()},
        coords={"n": ns, "stepsize": steps},
    )
