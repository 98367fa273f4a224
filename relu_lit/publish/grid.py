"""A grid file, as the jobs of a sweep."""

import hashlib
import itertools
import json
import math
from pathlib import Path
from typing import Any

from relu_lit.publish import source
from relu_lit.publish.errors import PublishError
from relu_lit.publish.jobs import Job, checked, file_hash, names_a_file
from relu_lit.publish.mappings import read_mapping
from relu_lit.report.kinds import SEPARATOR_ADVICE, ListOf, Real, Unfit, entries, split_at_thousands
from relu_lit.report.parameters import ParameterError, kind_of

MOST_POINTS = 10_000

Grid = dict[str, list[Any]]


def _is_several(value: Any) -> bool:
    try:
        return isinstance(value, list) or len(entries(value)) > 1
    except Unfit:
        return False


def _axis(chapter: str, name: str, given: Any) -> list[Any]:
    """A list gives the values to try, but one value of a list parameter is itself a list."""
    several = isinstance(given, list)
    if several and isinstance(kind_of(chapter, name), ListOf):
        several = any(map(_is_several, given))
    try:
        values = [checked(chapter, name, value) for value in (given if several else [given])]
    except ParameterError as error:
        unbracketed = isinstance(given, str) and "," in given and "must be" in str(error)
        advice = "; values to sweep over go in [brackets]" if unbracketed else ""
        raise ParameterError(f"{error}{advice}") from None
    if several and isinstance(kind_of(chapter, name), Real) and split_at_thousands(given):
        raise ParameterError(f"{name} has a value that starts with 0; {SEPARATOR_ADVICE}")
    if not values:
        raise ParameterError(f"{name} has no values")
    if len(values) > len(set(map(repr, values))):
        raise ParameterError(f"{name} has the same value twice (decimals take a point)")
    return values


def read_grid(chapter: str, path: Path) -> Grid:
    try:
        grid = {name: _axis(chapter, name, given) for name, given in read_mapping(path).items()}
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None
    size = math.prod(map(len, grid.values()))
    if size > MOST_POINTS:
        raise PublishError(f"{path} has {size} points, and a sweep takes at most {MOST_POINTS}")
    return grid


def point_name(job: Job) -> str:
    """The same for the same values and file contents, in whatever order or folder.

    Stored sweeps find their finished points by it, so it must never change.
    """
    identity = json.dumps([job.chapter, job.parameters | job.hashes], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def points(chapter: str, grid: Grid) -> dict[str, Job]:
    """Every combination of the grid's values, by name. The last parameter varies fastest."""
    notebook = source.read_chapter(chapter)
    paths = {path for name in grid for path in grid[name] if names_a_file(chapter, name, path)}
    hash_of = {path: file_hash(path) for path in paths}
    jobs: dict[str, Job] = {}
    for values in itertools.product(*grid.values()):
        parameters = dict(zip(grid, values, strict=True))
        hashes = {n: hash_of[v] for n, v in parameters.items() if names_a_file(chapter, n, v)}
        job = Job(chapter, notebook, parameters, hashes)
        twin = jobs.setdefault(point_name(job), job)
        for name in hashes:
            if twin.parameters[name] != parameters[name]:
                raise PublishError(
                    f"{twin.parameters[name]} and {parameters[name]} have the same content; "
                    "leave one out of the grid"
                )
    return jobs
