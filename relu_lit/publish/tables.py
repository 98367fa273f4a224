"""A sweep's results, gathered as tidy tables. Each row starts with its point and grid values.

The tables come in pieces, a point at a time, so that a large sweep is never held in memory.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from relu_lit.publish.jobs import Job
from relu_lit.publish.records import CLAIM_FIELDS, FIGURES, Record, table_names
from relu_lit.report.spreadsheet import csv_rows, csv_text

POINTS = "points"
POINTS_TABLE, VERDICTS_TABLE = "points.csv", "verdicts.csv"


def _spelled(value: Any) -> Any:
    """As ``-p`` takes it back."""
    if not isinstance(value, list):
        return value
    numeric = all(isinstance(entry, int | float) for entry in value)
    return f"[{' '.join(map(str, value))}]" if numeric else repr(value)


def _rows(path: Path) -> list[list[str]]:
    return csv_rows(path.read_bytes().decode("utf-8-sig", "replace")) or [[]]


class Tables:
    """Rows follow the grid's order, whichever point finished first."""

    def __init__(
        self,
        out: Path,
        varied: list[str],
        jobs: Mapping[str, Job],
        finished: Mapping[str, Record],
        errors: Mapping[str, str],
    ) -> None:
        self.out, self.errors = out, errors
        self.finished = {point: finished[point] for point in jobs if point in finished}
        self.key_names = ["point", *varied]
        self.keys = {
            p: [p, *(_spelled(job.parameters[n]) for n in varied)] for p, job in jobs.items()
        }

    def by_path(self) -> dict[str, Iterator[str]]:
        names = (name for record in self.finished.values() for name in table_names(record))
        figures = {f"{FIGURES}/{name}.csv": self._figure(name) for name in dict.fromkeys(names)}
        return figures | {VERDICTS_TABLE: self._verdicts(), POINTS_TABLE: self._points()}

    def _points(self) -> Iterator[str]:
        yield csv_text([[*self.key_names, "status", "seconds", "error"]])
        for point, keys in self.keys.items():
            record, error = self.finished.get(point, {}), self.errors.get(point)
            status = "finished" if record else "failed" if error else "unfinished"
            yield csv_text([[*keys, status, record.get("seconds"), error]])

    def _verdicts(self) -> Iterator[str]:
        yield csv_text([[*self.key_names, "claim", "about", *CLAIM_FIELDS]])
        for point, record in self.finished.items():
            for number, claim in enumerate(record["verdicts"], start=1):
                fields = [claim[field] for field in CLAIM_FIELDS]
                yield csv_text([[*self.keys[point], number, "; ".join(claim["about"]), *fields]])

    def _figure(self, name: str) -> Iterator[str]:
        paths = {
            point: self.out / POINTS / point / FIGURES / f"{name}.csv"
            for point, record in self.finished.items()
            if name in table_names(record)
        }
        columns = list(dict.fromkeys(c for path in paths.values() for c in _rows(path)[0]))
        titles = [f"figure_{column}" if column in self.key_names else column for column in columns]
        yield csv_text([[*self.key_names, *titles]])
        for point, path in paths.items():
            header, *rows = _rows(path)
            cells = (dict(zip(header, row, strict=False)) for row in rows)
            yield csv_text([*self.keys[point], *map(row.get, columns)] for row in cells)
