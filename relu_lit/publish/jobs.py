"""One execution of a notebook, with all that another machine needs to carry it out."""

import hashlib
import platform
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat
from nbformat import NotebookNode

from relu_lit import datasets
from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import execute
from relu_lit.publish.folders import scratch_folder
from relu_lit.publish.handout import without_advice
from relu_lit.publish.software import versions
from relu_lit.publish.source import Source, code, with_parameters
from relu_lit.report.parameters import check_together


def file_hash(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_hash(notebook: NotebookNode) -> str:
    return hashlib.sha256("\0".join(code(without_advice(notebook))).encode()).hexdigest()


@dataclass(frozen=True)
class Job:
    """``parameters`` are checked. ``hashes`` has an entry for each that names a file.

    ``path`` is that of a reader's own notebook, which runs in its folder as it does in Jupyter.
    """

    chapter: str
    notebook: NotebookNode
    parameters: dict[str, Any]
    hashes: dict[str, str]
    release: str = metadata.version("relu-lit")
    path: str = ""


def prepare(source: Source, points: Iterable[Mapping[str, Any]]) -> list[Job]:
    """A job for each set of checked values, unless one of them is sure to fail."""
    hash_of, default_of, check_columns = cache(file_hash), cache(source.default), cache(_read)
    files = list(filter(source.is_file, source.declared))
    reads_a_table = any("read_table(data, target" in cell for cell in code(source.notebook))
    jobs = []
    for given in points:
        values = {n: given[n] if n in given else default_of(n) for n in source.declared}
        check_together(values)
        if reads_a_table and "data" in files and (values.get("target") or values.get("drop")):
            columns = values.get("target", ""), tuple(values.get("drop", ()))
            check_columns(values["data"], *columns, values.get("decimal", "auto"))
        hashes = {name: hash_of(values[name]) for name in files if values[name]}
        jobs.append(Job(source.name, source.notebook, values, hashes, path=str(source.path or "")))
    return jobs


def _read(data: str, target: str, drop: tuple[str, ...], decimal: str) -> None:
    """Only the table itself can tell that a column's name is misspelt."""
    options: dict[str, Any] = {"drop": drop} if drop else {}
    try:
        if data:
            datasets.read_table(data, target, decimal=decimal, **options)
        else:
            datasets.rand_health(target, **options)
    except ValueError as error:
        raise PublishError(str(error)) from None


@dataclass(frozen=True)
class Outcome:
    """The executed notebook as text, and the facts of the machine that executed it."""

    notebook: str
    seconds: float
    packages: dict[str, str]
    platform: str


def perform(job: Job, contents: Mapping[str, bytes] | None = None, **hooks: Any) -> Outcome:
    """Execute the job. Given its files' ``contents`` by parameter, it reads none from disk."""
    packages = versions()
    if packages["relu-lit"] != job.release:
        raise PublishError(f"the worker has relu-lit {packages['relu-lit']}, not {job.release}")
    with scratch_folder() as scratch:
        home = Path(job.path).parent if Path(job.path).is_file() else scratch
        parameters = dict(job.parameters)
        for name, content in (contents or {}).items():
            # The path may come from Windows, and the reader needs the file's own suffix.
            copy = scratch / name / PurePosixPath(parameters[name].replace("\\", "/")).name
            copy.parent.mkdir()
            copy.write_bytes(content)
            parameters[name] = str(copy.relative_to(scratch) if home == scratch else copy)
        began = time.monotonic()
        executed = execute(job.chapter, with_parameters(job.notebook, parameters), home, **hooks)
        seconds = time.monotonic() - began
    executed = with_parameters(executed, job.parameters)  # the user's paths, not the copies'
    executed.metadata.papermill["parameters"] = job.parameters
    machine = f"{platform.system()} {platform.machine()}"
    return Outcome(nbformat.writes(executed) + "\n", seconds, packages, machine)
