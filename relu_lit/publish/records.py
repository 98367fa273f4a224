"""The files that a finished run leaves, and the versioned record among them."""

import base64
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import nbformat

from relu_lit.publish.errors import PublishError
from relu_lit.publish.jobs import Job, Outcome, code_hash
from relu_lit.publish.mappings import check_format, json_text, read_mapping
from relu_lit.publish.software import versions
from relu_lit.report.chapter import METADATA_KEY
from relu_lit.report.parameters import kinds
from relu_lit.report.spreadsheet import inert_csv

RECORD = "record.json"
FIGURES = "figures"
FORMAT, VERSION = "relu-lit record", 1

Record = dict[str, Any]


def _reported(notebook: nbformat.NotebookNode, key: str) -> Iterator[tuple[Any, Any]]:
    """What ``Chapter`` attached under this key, with the output that carries it."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            details = output.get("metadata", {}).get(METADATA_KEY, {})
            if key in details:
                yield details[key], output


def _save_figures(notebook: nbformat.NotebookNode, folder: Path) -> dict[str, list[str]]:
    """Write the figures and the tables, and list the names of each."""
    folder.mkdir()
    names: dict[str, list[str]] = {"figures": [], "tables": []}
    for key in ("figure", "table"):
        for shown, output in _reported(notebook, key):
            name = shown["name"]
            if Path(name).name != name or (folder / f"{name}.csv").exists():
                raise PublishError(
                    f"each {key} needs a plain file name of its own, unlike {name!r}"
                )
            names[f"{key}s"].append(name)
            (folder / f"{name}.csv").write_bytes(inert_csv(shown["csv"]).encode())
            if key == "figure":
                (folder / f"{name}.png").write_bytes(base64.b64decode(output.data["image/png"]))
                (folder / f"{name}.pdf").write_bytes(base64.b64decode(shown["pdf"]))
    return names


def table_names(record: Record) -> list[str]:
    """Of the CSV files in the run's figures folder."""
    return record["figures"] + record.get("tables", [])


def save(job: Job, outcome: Outcome, folder: Path) -> Record:
    """Write the notebook, the figures and the record into an empty folder."""
    notebook = nbformat.reads(outcome.notebook, as_version=4)
    (folder / f"{job.chapter}.ipynb").write_bytes(outcome.notebook.encode())
    used, _ = next(_reported(notebook, "parameters"))
    record = {
        "format": FORMAT,
        "version": VERSION,
        "chapter": job.chapter,
        # The user's paths, not those of a worker's copies.
        "parameters": {
            name: (job.parameters if name in job.hashes else used)[name]
            for name in kinds(job.chapter)
        },
        "file_sha256": job.hashes,
        "code_sha256": code_hash(job.notebook),
        "packages": outcome.packages,
        "platform": outcome.platform,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(outcome.seconds, 1),
        **_save_figures(notebook, folder / FIGURES),
        "verdicts": [claim for claim, _ in _reported(notebook, "claim")],
        "conclusion": "\n\n".join(text for text, _ in _reported(notebook, "conclusion")),
    }
    (folder / RECORD).write_bytes(json_text(record).encode())
    return record


def check_record(content: dict[str, Any], path: Path) -> Record:
    """The content, if it has what repeating a run needs."""
    check_format(content, FORMAT, VERSION, path)
    for key, expected in [("chapter", str), ("parameters", dict), ("file_sha256", dict)]:
        if not isinstance(content.get(key), expected):
            raise PublishError(f"{path} is damaged: it has no usable {key!r}")
    return content


def read_record(path: Path) -> Record:
    return check_record(read_mapping(path), path)


def differences(record: Record, notebook: nbformat.NotebookNode) -> list[str]:
    """What has changed since the record was made that could change its numbers."""
    then = record["packages"] if isinstance(record.get("packages"), dict) else {}
    changed = [
        f"{name} {then[name]} is now {now}"
        for name, now in versions().items()
        if then.get(name, now) != now
    ]
    if record.get("code_sha256") != code_hash(notebook):
        changed.append("the chapter's code has changed")
    return changed


def outcome_of(claim: dict[str, Any]) -> str:
    """A verdict, worded so that a counterexample does not read as a fault."""
    if claim.get("undecided"):
        return "undecided"
    declared = claim["form"] == "counterexample" and claim["verdict"] == "fails"
    return "fails, as declared" if declared else claim["verdict"]


def tally(record: Record) -> str:
    counts = Counter(map(outcome_of, record["verdicts"]))
    return "; ".join(f"{verdict}: {count}" for verdict, count in counts.items()) or "no claims"
