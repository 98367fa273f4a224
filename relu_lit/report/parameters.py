"""One conversion and one set of checks, for the command line and for the notebook."""

import itertools
import math
import reprlib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relu_lit.report._declarations import Declared, NotDeclared, statements
from relu_lit.report.kinds import Kind, Unfit, suggestion

INJECTED_HEADING = "# Parameters\n"  # how papermill starts the cell that it adds
MOST_DRAWS = 1e14  # days of one core, for a single figure

_brief = reprlib.Repr()
_brief.maxstring = 80


class ParameterError(ValueError):
    """A name or a value that a chapter does not accept, explained in one line."""


def _book_limits() -> dict[str, dict[str, Kind]]:
    from relu_lit.report.limits import LIMITS  # late, since it reads every chapter

    return LIMITS


@dataclass(frozen=True)
class Accepted:
    """What one notebook's parameters accept."""

    chapter: str
    kinds: dict[str, Kind]

    @classmethod
    def declared(cls, chapter: str, lines: Mapping[str, Declared]) -> "Accepted":
        """A cell with no limits at all takes those of the book's chapter of this name, if any."""
        limited = any(line.limited for line in lines.values())
        book = {} if limited else _book_limits().get(chapter, {})
        return cls(chapter, {name: book.get(name, line.kind) for name, line in lines.items()})

    def kind(self, name: str) -> Kind:
        if name not in self.kinds:
            known = ", ".join(self.kinds) or "none: they go in a cell tagged 'parameters'"
            advice = suggestion(name, self.kinds) or f"it has {known}"
            raise ParameterError(f"{self.chapter} has no parameter {_brief.repr(name)}; {advice}")
        return self.kinds[name]

    def convert(self, name: str, value: Any) -> Any:
        kind = self.kind(name)
        try:
            return kind.convert(value)
        except Unfit as error:
            shown = "nothing" if value is None else " ".join(_brief.repr(value).split())
            advice = f"; {error}" if str(error) else ""
            raise ParameterError(f"{name} must be {kind.describe()}, got {shown}{advice}") from None


def kinds(chapter: str) -> dict[str, Kind]:
    book = _book_limits()
    if chapter not in book:
        advice = suggestion(chapter, book) or f"the chapters are {', '.join(book)}"
        raise ParameterError(f"there is no chapter {_brief.repr(chapter)}; {advice}")
    return book[chapter]


def kind_of(chapter: str, name: str) -> Kind:
    return Accepted(chapter, kinds(chapter)).kind(name)


def convert(chapter: str, name: str, value: Any) -> Any:
    """The value as a chapter of the book uses it.

    >>> convert("sgd_comparison", "sizes", "1e3, 100")
    [100, 1000]
    """
    return Accepted(chapter, kinds(chapter)).convert(name, value)


def check_together(values: Mapping[str, Any]) -> None:
    """Refuse converted values that are each in range, but ask for a simulation without end."""
    match values:
        case {"d": int(d), "runs": int(runs), "sizes": [int(), *_] as sizes}:
            length = min(max(sizes), values.get("largest_gaussian_size", math.inf))
            if (draws := float(d) * runs * length) > MOST_DRAWS:
                raise ParameterError(
                    f"d = {d}, runs = {runs} and a Gaussian sample of {length} need {draws:.3g} "
                    f"random numbers, and the limit is {MOST_DRAWS:g}; lower one of them"
                )


def _in_kernel(history: list[str]) -> tuple[dict[str, Declared], list[str]]:
    """What the cells run so far declare, and the names that papermill has just set.

    A kernel does not see tags. Cells of constants, or with limits, count until the chapter starts.
    After that, only an edited parameters cell does: it repeats most of the names.
    """
    found: dict[str, Declared] = {}
    injected: list[str] = []
    started = False
    for position, (before, cell) in enumerate(itertools.pairwise(["", *history])):
        with suppress(NotDeclared):
            every = statements(cell)
            lines = dict(filter(None, every))
            if None in every and not any(line.limited for line in lines.values()):
                lines = {}
            if found and cell.startswith(INJECTED_HEADING) > before.startswith(INJECTED_HEADING):
                injected = list(lines) if position == len(history) - 2 else []
            elif not found or 2 * len(lines.keys() & found.keys()) > len(found):
                found |= lines
            elif not started:
                found |= {name: line for name, line in lines.items() if name not in found}
        started = bool(found) and (started or "Chapter(" in cell)
    return found, injected


def _in_script(path: str) -> dict[str, Declared]:
    """An exported notebook's parameters are its first run of constants."""
    with suppress(OSError, ValueError):
        lines = statements(Path(path).read_text(encoding="utf-8-sig"))
        runs = (run for declares, run in itertools.groupby(lines, bool) if declares)
        return dict(filter(None, next(runs, ())))
    return {}


def convert_in_place(chapter: str, namespace: MutableMapping[str, Any]) -> dict[str, Any]:
    """Convert and check a notebook's parameters. If one is refused, none is changed."""
    lines, injected = _in_kernel(namespace.get("In", []))
    lines = lines or _in_script(namespace.get("__file__", ""))
    accepted = Accepted.declared(chapter, {n: lines[n] for n in lines if n in namespace})
    if not any(line.limited for line in lines.values()) and (book := _book_limits().get(chapter)):
        present = {name: kind for name, kind in book.items() if name in namespace}
        if not present:
            raise ParameterError(f"{', '.join(book)} not set; run the parameters cell first")
        accepted = Accepted(chapter, present | accepted.kinds)
    for name in injected:
        accepted.kind(name)
    values = {name: accepted.convert(name, namespace[name]) for name in accepted.kinds}
    check_together(values)
    namespace.update(values)
    return values
