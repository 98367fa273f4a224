"""``relu-lit run``: one chapter, with the reader's parameters."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from relu_lit.publish import folders, records, site
from relu_lit.publish.console import progress, say
from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import code_cells
from relu_lit.publish.jobs import Job, file_hash, perform, prepare
from relu_lit.publish.mappings import read_mapping
from relu_lit.publish.plain import plain
from relu_lit.publish.source import Source, find
from relu_lit.report.claims import FORMS
from relu_lit.report.parameters import ParameterError


def _from_file(source: Source, path: Path) -> tuple[dict, dict]:
    """The values in a parameter file or a record, and the hashes that a record expects."""
    content = read_mapping(path)
    if "format" not in content or ("format" in source.declared and "chapter" not in content):
        return content, {}
    record = records.check_record(content, path)
    if record["chapter"] != source.name:
        raise PublishError(f"{path} records a run of {record['chapter']}, not of {source.name}")
    if changed := records.differences(record, source.notebook):
        say(f"Since {path} was made, {', '.join(changed)}. The numbers may differ.")
    return record["parameters"], record["file_sha256"]


def request(chapter: str, typed: Mapping[str, Any], paths: Iterable[Path] = ()) -> Job:
    """Check everything. A later file overrides an earlier one, and ``typed`` overrides all."""
    source = find(chapter)
    given: dict[str, tuple[Any, str, str | None]] = {}
    for path in paths:
        values, recorded = _from_file(source, path)
        given |= {name: (value, f"{path}: ", recorded.get(name)) for name, value in values.items()}
    given |= {name: (value, "", None) for name, value in typed.items()}

    parameters = {}
    for name, (value, origin, expected_hash) in given.items():
        try:
            value = parameters[name] = source.checked(name, value)
        except ParameterError as error:
            raise ParameterError(f"{origin}{error}") from None
        if expected_hash and source.is_file(name) and value and file_hash(value) != expected_hash:
            raise PublishError(
                f"{origin}{value} has changed since this run; "
                f"to use it as it is now, name it with -p {name}"
            )
    return prepare(source, [parameters])[0]


def run(job: Job, out: Path, *, force: bool = False) -> records.Record:
    notebook, page = f"{job.chapter}.ipynb", f"{job.chapter}.html"
    folders.check_writable(out)
    if job.path and (out / notebook).exists() and (out / notebook).samefile(job.path):
        raise PublishError(f"the result would replace {job.path}; choose another folder with --out")
    if not force:
        folders.check_free(
            out, [records.RECORD, notebook, page, records.FIGURES, *site.PAGE_ASSETS]
        )
    say(f"Running {job.path or job.chapter}")
    with progress(code_cells(job.notebook), "cells") as advance:
        outcome = perform(job, on_cell=advance)
    for name, before in job.hashes.items():
        if file_hash(job.parameters[name]) != before:
            raise PublishError(f"{job.parameters[name]} changed during the run; run it again")
    say("Writing the page")
    with folders.drafted(out, force=force) as draft:
        record = records.save(job, outcome, draft)
        site.render_page(job.chapter, draft / notebook, draft, job.path)
    return record


def summary(record: records.Record, out: Path) -> str:
    chapter = record["chapter"]
    claims = record["verdicts"]
    width = max((len(records.outcome_of(claim)) for claim in claims), default=0)
    lines = [
        f"{records.outcome_of(claim):{width}}  {', '.join(claim['about'])} "
        f"({FORMS[claim['form']]}). {claim['statement']} {claim['evidence']}."
        for claim in claims
    ]
    if record["conclusion"]:
        lines = [plain(record["conclusion"])]
    figures = out / records.FIGURES
    formats = {"figures": "as PNG, PDF and CSV", "images": "as PNG"}
    drawn = "; ".join(
        f"{len(record[key])}, {words}" for key, words in formats.items() if record[key]
    )
    lines += [
        "",
        f"Verdicts  {records.tally(record)}",
        f"Page      {out / f'{chapter}.html'}",
        f"Notebook  {out / f'{chapter}.ipynb'}",
        *[f"Figures   {figures} ({drawn})"] * bool(drawn),
        *(f"Table     {figures / name}.csv" for name in record["tables"]),
        f"Record    {out / records.RECORD} (pass it to -f to repeat this run)",
    ]
    return "\n".join(lines).strip()
