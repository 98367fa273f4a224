"""The lines of a parameters cell, such as ``d: int = 256  # dimension [1 to 4096]``."""

import ast
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relu_lit.report import kinds
from relu_lit.report.kinds import Kind

CONSTANT = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.UnaryOp)
SYMBOLS = (ast.operator, ast.unaryop, ast.Load)
BRACKETS = re.compile(r"\[([^\[\]]*)\]$")


class NotDeclared(ValueError):
    """A parameters cell that cannot be read."""


@dataclass(frozen=True)
class Declared:
    """``limited`` is whether brackets gave limits. ``span`` is the default's place, in bytes."""

    default: Any
    meaning: str
    kind: Kind
    limited: bool
    span: slice


Line = tuple[str, Declared] | None


def _type_of(value: Any) -> str:
    """The annotation that a default stands for."""
    if not isinstance(value, list):
        return type(value).__name__
    types = set(map(_type_of, value))
    return f"list[{'float' if types == {'int', 'float'} else '|'.join(sorted(types))}]"


def _limited(annotation: str, limits: str, default: Any) -> Kind | None:
    """The kind that brackets give. Other brackets, as in ``# time [s]``, are only words."""
    item = annotation.removeprefix("list[").removesuffix("]")
    low, to, high = limits.partition(" to ")
    if item in ("int", "float") and to:
        ends = [kinds.Real(*kinds.UNLIMITED).convert(end) for end in (low, high)]
        number = (kinds.Whole if item == "int" else kinds.Real)(*ends)
        if item == annotation:
            return number
        rising = isinstance(default, list) and default and default == sorted(set(default))
        return kinds.ListOf(number) if rising else kinds.Several(number)
    if item == "str" and (limits == "file" or "," in limits):
        options = tuple(option.strip() for option in limits.split(","))
        if item == annotation:
            return kinds.File() if limits == "file" else kinds.Choice(options)
        return None if limits == "file" else kinds.Several(kinds.Choice(options))
    return None


def _unlimited(annotation: str, default: Any) -> Kind:
    plain: dict[str, Kind] = {
        "int": kinds.Whole(*kinds.UNLIMITED),
        "float": kinds.Real(*kinds.UNLIMITED),
        "bool": kinds.Flag(),
        "str": kinds.Text(),
    }
    lists = {f"list[{name}]": kinds.Several(kind) for name, kind in plain.items()}
    return (plain | lists).get(annotation) or kinds.Anything(default)


def _declared(statement: ast.stmt, text: bytes, starts: Sequence[int]) -> Line:
    match statement:
        case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value):
            annotation = ast.unparse(statement.annotation)
        case ast.Assign(targets=[ast.Name(name)], value=value):
            annotation = ""
        case _:
            return None
    if not all(isinstance(part, CONSTANT + SYMBOLS) for part in ast.walk(value)):
        return None
    default = eval(ast.unparse(value))
    if annotation in ("", "list") or default is None:
        annotation = _type_of(default)

    last = statement.end_lineno or 0
    rest = text[starts[last - 1] : starts[last]][statement.end_col_offset :].decode().strip()
    meaning = rest.lstrip("# ") if rest.startswith("#") else ""
    brackets = BRACKETS.search(meaning)
    kind = _limited(annotation, brackets[1].strip(), default) if brackets else None
    if brackets and kind:
        meaning = meaning[: brackets.start()].strip()
    end = starts[(value.end_lineno or 0) - 1] + (value.end_col_offset or 0)
    span = slice(starts[value.lineno - 1] + value.col_offset, end)
    unlimited = _unlimited(annotation, default)
    return name, Declared(default, meaning, kind or unlimited, bool(kind), span)


def statements(source: str) -> list[Line]:
    """What each statement declares. An import, or a value derived from others, declares nothing."""
    text = source.encode()  # ast counts columns in bytes
    starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]
    lines, place = [], 0
    try:
        for statement in ast.parse(re.sub("(?m)^[%!]", "#", source)).body:
            place = statement.lineno
            lines.append(_declared(statement, text, starts))
    except (SyntaxError, ValueError, TypeError, ArithmeticError) as error:
        place, reason = getattr(error, "lineno", place), getattr(error, "msg", str(error))
        reason = reason or "limits are two numbers, as in [1 to 4096]"
        raise NotDeclared(f"line {place} of the parameters cell: {reason}") from None
    return lines


def declarations(source: str) -> dict[str, Declared]:
    """The parameters that a cell declares.

    >>> declarations("d = 2**8  # dimension [1 to 1e4]")["d"].kind.describe()
    'a whole number from 1 to 10000'
    """
    return dict(filter(None, statements(source)))


def with_values(source: str, values: Mapping[str, Any]) -> str:
    """The cell, with these values in place of its defaults.

    >>> with_values("d: int = 8  # dimension", {"d": 2})
    'd: int = 2  # dimension'
    """
    text = bytearray(source.encode())
    for name, line in sorted(declarations(source).items(), key=lambda item: -item[1].span.start):
        if name in values and repr(values[name]) != repr(line.default):
            text[line.span] = repr(values[name]).encode()
    return text.decode()
