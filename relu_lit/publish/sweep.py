"""``relu-lit sweep``: a chapter at every point of a grid, in a folder that can be resumed."""

from concurrent.futures import CancelledError, Future, as_completed
from contextlib import ExitStack
from pathlib import Path

from relu_lit.publish import folders, records, workers
from relu_lit.publish.console import progress, say
from relu_lit.publish.errors import PublishError
from relu_lit.publish.grid import Grid, points
from relu_lit.publish.mappings import check_format, json_text, read_mapping
from relu_lit.publish.records import FIGURES, RECORD
from relu_lit.publish.source import Source
from relu_lit.publish.tables import POINTS, POINTS_TABLE, VERDICTS_TABLE, Tables

SWEEP = "sweep.json"
FORMAT, VERSION = "relu-lit sweep", 1


def _reason(error: Exception) -> str:
    if isinstance(error, CancelledError):
        return "the Dask scheduler went away, or cancelled it"
    kind = "" if isinstance(error, PublishError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())


class Sweep:
    """A point is finished once its folder holds a record. All else is derived from those."""

    def __init__(self, source: Source, grid: Grid, out: Path, *, force: bool = False) -> None:
        self.chapter, self.grid, self.out, self.force = source.name, grid, out, force
        self.jobs = points(source, grid)
        self.errors: dict[str, str] = {}
        folders.check_writable(out)
        self._written = self._earlier_tables()
        found = {point: records.read_if_whole(out / POINTS / point) for point in self.jobs}
        self.finished = {point: record for point, record in found.items() if record}

    def _earlier_tables(self) -> set[str]:
        """Check that the folder is free, or holds a part of this sweep, and list its tables."""
        path = self.out / SWEEP
        if not path.exists():
            if not self.force:
                folders.check_free(self.out, [POINTS, POINTS_TABLE, VERDICTS_TABLE, FIGURES])
            return set()
        try:
            earlier = read_mapping(path)
            check_format(earlier, FORMAT, VERSION, path)
            if not all(isinstance(earlier.get(key), list) for key in ("points", "tables")):
                raise PublishError(f"{path} is damaged")
        except PublishError as error:
            if self.force:
                return set()
            raise PublishError(f"{error}; or pass --force to replace it") from None
        dropped = [point for point in earlier["points"] if str(point) not in self.jobs]
        kept = [point for point in dropped if (self.out / POINTS / str(point) / RECORD).exists()]
        if kept and not self.force:
            raise PublishError(
                f"{self.out} holds another sweep: this notebook, grid and files leave out "
                f"{len(kept)} of its finished points; choose another folder with --out, "
                "or pass --force to replace its tables"
            )
        present = {f"{FIGURES}/{table.name}" for table in (self.out / FIGURES).glob("*.csv")}
        return set(map(str, earlier["tables"])) & (present | {POINTS_TABLE, VERDICTS_TABLE})

    def run(self, local_workers: int, dask_address: str | None = None) -> None:
        """Run the unfinished points. The tables are gathered however this ends."""
        waiting = {point: job for point, job in self.jobs.items() if point not in self.finished}
        self._introduce()
        if not waiting:
            return self._gather()
        contents = workers.read_files(waiting.values())
        place = (
            workers.local(local_workers, contents)
            if dask_address is None
            else workers.cluster(dask_address, contents)
        )
        with ExitStack() as afterwards, place as submit:
            self._gather()  # so that even a killed sweep says which points it lacks
            afterwards.callback(self._gather)
            futures = {submit(job): point for point, job in waiting.items()}
            with progress(len(waiting), "points") as advance:
                for future in as_completed(futures):
                    self._collect(futures.pop(future), future)
                    advance()

    def _introduce(self) -> None:
        say(f"Points of {self.chapter}: {len(self.jobs)}, already finished: {len(self.finished)}")
        notebook = next(iter(self.jobs.values())).notebook
        makers = {
            (str(record.get("packages")), str(record.get("code_sha256"))): record
            for record in self.finished.values()
        }
        changed = {line for made in makers.values() for line in records.differences(made, notebook)}
        if changed:
            say(f"Finished points are kept, although {', '.join(sorted(changed))}.")
            say("To run them afresh, choose another folder with --out.")

    def _collect(self, point: str, future: Future) -> None:
        job = self.jobs[point]
        varied = [name for name, values in self.grid.items() if len(values) > 1] or self.grid
        label = ", ".join(f"{name} = {job.parameters[name]}" for name in varied)
        try:
            outcome = future.result()
        except Exception as error:  # whatever ended this point, the others go on
            self.errors[point] = _reason(error)
            say(f"failed    {label}: {self.errors[point]}")
            return
        with folders.drafted(self.out / POINTS / point, force=True) as draft:
            record = records.save(job, outcome, draft)
        self.finished[point] = record
        say(f"finished  {label} ({records.tally(record)})")

    def _gather(self) -> None:
        texts = Tables(self.out, list(self.grid), self.jobs, self.finished, self.errors).by_path()
        if not self.force:
            folders.check_free(self.out, texts, self._written)
        for stale in self._written - set(texts):
            (self.out / stale).unlink(missing_ok=True)
        self._written = set(texts)
        description = {"format": FORMAT, "version": VERSION, "chapter": self.chapter}
        description |= {"grid": self.grid, "points": list(self.jobs), "tables": list(texts)}
        self.out.mkdir(parents=True, exist_ok=True)
        folders.write_whole(self.out / SWEEP, [json_text(description)])  # first: it claims the rest
        (self.out / FIGURES).mkdir(exist_ok=True)
        (self.out / POINTS).mkdir(exist_ok=True)
        for name, text in texts.items():
            folders.write_whole(self.out / name, text)

    def summary(self) -> str:
        return "\n".join(
            [
                f"Finished  {len(self.finished)} of {len(self.jobs)} points",
                f"Points    {self.out / POINTS_TABLE}",
                f"Verdicts  {self.out / VERDICTS_TABLE}",
                f"Numbers   {self.out / FIGURES} (one CSV for each figure and table)",
                f"Records   {self.out / POINTS} (a folder for each point)",
            ]
        )
