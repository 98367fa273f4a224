"""A column of numbers, dates or text as numeric features, with a note on every choice."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from relu_lit._checks import Floats
from relu_lit._text import spelling
from relu_lit.datasets._files import counted, shown
from relu_lit.datasets._numbers import Cells, is_missing, is_numeric

MOST_LEVELS = 20
LARGEST_VALUE = 1e100  # its square must not overflow

Features = list[tuple[str, Floats]]

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{1,4}(?!\d)")
_DAY_FIRST, _MONTH_FIRST = "%d-%m-%Y", "%m-%d-%Y"
_DATE_FORMATS = ("%Y-%m-%d", _DAY_FIRST, _MONTH_FIRST, "%d-%b-%Y", "%d-%B-%Y")


@dataclass(frozen=True)
class Column:
    """``values`` is NaN where a cell is no number. ``cells`` is None if there never was text."""

    name: str
    values: Floats
    cells: Cells | None = None

    @property
    def numeric(self) -> bool:
        return self.cells is None or is_numeric(self.cells, self.values)

    def rows(self, kept: np.ndarray) -> "Column":
        cells = None if self.cells is None else self.cells[kept]
        return Column(self.name, self.values[kept], cells)

    def spoilt(self) -> list[tuple[int, str]]:
        """The rows that hold something, but no usable number, and what they hold."""
        unusable = np.flatnonzero(~(np.abs(self.values) <= LARGEST_VALUE))
        content = (self.values if self.cells is None else self.cells)[unusable]
        pairs = zip(unusable.tolist(), map(str, content), strict=True)
        return [(row, cell) for row, cell in pairs if not is_missing(cell)]


def encode_target(column: Column, place: Callable[[int], str], notes: list[str]) -> Floats:
    """The labels, NaN where one is missing. A label is never guessed."""
    name = shown(column.name)
    if column.cells is not None and not column.numeric:
        words = [cell.lower() for cell in column.cells]
        if all(word in _TRUTH or is_missing(word) for word in words):
            notes.append(f"The target {name} was read as 1 for true or yes, and 0 for false or no.")
            return np.array([_TRUTH.get(word, np.nan) for word in words])
    for row, cell in column.spoilt():
        raise ValueError(
            f"the target {name} must hold numbers up to {LARGEST_VALUE:g}, but {place(row)} has "
            f"{shown(cell)}; correct it, empty the cell or name another target"
        )
    return column.values


def encode(column: Column, place: Callable[[int], str], notes: list[str]) -> Features:
    """The features that stand for one column: none, one or several."""

    def note(what: str) -> None:
        notes.append(f"Column {shown(column.name)} {what}.")

    if column.cells is None or column.numeric:
        if spoilt := column.spoilt():
            row, cell = spoilt[0]
            note(
                f"has {counted(len(spoilt), 'cell')} with no usable number, counted as missing; "
                f"the first is {shown(cell)}, on {place(row)}"
            )
        return _filled(column.name, column.values, note)
    filled = [cell for cell in column.cells if not is_missing(cell)]
    if all(_DATE.match(cell) for cell in filled):
        days = _days(column.cells, note)
        return [] if days is None else _filled(column.name, days, note)
    return _indicators(column.name, column.cells, note)


def _filled(name: str, values: Floats, note: Callable[[str], None]) -> Features:
    missing = ~(np.abs(values) <= LARGEST_VALUE)
    if missing.all():
        note("has no values and was left out")
        return []
    if not missing.any():
        return [(name, values)]
    note(
        f"has {counted(int(missing.sum()), 'missing value')}: the median fills in, "
        "and a new 0/1 feature marks where"
    )
    complete = np.where(missing, np.median(values[~missing]), values)
    return [(name, complete), (f"{name} is missing", missing.astype(float))]


def _days(cells: Cells, note: Callable[[str], None]) -> Floats | None:
    """Whole days since 1970, if the dates can be read in just one way."""
    dates = [found and re.sub(r"[/. ]", "-", found[0]) for found in map(_DATE.match, cells)]
    readings = []
    for date_format in _DATE_FORMATS:
        parsed = pd.to_datetime(dates, format=date_format, errors="coerce")
        if parsed.isna().sum() == dates.count(None):
            readings.append(np.asarray((parsed - pd.Timestamp(0)).days, dtype=float))
    if readings and all(np.array_equal(readings[0], other, equal_nan=True) for other in readings):
        note("holds dates, which became whole days since 1970")
        return readings[0]
    note("was left out, because the order of its dates is unclear: write them as 2024-01-31")
    return None


def _indicators(name: str, cells: Cells, note: Callable[[str], None]) -> Features:
    """A 0/1 feature for each value but the commonest. Rare values share one."""
    codes, written = pd.factorize(cells)
    # "None" or "NA" may be a real category, so in text only an empty cell is missing.
    spellings = np.array([spelling(cell).rstrip(".") or cell for cell in written], dtype=object)
    labels = spellings[codes]
    counts = Counter(labels)
    if len(counts) > max(2, len(cells) / 2):
        note(f"was left out, because its {len(counts):,} different texts look like identifiers")
        return []
    if len(counts) == 1:
        note("was left out, because it has the same text in every row")
        return []
    usual, *common = sorted(counts, key=lambda label: (-counts[label], label))[:MOST_LEVELS]
    features = [(f"{name} = {label or '(empty)'}", 1.0 * (labels == label)) for label in common]
    details = ""
    if rare := len(counts) - len(common) - 1:
        features.append((f"{name} = (other)", 1.0 - np.isin(labels, [usual, *common])))
        details += f"; its {counted(rare, 'rarest value')} share one"
    if "" in counts:
        details += f"; {counted(counts[''], 'empty cell')} count as a value"
    if len(written) > len(counts):
        details += "; spellings that differ in case, spacing or a final full stop were merged"
    note(
        f"holds text: its {len(counts):,} values became {counted(len(features), '0/1 feature')}, "
        f"all 0 for the commonest, {shown(usual)}{details}"
    )
    return features
