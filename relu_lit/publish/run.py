"""``relu-lit run``: one chapter, with the reader's parameters."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from relu_lit.publish import folders, records, site, source
from relu_lit.publish.console import progress, say
from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import code_cells
from relu_lit.publish.jobs import Job, checked, file_hash, names_a_file, perform
from relu_lit.publish.mappings import read_mapping
from relu_lit.publish.plain import plain
from relu_lit.report.claims import FORMS
from relu_lit.report.parameters import ParameterError, check_together


def _from_file(chapter: str, notebook: NotebookNode, path: Path) -> tuple[dict, dict]:
    """The values in a parameter file or a record, and the hashes that a record expects."""
    content = read_mapping(path)
    if "format" not in content:
        return content, {}
    record = records.check_record(content, path)
    if record["chapter"] != chapter:
        raise PublishError(f"{path} records a run of {record['chapter']}, not of {chapter}")
    if changed := records.differences(record, notebook):
        say(f"Since {path} was made, {', '.join(changed)}. The numbers may differ.")
    return record["parameters"], record["file_sha256"]


def request(chapter: str, typed: Mapping[str, Any], paths: Iterable[Path] = ()) -> Job:
    """Check everything. A later file overrides an earlier one, and ``typed`` overrides all."""
    notebook = source.read_chapter(chapter)
    given: dict[str, tuple[Any, str, str | None]] = {}
    for path in paths:
        values, recorded = _from_file(chapter, notebook, path)
        given |= {name: (value, f"{path}: ", recorded.get(name)) for name, value in values.items()}
    given |= {name: (value, "", None) for name, value in typed.items()}

    parameters, hashes = {}, {}
    for name, (value, origin, expected_hash) in given.items():
        try:
            parameters[name] = checked(chapter, name, value)
        except ParameterError as error:
            raise ParameterError(f"{origin}{error}") from None
        if names_a_file(chapter, name, parameters[name]):
            hashes[name] = file_hash(parameters[name])
            if expected_hash not in (None, hashes[name]):
                raise PublishError(
                    f"{origin}{parameters[name]} has changed since this run; "
                    f"to use it as it is now, name it with -p {name}"
                )
    declared = source.declared_parameters(notebook)
    check_together({name: line.default for name, line in declared.items()} | parameters)
    return Job(chapter, notebook, parameters, hashes)


def run(job: Job, out: Path, *, force: bool = False) -> records.Record:
    notebook, page = f"{job.chapter}.ipynb", f"{job.chapter}.html"
    folders.check_writable(out)
    if not force:
        folders.check_free(out, [records.RECORD, notebook, page, records.FIGURES])
        folders.check_free(out, site.PAGE_ASSETS)
    say(f"Running {job.chapter}")
    with progress(job.chapter, code_cells(job.notebook) + bool(job.parameters), "cells") as bar:
        outcome = perform(job, on_cell=bar.update)
    for name, before in job.hashes.items():
        if file_hash(job.parameters[name]) != before:
            raise PublishError(f"{job.parameters[name]} changed during the run; run it again")
    say("Writing the page")
    with folders.drafted(out, force=force) as draft:
        record = records.save(job, outcome, draft)
        site.render_page(job.chapter, draft / notebook, draft)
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
    lines += [
        "",
        f"Verdicts  {records.tally(record)}",
        f"Page      {out / f'{chapter}.html'}",
        f"Notebook  {out / f'{chapter}.ipynb'}",
        f"Figures   {out / records.FIGURES} ({len(record['figures'])}, as PNG, PDF and CSV)",
        *(f"Table     {out / records.FIGURES / name}.csv" for name in record["tables"]),
        f"Record    {out / records.RECORD} (pass it to -f to repeat this run)",
    ]
    return "\n".join(lines)
