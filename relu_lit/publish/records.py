"""The files that a finished run leaves, and the versioned record among them."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import nbformat

from relu_lit.publish.errors import PublishError
from relu_lit.publish.folders import RECORD
from relu_lit.publish.handout import portable_bytes
from relu_lit.publish.jobs import Job, Outcome, code_hash, file_hash
from relu_lit.publish.mappings import check_format, json_text, read_mapping
from relu_lit.publish.software import versions
from relu_lit.publish.source import read_notebook
from relu_lit.report.chapter import METADATA_KEY
from relu_lit.report.spreadsheet import inert_csv

FIGURES = "figures"
FORMAT, VERSION = "relu-lit record", 1
CLAIM_FIELDS = ("form", "verdict", "statement", "evidence")

Record = dict[str, Any]


def _outputs(notebook: nbformat.NotebookNode) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each output, after what ``Chapter`` attached to it."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            yield output.get("metadata", {}).get(METADATA_KEY, {}), output


def _reported(notebook: nbformat.NotebookNode, key: str) -> Iterator[tuple[Any, Any]]:
    return ((details[key], output) for details, output in _outputs(notebook) if key in details)


def _save_figures(notebook: nbformat.NotebookNode, folder: Path) -> dict[str, list[str]]:
    """Write the figures, the tables and any other images, and list the names of each."""
    folder.mkdir()
    names: dict[str, list[str]] = {"figures": [], "tables": [], "images": []}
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
    others = (output.get("data", {}) for details, output in _outputs(notebook) if not details)
    for png in (data["image/png"] for data in others if "image/png" in data):
        names["images"].append(f"image-{len(names['images']) + 1}")
        (folder / f"{names['images'][-1]}.png").write_bytes(base64.b64decode(png))
    return names


def table_names(record: Record) -> list[str]:
    """Of the CSV files in the run's figures folder."""
    return record["figures"] + record.get("tables", [])


def _kept(value: Any) -> Any:
    """JSON has no tuples, and only text for keys, so such a value is kept as ``-p`` takes it."""
    return value if json.loads(json.dumps(value)) == value else repr(value)


def save(job: Job, outcome: Outcome, folder: Path) -> Record:
    """Write the notebook, the figures and the record into an empty folder."""
    notebook = nbformat.reads(outcome.notebook, as_version=4)
    (folder / f"{job.chapter}.ipynb").write_bytes(portable_bytes(notebook))
    names = _save_figures(notebook, folder / FIGURES)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "chapter": job.chapter,
        "parameters": {name: _kept(value) for name, value in job.parameters.items()},
        "file_sha256": job.hashes,
        "code_sha256": code_hash(job.notebook),
        "packages": outcome.packages,
        "platform": outcome.platform,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(outcome.seconds, 1),
        **names,
        "csv_sha256": {n: file_hash(folder / FIGURES / f"{n}.csv") for n in table_names(names)},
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


def _first_hashes(record: Record, folder: Path) -> dict[str, str]:
    """Of the CSV files as they were written. An early record leaves that to its notebook."""
    notebook = folder / f"{record['chapter']}.ipynb"
    if "csv_sha256" in record or not notebook.exists():
        return record.get("csv_sha256", {})
    shown = (figure for figure, _ in _reported(read_notebook(notebook), "figure"))
    return {f["name"]: hashlib.sha256(inert_csv(f["csv"]).encode()).hexdigest() for f in shown}


def read_if_whole(folder: Path) -> Record | None:
    """A run's record, unless anything that a sweep gathers from the folder is lost or damaged."""
    try:
        record = read_record(folder / RECORD)
        claims, hashes = record["verdicts"], _first_hashes(record, folder)
        texts = [text for c in claims for text in [*map(c.get, CLAIM_FIELDS), *c["about"]]]
        whole = isinstance(claims, list) and all(isinstance(text, str) for text in texts)
        whole &= hashes.keys() <= set(table_names(record))
        for name in table_names(record):
            content = (folder / FIGURES / f"{name}.csv").read_bytes()
            digest = hashlib.sha256(content).hexdigest()
            whole &= content.endswith(b"\n") and hashes.get(name, digest) == digest
    except (PublishError, OSError, KeyError, TypeError, AttributeError):
        return None
    return record if whole else None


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
