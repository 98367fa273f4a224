"""Numbers as people write them, and which decimal mark a file uses."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from relu_lit._checks import Floats
from relu_lit.datasets._files import shown

Cells = NDArray[Any]  # of stripped strings

_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "none", "missing", "\\n"}
    | {"?", ".", "..", "...", "-", "--", "–", "—"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
_CURRENCY = re.compile(r"^([-+(]?) ?[$€£¥₹] ?| ?[$€£¥₹](?=\)?$)")
_NEGATIVE = re.compile(r"\(([\d.,].*)\)|([\d.,].*)-")
_GROUPED = {
    mark: re.compile(
        rf"([-+]?[1-9]\d{{0,2}}(?:([{other} '])\d{{2,3}})*?[{other} ']\d{{3}})([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _plain(cell: str, mark: str) -> float:
    if "_" in cell or (mark == "," and "." in cell):  # Python would read 1_2 as 12
        return math.nan
    try:
        return float(cell.replace(mark, "."))
    except ValueError:
        return math.nan


def number(cell: str, mark: str) -> float:
    """The value of a cell under one decimal mark, or NaN.

    >>> number("(1,234.5)", "."), number("1 234,5 €", ","), number("12%", "."), number("1,5", ".")
    (-1234.5, 1234.5, 0.12, nan)
    """
    other = "," if mark == "." else "."
    if other in cell and len(tail := cell.rpartition(other)[2]) != 3 and tail.isdecimal():
        return math.nan  # the common way to fail, decided quickly
    value = _plain(cell, mark)
    if not math.isnan(value) or not cell or cell[0].isalpha():
        return value
    cell = _CURRENCY.sub(r"\1", unicodedata.normalize("NFKC", cell).translate(_SIGNS))
    divisor = 1
    if negative := _NEGATIVE.fullmatch(cell):
        cell, divisor = negative[1] or negative[2], -1
    if cell.endswith("%"):
        cell, divisor = cell[:-1].strip(), 100 * divisor
    if grouped := _GROUPED[mark].fullmatch(cell):
        cell = re.sub(r"[,. ']", "", grouped[1]) + (grouped[3] or "")
    return _plain(cell, mark) / divisor


def is_number(cell: str) -> bool:
    return not (math.isnan(number(cell, ".")) and math.isnan(number(cell, ",")))


def all_fractional(cells: Cells) -> bool:
    """Whether there are several cells, and none is written as a whole number."""
    return len(cells) > 1 and not any(cell.lstrip("-").isdecimal() for cell in cells)


class _Readings(NamedTuple):
    point: Floats
    comma: Floats

    def only(self, mark: str) -> NDArray[np.intp]:
        """The rows that are numbers under this mark alone."""
        mine, other = self if mark == "." else self[::-1]
        return np.flatnonzero(~np.isnan(mine) & np.isnan(other))

    def marks(self) -> set[str]:
        """The marks that a column of numbers proves."""
        return {mark for mark in ".," if len(self.only(mark))}


def _read(cells: Cells, mark: str) -> Floats:
    return np.array([number(cell, mark) for cell in cells], dtype=float)


def is_numeric(cells: Cells, values: Floats) -> bool:
    """Whether at least half of the filled cells are numbers."""
    unread = np.isnan(values)
    return sum(not is_missing(cell) for cell in cells[unread]) <= int(np.sum(~unread))


def read_columns(
    columns: Sequence[Cells], lines: Sequence[int], separator: str, decimal: str = ""
) -> list[Floats]:
    """Each column's numbers, NaN elsewhere.

    A column's own cells settle its decimal mark. Failing that, ``decimal`` or the other columns do.
    """
    if separator != ";" and decimal != "," and not any("," in "".join(c) for c in columns):
        return [_read(cells, ".") for cells in columns]
    both = [_Readings(_read(cells, "."), _read(cells, ",")) for cells in columns]
    proved = [
        readings.marks() if is_numeric(cells, np.fmax(*readings)) else None
        for cells, readings in zip(columns, both, strict=True)
    ]
    in_file = {decimal} if decimal else set().union(*filter(None, proved))
    values = []
    for cells, readings, own in zip(columns, both, proved, strict=True):
        marks = {"."} if own is None else own or in_file
        if own and len(own) == 2:
            point, comma = int(readings.only(".")[0]), int(readings.only(",")[0])
            raise ValueError(
                f"one column has a decimal point on line {lines[point]} ({shown(cells[point])}) "
                f"and a decimal comma on line {lines[comma]} ({shown(cells[comma])}); use one"
            )
        if len(marks) != 1:
            differ = (readings.point != readings.comma) & ~np.isnan(readings.point)
            for row in np.flatnonzero(differ).tolist():
                if separator == ";" or "," in cells[row] or "," in marks:
                    raise AmbiguousDecimal(
                        f"{shown(cells[row])} on line {lines[row]} could be "
                        f"{readings.point[row]:.15g} or {readings.comma[row]:.15g}"
                    )
        values.append(readings.comma if marks == {","} else readings.point)
    return values


class AmbiguousDecimal(ValueError):
    """A cell such as 1,234, where nothing in the file says what the comma means."""
