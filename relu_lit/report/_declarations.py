"""The lines of a parameters cell, such as ``d: int = 256  # dimension [1 to 4096]``."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relu_lit.report import kinds
from relu_lit.report.kinds import Kind

ARITHMETIC = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.UnaryOp)
SYMBOLS = (ast.operator, ast.unaryop, ast.Load)
BRACKETS = re.compile(r"\[([^\[\]]*)\]$")


class NotDeclared(ValueError):
    """A line that cannot stand in a parameters cell."""


@dataclass(frozen=True)
class Declared:
    """``limited`` is whether brackets gave limits. ``span`` is the default's place, in bytes."""

    default: Any
    meaning: str
    kind: Kind
    limited: bool
    span: slice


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


def _unlimited(annotation: str) -> Kind:
    if annotation.startswith("list["):
        item = _unlimited(annotation[5:-1])
        return item if isinstance(item, kinds.Anything | kinds.Several) else kinds.Several(item)
    plain: dict[str, Kind] = {
        "int": kinds.Whole(*kinds.UNLIMITED),
        "float": kinds.Real(*kinds.UNLIMITED),
        "bool": kinds.Flag(),
        "str": kinds.Text(),
    }
    return plain.get(annotation, kinds.Anything())


def _declared(statement: ast.stmt, lines: Sequence[bytes]) -> tuple[str, Declared]:
    match statement:
        case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value):
            annotation = ast.unparse(statement.annotation)
        case ast.Assign(targets=[ast.Name(name)], value=value):
            annotation = ""
        case _:
            raise ValueError
    if not all(isinstance(part, ARITHMETIC + SYMBOLS) for part in ast.walk(value)):
        raise ValueError  # a derived value would go stale when another parameter is set
    default = eval(ast.unparse(value))
    annotation = _type_of(default) if annotation in ("", "list") else annotation
    if annotation.count("[") > 1 or default is None:
        annotation = ""

    rest = lines[(statement.end_lineno or 0) - 1][statement.end_col_offset :].decode().strip()
    meaning = rest.lstrip("# ") if rest.startswith("#") else ""
    brackets = BRACKETS.search(meaning)
    kind = _limited(annotation, brackets[1].strip(), default) if brackets else None
    if brackets and kind:
        meaning = meaning[: brackets.start()].strip()
    start = sum(map(len, lines[: value.lineno - 1])) + value.col_offset
    end = sum(map(len, lines[: (value.end_lineno or 0) - 1])) + (value.end_col_offset or 0)
    span = slice(start, end)
    return name, Declared(default, meaning, kind or _unlimited(annotation), bool(kind), span)


def each_declared(source: str) -> Iterator[tuple[str, Declared] | ast.stmt]:
    """Each statement's name and declaration, or the statement if it is no declaration."""
    lines = source.encode().splitlines(keepends=True)  # ast counts columns in bytes
    for statement in ast.parse(source).body:
        try:
            yield _declared(statement, lines)
        except (ValueError, TypeError, ArithmeticError):
            yield statement


def declarations(source: str) -> dict[str, Declared]:
    """The parameters that a cell declares.

    >>> declarations("d = 2**8  # dimension [1 to 1e4]")["d"].kind.describe()
    'a whole number from 1 to 10000'
    """
    try:
        found = list(each_declared(source))
    except SyntaxError as error:
        raise NotDeclared(f"line {error.lineno} of the parameters cell: {error.msg}") from None
    for line in found:
        if isinstance(line, ast.stmt):
            raise NotDeclared(
                "a parameters cell holds only constants, in lines like "
                f"'d: int = 8  # meaning [1 to 64]', unlike its line {line.lineno}, "
                f"{source.splitlines()[line.lineno - 1][:100]!r}; mend it, or move it out"
            )
    return dict(line for line in found if isinstance(line, tuple))


def with_values(source: str, values: Mapping[str, Any]) -> str:
    """The cell, with these values in place of its defaults.

    >>> with_values("d: int = 8  # dimension", {"d": 2})
    'd: int = 2  # dimension'
    """
    declared, text = declarations(source), bytearray(source.encode())
    for name in sorted(values, key=lambda name: -declared[name].span.start):
        if repr(values[name]) != repr(declared[name].default):
            text[declared[name].span] = repr(values[name]).encode()
    return text.decode()
