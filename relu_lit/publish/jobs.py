"""One execution of a chapter, with all that another machine needs to carry it out."""

import hashlib
import platform
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat
from nbformat import NotebookNode

from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import execute
from relu_lit.publish.software import versions
from relu_lit.report.kinds import File
from relu_lit.report.parameters import convert, kind_of


def checked(chapter: str, name: str, value: Any) -> Any:
    """A parameter's converted value. A file's path becomes absolute, from the caller's folder."""
    value = convert(chapter, name, value)
    return str(Path(value).absolute()) if names_a_file(chapter, name, value) else value


def names_a_file(chapter: str, name: str, value: Any) -> bool:
    return isinstance(kind_of(chapter, name), File) and bool(value)


def file_hash(path: str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_hash(notebook: NotebookNode) -> str:
    code = "\0".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    return hashlib.sha256(code.encode()).hexdigest()


@dataclass(frozen=True)
class Job:
    """``parameters`` are checked. ``hashes`` has an entry for each that names a file."""

    chapter: str
    notebook: NotebookNode
    parameters: dict[str, Any]
    hashes: dict[str, str]
    release: str = metadata.version("relu-lit")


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
    parameters, files = dict(job.parameters), {}
    for name, content in (contents or {}).items():
        # The path may come from Windows, and the reader needs the file's own suffix.
        own_name = PurePosixPath(parameters[name].replace("\\", "/")).name
        parameters[name] = f"{name}/{own_name}"
        files[parameters[name]] = content
    began = time.monotonic()
    executed = execute(job.chapter, job.notebook, parameters, files=files, **hooks)
    seconds = time.monotonic() - began
    machine = f"{platform.system()} {platform.machine()}"
    return Outcome(nbformat.writes(executed) + "\n", seconds, packages, machine)
