"""One conversion and one set of checks, for the command line and for the notebook."""

import ast
import math
import reprlib
from collections.abc import Mapping, MutableMapping
from typing import Any

from relu_lit.report.kinds import Kind, Unfit, suggestion
from relu_lit.report.limits import LIMITS

INJECTED_HEADING = "# Parameters\n"  # how papermill starts the cell that it adds
MOST_DRAWS = 1e14  # days of one core, for a single figure

_brief = reprlib.Repr()
_brief.maxstring = 80


class ParameterError(ValueError):
    """A name or a value that a chapter does not accept, explained in one line."""


def kinds(chapter: str) -> dict[str, Kind]:
    if chapter not in LIMITS:
        advice = suggestion(chapter, LIMITS) or f"the chapters are {', '.join(LIMITS)}"
        raise ParameterError(f"there is no chapter {_brief.repr(chapter)}; {advice}")
    return LIMITS[chapter]


def kind_of(chapter: str, name: str) -> Kind:
    known = kinds(chapter)
    if name not in known:
        advice = suggestion(name, known) or f"it has {', '.join(known)}"
        raise ParameterError(f"{chapter} has no parameter {_brief.repr(name)}; {advice}")
    return known[name]


def convert(chapter: str, name: str, value: Any) -> Any:
    """The value as the chapter uses it.

    >>> convert("sgd_comparison", "sizes", "1e3, 100")
    [100, 1000]
    """
    kind = kind_of(chapter, name)
    try:
        return kind.convert(value)
    except Unfit as error:
        shown = "nothing" if value is None else " ".join(_brief.repr(value).split())
        advice = f"; {error}" if str(error) else ""
        raise ParameterError(f"{name} must be {kind.describe()}, got {shown}{advice}") from None


def check_together(values: Mapping[str, Any]) -> None:
    """Refuse converted values that are each in range, but ask for a simulation without end."""
    if not {"d", "runs", "sizes"} <= values.keys():
        return
    length = min(max(values["sizes"]), values.get("largest_gaussian_size", math.inf))
    draws = values["d"] * values["runs"] * length
    if draws > MOST_DRAWS:
        raise ParameterError(
            f"d = {values['d']}, runs = {values['runs']} and a Gaussian sample of {length} need "
            f"{draws:.3g} random numbers, and the limit is {MOST_DRAWS:g}; lower one of them"
        )


def _injected_names(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill has just set.

    Only the cell run last counts, so that a live session's older cells raise no alarm.
    """
    history = namespace.get("In")
    if not isinstance(history, list) or len(history) < 2:
        return []
    if not history[-2].startswith(INJECTED_HEADING):
        return []
    try:
        statements = ast.parse(history[-2]).body
    except SyntaxError:
        return []
    assignments = [line for line in statements if isinstance(line, ast.Assign)]
    return [ast.unparse(line.targets[0]) for line in assignments]


def convert_in_place(chapter: str, namespace: MutableMapping[str, Any]) -> dict[str, Any]:
    """Convert and check a notebook's parameters. If one is refused, none is changed."""
    for name in _injected_names(namespace):
        kind_of(chapter, name)
    if missing := [name for name in kinds(chapter) if name not in namespace]:
        raise ParameterError(f"{', '.join(missing)} not set; run the parameters cell first")
    values = {name: convert(chapter, name, namespace[name]) for name in kinds(chapter)}
    check_together(values)
    namespace.update(values)
    return values
