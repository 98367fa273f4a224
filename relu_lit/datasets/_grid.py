"""Delimited text as a grid of cells: the separator, the header and the lines around the table."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from relu_lit._checks import Integers
from relu_lit._text import spelling
from relu_lit.datasets._files import check_cells, counted, shown
from relu_lit.datasets._numbers import Cells, all_fractional, is_missing, is_number

_SEPARATORS = "\t;|,"  # on a tie the first wins: a comma may be a decimal mark
_ONE_COLUMN = "\x1f"  # a separator that occurs nowhere
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 200, 200
_TOTALS = {"total", "totals", "grand total", "sum"}


class Grid(NamedTuple):
    """``cells`` holds the data rows, and ``lines`` their places in the file."""

    names: list[str]
    cells: Cells
    lines: list[int]
    separator: str


def split_cells(text: str, notes: list[str], target: str = "") -> Grid:
    """``target``, a column's name, settles which of several rows is the header."""
    text = _without_comments(text, target)
    if not text.strip():
        raise ValueError("it is empty")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!]|<html|<table)', text):
        raise ValueError("it looks like JSON, XML or HTML; save it as CSV")
    try:
        if declared := re.match(r'(?i)"?sep=(.)"?.*', text):
            separator, text = declared[1], text[declared.end() :]
        else:
            separator = _separator(text)
        cells, widths, lines = _split(text, separator)
    except (csv.Error, pd.errors.ParserError):
        raise ValueError("a quotation mark opens a field and never closes it") from None
    filled = (cells != "").any(axis=1)
    if not filled.any():
        raise ValueError("it is empty")
    cells, widths, lines = cells[filled], widths[filled], lines[filled]

    header, start = _find_header(cells, target)
    stop = _find_end(cells, start)
    if start == stop:
        raise ValueError("it has a header but no rows of data")
    for row in (*range(start), *range(stop, len(cells))):
        if row != header:
            content = shown(" ".join(filter(None, cells[row])))
            notes.append(f"Line {lines[row]} is not data and was skipped: {content}.")
    _check_widths(cells, widths, lines, start if header is None else header, range(start, stop))

    body = cells[start:stop]
    names = [""] * body.shape[1] if header is None else cells[header].tolist()
    kept = [j for j, name in enumerate(names) if name or any(body[:, j])]
    if header is None:
        kept = list(range(kept[-1] + 1))
        notes.append("No header was found, so the columns are numbered from 0.")
    elif len(kept) > 1 and _is_row_counter(names[kept[0]], body[:, kept[0]]):
        notes.append("The first column has no name and only counts the rows. It was left out.")
        kept = kept[1:]
    names = [names[j] or str(position) for position, j in enumerate(kept)]
    return Grid(names, body[:, kept], lines[start:stop].tolist(), separator)


def _without_comments(text: str, target: str) -> str:
    """Empty the code fences and the leading comments, but for the last: it may be the header."""
    if "```" in text:
        text = re.sub(r"(?m)^```\w*$", "", text)
    if not target.startswith("#") and (comments := re.match(r"((?:#.*\n)*)# +", text)):
        return "\n" * comments[1].count("\n") + text[comments.end() :]
    return text


def _records(text: str, separator: str) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _single_spaced(text: str) -> str:
    return "\n".join(line.replace("\t", " ").strip(" ") for line in text.split("\n"))


def _separator(text: str) -> str:
    """The separator that cuts the most lines into the same number of fields."""
    lines = list(islice(filter(str.strip, io.StringIO(text)), _SAMPLED_ROWS))
    if _is_one_column([line.strip() for line in lines]):
        return _ONE_COLUMN
    sample = "".join(lines)
    fits = {separator: _fit(sample, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda separator: fits[separator][:2])
    spaces = _fit(_single_spaced(sample), " ")
    if not fits[best].has_numbers or (best == "\t" and spaces.all_numbers > fits[best].all_numbers):
        best = " " if spaces.has_numbers else best
    return _ONE_COLUMN if best != " " and not fits[best].agreeing_lines else best


class _Fit(NamedTuple):
    has_numbers: bool = False  # a separator that lies inside text or dates leaves none
    agreeing_lines: int = 0
    all_numbers: bool = False


def _fit(sample: str, separator: str) -> _Fit:
    try:
        rows = list(_records(sample, separator))
    except csv.Error:  # one very long line, which another separator cuts
        return _Fit()
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _Fit()
    lower = [row[:_SAMPLED_COLUMNS] for row in rows[len(rows) // 2 :]]
    numbers = [is_number(cell.strip()) for row in lower for cell in row if not is_missing(cell)]
    cuts_most = 2 * sum(len(row) > 1 for row in lower) >= len(lower)
    return _Fit(cuts_most and any(numbers), max(widths.values()), all(numbers))


def _is_one_column(lines: list[str]) -> bool:
    """Whether each line is one number, whose commas and spaces then separate nothing."""
    first = next((row for row, line in enumerate(lines) if is_number(line.strip('"'))), None)
    if first is None:
        return False
    body = [line for line in lines[first:] if not is_missing(line)]
    if 2 * sum(is_number(line.strip('"')) for line in body) <= len(lines) - min(first, 5):
        return False
    for mark in ", ":
        counts = {line.count(mark) for line in body}
        if counts != {0} and first and mark in lines[first - 1]:
            return False  # the header has several fields too
        if len(counts) == 1 and counts != {0} and not first:
            return mark == "," and any(re.search(r",0\d", line) for line in body)
    return True


def _split(text: str, separator: str) -> tuple[Cells, Integers, Integers]:
    """Every record's cells, its number of fields and its last line.

    pandas pads a short row without a word, so the fields are counted separately.
    """
    text = _single_spaced(text) if separator == " " else text
    reader = _records(text, separator)
    widths, lines = np.array([(len(record), reader.line_num) for record in reader] or [(0, 0)]).T
    check_cells(len(widths) * int(widths.max()))
    if not widths.any():
        raise ValueError("it is empty")
    if widths.max() > 10 * len(widths) + 1000:  # pandas spends its time on each column
        frame = pd.DataFrame(list(_records(text, separator)), dtype=object).fillna("")
    else:
        frame = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(widths.max()),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    cells = np.frompyfunc(str.strip, 1, 1)(frame.to_numpy())
    return cells, widths[: len(cells)], lines[: len(cells)]


def _find_header(cells: Cells, target: str) -> tuple[int | None, int]:
    """The header's row, if any, and the first row of data.

    A header has words where the columns below it have numbers.
    """
    top = cells[:_SAMPLED_ROWS]
    edges = top
    if top.shape[1] > _SAMPLED_COLUMNS:
        edges = np.hstack([top[:, : _SAMPLED_COLUMNS // 2], top[:, -_SAMPLED_COLUMNS // 2 :]])
    numbers = np.vectorize(is_number, otypes=[bool])(edges)
    words = ~numbers & ~np.vectorize(is_missing, otypes=[bool])(edges)
    lower = slice(len(top) // 2, None)
    numeric = numbers[lower].any(axis=0) & (numbers[lower].sum(0) >= words[lower].sum(0))
    if not numeric.any():
        numeric = numbers.any(axis=0)
    if not numeric.any():
        return 0, 1
    numbers, words = numbers[:, numeric].sum(axis=1), words[:, numeric].sum(axis=1)
    filled = (edges != "").sum(axis=1)
    plainly_data = (words == 0) & (2 * numbers > numeric.sum()) & (2 * filled > filled.max())
    first = int(np.argmax(plainly_data if plainly_data.any() else numbers))
    if top[0].tolist() == ["0", "1"] and any(map(all_fractional, top[1:].T)):
        return 0, 1  # pandas' names again: as data they would be written 0.0 and 1.0
    for row in range(min(first + 1, len(top) - 1)):
        named = target in top[row] and target.isdecimal() and int(target) >= top.shape[1]
        if named or (_counts_columns(top[row]) and not _counts_columns(top[row + 1])):
            return row, row + 1

    def merit(row: int) -> tuple[bool, int, int]:
        named = bool(target) and spelling(target) in map(spelling, top[row])
        return named and 2 * filled[row] > filled.max(), len(set(top[row]) - {""}), words[row]

    candidates = [row for row in range(first) if words[row] and 2 * filled[row] >= filled.max()]
    # Mostly numbers make a row of data with a spoilt cell, unless the row names the target.
    candidates = [row for row in candidates if words[row] >= numbers[row] or merit(row)[0]]
    if not candidates:
        return None, int(np.argmax((numbers > 0) | ((words == 0) & (filled == filled.max()))))
    header = max(candidates, key=lambda row: (not numbers[row], merit(row)))
    if merit(best := max(candidates, key=merit))[0]:
        header = best
    start = header + 1
    while start < first and words[start] and not numbers[start]:  # units, or a second header
        if words[start] == 1 and any(map(is_number, " ".join(edges[start, numeric]).split())):
            break  # a spoilt value, such as "about 12"
        start += 1
    return header, start


def _counts_columns(row: Cells) -> bool:
    """Whether a row names its columns 0, 1, 2, as pandas does, or by successive years."""
    if len(row) > 1 and not row[0] and row[1:].tolist() == [str(j) for j in range(len(row) - 1)]:
        return True
    numbers = [cell for cell in row if is_number(cell)]
    if len(numbers) < 3 or not re.fullmatch(r"0|(19|20)\d\d", numbers[0]):
        return False
    return numbers == [str(int(numbers[0]) + j) for j in range(len(numbers))]


def _find_end(cells: Cells, start: int) -> int:
    """The row after the last one of data. Footnotes and a row of totals are not data."""
    stop = len(cells)
    while stop > start + 1 and cells.shape[1] > 1:
        label, *rest = cells[stop - 1]
        footnote = not any(rest) and not is_number(label) and not is_missing(label)
        total = spelling(label).rstrip(":") in _TOTALS and label not in cells[start : stop - 1, 0]
        if not (footnote or total):
            break
        stop -= 1
    return stop


def _check_widths(cells: Cells, widths: Integers, lines: Integers, first: int, rows: range) -> None:
    """A row with too few or too many fields has its values under the wrong names."""
    needed = int(np.flatnonzero(cells[first] != "")[-1]) + 1
    body = slice(rows.start, rows.stop)
    wrong = (widths[body] < needed) | (cells[body, widths[first] :] != "").any(axis=1)
    for row in np.flatnonzero(wrong)[:1] + rows.start:
        cause = "put quotes round any value that holds the separator"
        if widths[row] < needed:
            cause = "write a missing value as an empty field"
        raise ValueError(
            f"line {lines[row]} has {counted(widths[row], 'field')}, but line {lines[first]} has "
            f"{widths[first]}; {cause}"
        )


def _is_row_counter(name: str, cells: Cells) -> bool:
    """The index that pandas and R write before the first column."""
    if name not in ("", "Unnamed: 0"):
        return False
    return all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells)
