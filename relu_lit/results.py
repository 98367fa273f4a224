"""What every labelled result carries: its sizes, and how it was made, in types fit for netCDF."""

import dataclasses
import re
from functools import cache
from importlib import metadata
from typing import Any

import xarray as xr

from relu_lit._support.checks import Integers
from relu_lit.problems import Problem, digest
from relu_lit.schedules import Schedule, resolve
from relu_lit.starts import Start

LARGEST_INTEGER = 2**31 - 1  # of netCDF 3, which is all that SciPy writes

_release = cache(metadata.version)


def size_axis(sizes: Integers) -> xr.Variable:
    return xr.Variable(
        "n", sizes, encoding={"dtype": "f8"} if sizes.max() > LARGEST_INTEGER else {}
    )


def provenance(
    method: str, problem: Problem, w0: Start, schedule: Schedule, **options: Any
) -> dict[str, Any]:
    """Options that are None are left out."""
    schedule = resolve(schedule)
    name = getattr(schedule, "__name__", None) or str(schedule)
    described = {
        "method": method,
        "problem": repr(problem),
        "problem_digest": problem.digest,
        "start": repr(w0) if dataclasses.is_dataclass(w0) else f"the vector {digest(w0)}",
        "schedule": re.sub(r"<function (\S+) at \w+>", r"\1", name),
        "relu_lit": _release("relu-lit"),
    }
    for option, value in options.items():
        if value is not None:
            too_large = isinstance(value, int) and value > LARGEST_INTEGER
            described[option] = str(value) if too_large else value
    return described
