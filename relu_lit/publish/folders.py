"""Put results into a folder whole or not at all, without harming what is there."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from relu_lit.publish import manifest
from relu_lit.publish.errors import PublishError
from relu_lit.publish.records import RECORD

DRAFT_PREFIX = ".relu-lit-unfinished-"


def _nearest_folder(out: Path) -> Path:
    nearest = next(path for path in [out, *out.parents] if os.path.lexists(path))
    if not nearest.is_dir():
        raise PublishError(f"{nearest} is not a folder; choose another with --out")
    return nearest


def check_writable(out: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=_nearest_folder(out)).close()
    except OSError as error:
        raise PublishError(f"cannot write to {out}: {error.strerror}") from None


def check_free(out: Path, names: Iterable[str]) -> None:
    for name in names:
        if os.path.lexists(out / name):
            raise PublishError(
                f"{out / name} exists; choose another folder with --out, or pass --force"
            )


def write_whole(path: Path, pieces: Iterable[str]) -> None:
    """A reader, or a crash, finds the old content or the new, never a part."""
    draft = path.with_name(f"{DRAFT_PREFIX}{os.getpid()}-{path.name}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def drafted(out: Path, *, force: bool) -> Iterator[Path]:
    """An empty folder whose content moves into ``out`` if the block ends without an error.

    With ``force`` it replaces an earlier run's files and others of the same names, and no more.
    """
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=_nearest_folder(out)) as scratch:
        draft, displaced = Path(scratch, "new"), Path(scratch, "old")
        draft.mkdir()
        yield draft
        manifest.record(draft, manifest.files(draft))
        if not out.exists():
            out.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(out)
            return
        if not force:
            check_free(out, sorted(path.name for path in draft.iterdir()))
        _merge(draft, out, displaced)


def _merge(draft: Path, out: Path, displaced: Path) -> None:
    """The record leaves first and arrives last, so a mixed folder never looks finished."""
    new = manifest.files(draft) | {manifest.MANIFEST}
    old = {name for name in new | manifest.ours(out) if os.path.lexists(out / name)}
    for name in old:
        if (out / name).is_dir() and not (out / name).is_symlink():
            raise PublishError(f"{out / name} is a folder, where a file must go; move it")
    moves = [(out / name, displaced / name) for name in sorted(old, key=lambda n: n != RECORD)]
    moves += [(draft / name, out / name) for name in sorted(new, key=lambda n: n == RECORD)]
    begun = []
    try:
        for origin, target in moves:
            begun.append((origin, target))
            target.parent.mkdir(parents=True, exist_ok=True)
            origin.rename(target)
    except BaseException:
        for origin, target in reversed(begun):
            if not os.path.lexists(origin) and os.path.lexists(target):
                target.rename(origin)
        raise
