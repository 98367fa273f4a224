"""What the book's parameters accept, read off its notebooks, for notebooks that do not say."""

import json
from pathlib import Path

from relu_lit.report import _book
from relu_lit.report._declarations import declarations
from relu_lit.report.kinds import Kind


def _kinds(notebook: Path) -> dict[str, Kind]:
    cells = json.loads(notebook.read_bytes())["cells"]
    tagged = ("".join(c["source"]) for c in cells if "parameters" in c["metadata"].get("tags", []))
    return {name: line.kind for name, line in declarations(next(tagged, "")).items()}


LIMITS = {name: _kinds(path) for name, path in _book.chapters(_book.source_root()).items()}

SEED, RUNS, SIZES, NOISE_STD, START_STD, STEPSIZE, EXPONENT = (
    LIMITS["well_specified"][name]
    for name in ("seed", "runs", "sizes", "noise_std", "start_std", "stepsize", "exponent")
)
