"""A table of features and one target, from text or from arrays."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relu_lit import _checks
from relu_lit._checks import Floats
from relu_lit._text import spelling
from relu_lit.datasets import _files, _numbers
from relu_lit.datasets._encoding import Column, encode, encode_target
from relu_lit.datasets._files import FilePath, counted, shown
from relu_lit.datasets._grid import split_cells

MOST_COLUMNS = 50_000
_MARKS = {"auto": "", "point": ".", "comma": ","}


@dataclass(frozen=True, eq=False)
class Table:
    """Finite features ``X`` and labels ``y``. ``notes`` lists all that was changed or left out."""

    name: str
    X: Floats = field(repr=False)
    y: Floats = field(repr=False)
    features: tuple[str, ...]
    target: str
    notes: tuple[str, ...]


def read_table(path: FilePath, target: str | int = "", *, decimal: str = "auto") -> Table:
    """Read a CSV, TXT, NPY or NPZ file, and split off its target.

    ``target`` is a column's name, in any letter case, or its position from 0. By default it is
    the column or array named y, or else the last. ``decimal``, "point" or "comma", settles
    numbers such as 1,234 where the file does not. A file that cannot be read in just one way
    raises ``ValueError``, which names the cause.
    """
    if decimal not in _MARKS:
        _checks.refuse("decimal", decimal, "one of " + ", ".join(_MARKS))
    notes: list[str] = []
    target = str(target)
    with _files.naming(path):
        content = _files.load(path, notes, target)
        try:
            if isinstance(content, str):
                grid = split_cells(content, notes, target)
                _check_width(len(grid.names))
                cells = list(grid.cells.T)
                values = _numbers.read_columns(cells, grid.lines, grid.separator, _MARKS[decimal])
                columns = list(map(Column, grid.names, values, cells))
                return _table(Path(path).name, columns, target, notes, "line", grid.lines)
            columns = _array_columns(content, target, notes, _MARKS[decimal])
            return _table(Path(path).name, columns, target, notes)
        except _numbers.AmbiguousDecimal as error:
            raise ValueError(f"{error}; set decimal to point or comma") from None


def rand_health(target: str | int = "") -> Table:
    """The RAND Health Insurance Experiment: a public-domain table that ships with statsmodels.

    The default target, ``mdvis``, counts a person's visits to a doctor.

    >>> rand_health().X.shape
    (20190, 9)
    """
    from statsmodels.datasets import randhie  # slow to import

    frame = randhie.load_pandas().data
    columns = [Column(name, frame[name].to_numpy(dtype=float)) for name in frame]
    return _table("RAND Health Insurance Experiment", columns, str(target) or "mdvis", [])


def _check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}")


def _table(
    name: str,
    columns: list[Column],
    target: str,
    notes: list[str],
    unit: str = "row",
    lines: list[int] | None = None,
) -> Table:
    if len(columns) < 2:
        raise ValueError("it has one column, but a table needs a target and at least one feature")
    chosen = columns.pop(_find_target([column.name for column in columns], target, notes))
    numbering = np.arange(len(chosen.values)) if lines is None else np.array(lines)

    def places(numbers: NDArray[Any]) -> Callable[[int], str]:
        return lambda row: f"{unit} {numbers[row]}"

    y = encode_target(chosen, places(numbering), notes)
    labelled = ~np.isnan(y)
    if not labelled.any():
        raise ValueError(f"the target {shown(chosen.name)} has no values")
    if not labelled.all():
        notes.append(
            f"Left out for want of a target: {counted(int((~labelled).sum()), 'row')}, "
            f"first {places(numbering)(int(labelled.argmin()))}."
        )
    place, features = places(numbering[labelled]), []
    for column in columns:
        features += encode(column.rows(labelled), place, notes)
        _files.check_cells(len(features) * int(labelled.sum()), "its 0/1 features bring it past")
    if not features:
        raise ValueError("no column can serve as a feature. " + " ".join(notes[-3:]))
    names, values = zip(*features, strict=True)
    return Table(name, np.column_stack(values), y[labelled], names, chosen.name, tuple(notes))


def _matches(names: list[str], target: str) -> list[int]:
    exact = [j for j, name in enumerate(names) if name == target]
    return exact or [j for j, name in enumerate(names) if spelling(name) == spelling(target)]


def _find_target(names: list[str], target: str, notes: list[str]) -> int:
    matches = _matches(names, target or "y")
    if not target.strip():
        position = matches[-1] if matches else len(names) - 1
        notes.append(f"No target was named, so it is column {shown(names[position])}.")
        return position
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(
            f"the target {shown(target)} names {len(matches)} columns; "
            f"give its position instead: {' or '.join(map(str, matches))}"
        )
    if re.fullmatch(r"-?\d{1,9}", target) and -len(names) <= int(target) < len(names):
        notes.append(f"Counting from 0, column {target} is {shown(names[int(target)])}.")
        return int(target) % len(names)
    by_spelling = {spelling(name): name for name in names}
    close = difflib.get_close_matches(spelling(target), by_spelling, n=1)
    listed = ", ".join(map(shown, names[:12])) + ", …" * (len(names) > 12)
    hint = f"did you mean {shown(by_spelling[close[0]])}?" if close else f"it has {listed}"
    raise ValueError(f"no column is named {shown(target)}; {hint}")


def _array_columns(arrays: _files.Arrays, target: str, notes: list[str], mark: str) -> list[Column]:
    """The columns of every array that has as many rows as the target."""
    tabular = [name for name, array in arrays.items() if array.ndim in (1, 2) and array.size]
    if not tabular:
        shapes = ", ".join(str(array.shape) for array in arrays.values())
        raise ValueError(f"it must hold rows and columns, not shape {shapes}")
    named = [tabular[j] for j in _matches(tabular, target or "y")]
    rows = len(arrays[named[0] if named else max(tabular, key=lambda name: arrays[name].size)])
    columns: list[tuple[str, NDArray[Any]]] = []
    for name, array in arrays.items():
        if name not in tabular or len(array) != rows:
            notes.append(
                f"Array {shown(name)} was left out: its shape is {array.shape}, "
                f"and the table has {counted(rows, 'row')}."
            )
        elif array.dtype.names:
            columns += [(field, array[field]) for field in array.dtype.names]
        elif array.size == rows:
            columns.append((name or "0", array.ravel()))
        else:
            _check_width(len(columns) + array.shape[1])
            label = "{1}" if len(arrays) == 1 else "{0}[{1}]"
            columns += [(label.format(name, j), values) for j, values in enumerate(array.T)]
    if len(columns) < 2 and notes:
        raise ValueError("its arrays differ in their number of rows. " + notes[0])
    return [_array_column(name, values, mark) for name, values in columns]


def _array_column(name: str, values: NDArray[Any], mark: str) -> Column:
    if values.ndim > 1 or values.dtype.kind not in "biufUSM":
        raise ValueError(
            f"column {shown(name)} must hold real numbers, text or dates, one to a row, "
            f"not {values.dtype} of shape {values.shape}"
        )
    if values.dtype.kind in "biuf":
        return Column(name, values.astype(np.float64))
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "backslashreplace")
    cells = np.strings.strip(values.astype(str)).astype(object)
    return Column(name, _numbers.read_columns([cells], range(len(cells)), "", mark)[0], cells)
