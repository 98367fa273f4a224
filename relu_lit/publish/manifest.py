"""Which files of an output folder we wrote, so that a rebuild touches no others."""

import json
from collections.abc import Iterable
from pathlib import Path

MANIFEST = ".relu-lit-files.json"
VERSION = 1


def files(folder: Path) -> set[str]:
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in found} - {MANIFEST}


def ours(folder: Path) -> set[str]:
    try:
        listed = set(json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return listed & files(folder)


def record(folder: Path, names: Iterable[str]) -> None:
    listing = json.dumps({"version": VERSION, "files": sorted(names)}, indent=0)
    (folder / MANIFEST).write_text(listing, encoding="utf-8")
