"""A sweep's results, gathered as tidy tables. Each row starts with its point and grid values."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from relu_lit.publish.jobs import Job
from relu_lit.publish.records import FIGURES, Record
from relu_lit.report.spreadsheet import csv_rows, csv_text

POINTS = "points"
POINTS_TABLE, VERDICTS_TABLE = "points.csv", "verdicts.csv"
VERDICT_COLUMNS = ("claim", "about", "form", "verdict", "statement", "evidence")

Row = dict[str, Any]


def _text(rows: list[Row], first_columns: list[str]) -> str:
    columns = dict.fromkeys([*first_columns, *(column for row in rows for column in row)])
    return csv_text([columns, *([row.get(column) for column in columns] for row in rows)])


def _keys(point: str, job: Job) -> Row:
    values = {
        name: " ".join(map(str, value)) if isinstance(value, list) else value
        for name, value in job.parameters.items()
    }
    return {"point": point} | values


def _figure_rows(path: Path, keys: Row) -> Iterator[Row]:
    header, *rows = csv_rows(path.read_bytes().decode("utf-8-sig", errors="replace")) or [[]]
    columns = [f"figure_{column}" if column in keys else column for column in header]
    return (keys | dict(zip(columns, row, strict=False)) for row in rows)


def gathered(
    out: Path, jobs: Mapping[str, Job], finished: Mapping[str, Record], errors: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each table's path within ``out``, and its text. Rows follow the grid's order."""
    keys = {point: _keys(point, job) for point, job in jobs.items()}
    columns = list(next(iter(keys.values())))
    done = {point: finished[point] for point in jobs if point in finished}

    for figure in dict.fromkeys(name for record in done.values() for name in record["figures"]):
        table = f"{FIGURES}/{figure}.csv"
        having = [point for point, record in done.items() if figure in record["figures"]]
        rows = [row for p in having for row in _figure_rows(out / POINTS / p / table, keys[p])]
        yield table, _text(rows, columns)

    rows = []
    for point, record in done.items():
        for number, claim in enumerate(record["verdicts"], start=1):
            listed = claim | {"claim": number, "about": "; ".join(claim["about"])}
            rows.append(keys[point] | {column: listed[column] for column in VERDICT_COLUMNS})
    yield VERDICTS_TABLE, _text(rows, [*columns, *VERDICT_COLUMNS])

    rows = []
    for point in jobs:
        status = "finished" if point in done else "failed" if point in errors else "unfinished"
        seconds = done.get(point, {}).get("seconds")
        state = {"status": status, "seconds": seconds, "error": errors.get(point)}
        rows.append(keys[point] | state)
    yield POINTS_TABLE, _text(rows, columns)
