"""Put results into a folder whole or not at all, without harming what is there."""

import errno
import os
import tempfile
import uuid
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from relu_lit.publish import manifest
from relu_lit.publish.errors import PublishError

RECORD = "record.json"
DRAFT_PREFIX = ".relu-lit-unfinished-"
OR_FORCE = "exists; choose another folder with --out, or pass --force"
NOT_OURS = "is in the way, and relu-lit did not write it; move it or choose another output folder"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A write that finds the disk full names no file, or only a draft."""
    try:
        yield
    except OSError as error:
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if f"[Errno {number}]" in str(error):  # shutil gathers errors as text
                raise PublishError(f"cannot write to {path}: {os.strerror(number)}") from None
        raise


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with (
        writing(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="relu-lit-", ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder).resolve()


def _nearest_folder(out: Path) -> Path:
    nearest = next(path for path in [out, *out.parents] if os.path.lexists(path))
    if not nearest.is_dir():
        raise PublishError(f"{nearest} is not a folder; choose another")
    return nearest


def check_writable(out: Path) -> None:
    # On Windows, tempfile takes a denial for a name in use, and tries others for hours.
    probe = _nearest_folder(out) / f"{DRAFT_PREFIX}{uuid.uuid4().hex}"
    try:
        probe.mkdir()
        probe.rmdir()
    except OSError as error:
        raise PublishError(f"cannot write to {out}: {error.strerror}") from None


def check_free(
    out: Path, names: Iterable[str], spare: Container[str] = (), complaint: str = OR_FORCE
) -> None:
    """Refuse if writing these names would replace anything but ``spare`` files."""
    for name in sorted(names):
        _nearest_folder((out / name).parent)
        if name not in spare and os.path.lexists(out / name):
            raise PublishError(f"{out / name} {complaint}")


def check_ours(out: Path, names: Iterable[str]) -> None:
    check_free(out, names, manifest.ours(out), NOT_OURS)


def write_new(path: Path, content: bytes) -> None:
    check_free(path.parent, [path.name], complaint="exists; choose another name")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        try:
            path.write_bytes(content)
        except BaseException:
            path.unlink()
            raise


def write_whole(path: Path, pieces: Iterable[str]) -> None:
    """A reader, or a crash, finds the old content or the new, never a part."""
    draft = path.with_name(f"{DRAFT_PREFIX}{os.getpid()}-{path.name}")
    try:
        with writing(path), draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(pieces)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def drafted(out: Path, *, force: bool = False, rebuild: bool = False) -> Iterator[Path]:
    """An empty folder whose content moves into ``out`` if the block ends without an error.

    With ``rebuild`` it replaces what we wrote there before. With ``force`` it also replaces other
    files of the same names, and no more.
    """
    beside = _nearest_folder(out)
    with writing(out), tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=beside) as scratch:
        draft, displaced = Path(scratch, "new"), Path(scratch, "old")
        draft.mkdir()
        yield draft
        names = manifest.files(draft)
        manifest.record(draft, names)
        if not out.exists():
            out.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(out)
            return
        if rebuild:
            check_ours(out, names)
        elif not force:
            check_free(out, [path.name for path in draft.iterdir()])
        _merge(draft, out, displaced)


def _merge(draft: Path, out: Path, displaced: Path) -> None:
    """Whenever we are killed, our files are listed, and a mixed folder has no record."""
    new = manifest.files(draft) | {manifest.MANIFEST}
    old = {name for name in new | manifest.ours(out) if os.path.lexists(out / name)}
    for name in old:
        if (out / name).is_dir() and not (out / name).is_symlink():
            raise PublishError(f"{out / name} is a folder, where a file must go; move it")
    rank = dict.fromkeys(old | new, 1) | {RECORD: 0, manifest.MANIFEST: 2}
    moves = [(out / name, displaced / name) for name in sorted(old, key=rank.__getitem__)]
    moves += [(draft / name, out / name) for name in sorted(new, key=rank.__getitem__)[::-1]]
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
