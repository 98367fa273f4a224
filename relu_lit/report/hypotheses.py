"""Conditions that many claims share, in the form that ``given=`` takes."""

from typing import Any

import xarray as xr

from relu_lit.features import Features
from relu_lit.theory.bounds import SMALLEST_SIZE, stepsize_limit


def enough_runs(runs: int, least: int = 10) -> dict[str, Any]:
    """With fewer, the standard error is itself too uncertain to judge by."""
    return {f"at least {least} runs": runs >= least}


def resolved(band: xr.Dataset) -> dict[str, Any]:
    """Whether a sample mean can be expected to reach the bracket's lower end.

    The bracket widens past 2 by the same random factors that make the risk heavy-tailed. A wide
    one therefore warns that rare runs carry the mean, and that a small sample will miss them.
    """
    return {"a mean that rare runs do not carry (upper ≤ 3 × lower)": band.upper <= 3 * band.lower}


def conditions(statement: str, features: Features, n: Any, stepsize: Any) -> dict[str, Any]:
    """A theorem's printed conditions on the sample size and the stepsize."""
    limit = stepsize_limit(statement, features)
    return {"N > 100": n >= SMALLEST_SIZE, f"a stepsize below {limit:.3g}": stepsize < limit}
