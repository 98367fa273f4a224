"""Which files of an output folder we wrote, so that a rebuild touches no others."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from relu_lit.publish.errors import PublishError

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


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Refuse if writing these names would replace something that we did not write."""
    replaceable = ours(folder)
    for name in sorted(names):
        path = folder / name
        blocking = [parent for parent in path.parents if parent.is_file()]
        if name not in replaceable and (path.exists() or path.is_symlink()):
            blocking.append(path)
        if blocking:
            raise PublishError(
                f"{blocking[0]} is in the way, and relu-lit did not write it; "
                "move it or choose another output folder"
            )


def install(built: Path, folder: Path) -> None:
    """Move what was built into ``folder``, in place of what we put there before."""
    new, old = files(built), ours(folder)
    check_free(folder, new)
    folder.mkdir(parents=True, exist_ok=True)
    record(folder, old | new)  # first, so that an interrupted move can be repeated
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True)
        shutil.move(built / name, folder / name)
    for name in old - new:
        (folder / name).unlink()
    record(folder, new)
