"""Sharing a study's runs among threads, or among the workers of an executor."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from queue import Empty, SimpleQueue

import cloudpickle
import numpy as np

from relu_lit._engine.study import Budget, Study
from relu_lit._engine.worker import carry_out
from relu_lit._support.checks import Floats
from relu_lit._support.progress import FORECAST, progress_bar

THREAD_SECONDS = 0.002  # less work than this does not pay for a thread
TASK_SECONDS = 0.1  # less work than this does not pay for a task of its own
MOST_TASKS_PER_THREAD = 8  # several let a fast core take over from a busy one
FEWEST_TASKS = 8  # for an executor, which does not say how many workers it has
MOST_TASKS = 4096  # a scheduler spends about a millisecond on each
MOST_SENT_BYTES = 2**29  # each task carries its own copy of the study
POLL_SECONDS = 0.1  # between two looks at the progress, while no task ends


def run_here(study: Study, workers: int) -> Floats:
    """All the results, by at most this many threads."""
    seconds = study.runs * Budget(study).seconds_per_run
    workers = min(workers, study.runs, int(seconds / THREAD_SECONDS))
    if workers <= 1:
        tally = _Tally(study)
        with progress_bar(f"simulate {FORECAST}") as show:
            return carry_out(study, range(study.runs), lambda examples: show(tally.add(examples)))

    tasks_per_thread = min(MOST_TASKS_PER_THREAD, 1 + int(seconds / workers / TASK_SECONDS))
    pool = ThreadPoolExecutor(workers, thread_name_prefix="relu_lit")
    try:
        return _gather(study, pool, workers * tasks_per_thread)
    finally:
        pool.shutdown(wait=False)


def run_on(study: Study, executor: Executor) -> Floats:
    """All the results, by the executor's workers, however many it has."""
    seconds = study.runs * Budget(study).seconds_per_run
    tasks = min(int(seconds / TASK_SECONDS), MOST_TASKS)
    pickled = None
    if not isinstance(executor, ThreadPoolExecutor):
        pickled = cloudpickle.dumps(study)  # plain pickle cannot send a notebook's functions
        tasks = min(tasks, MOST_SENT_BYTES // len(pickled))
    return _gather(study, executor, max(FEWEST_TASKS, tasks), pickled)


def _carry_out_pickled(pickled: bytes, runs: range) -> Floats:
    return carry_out(cloudpickle.loads(pickled), runs)


class _Tally:
    """The examples that all threads have taken. Once closed, it stops any that adds to it."""

    def __init__(self, study: Study) -> None:
        self.total = study.runs * study.tree.examples_taken
        self.done = 0
        self.closed = False
        self.lock = threading.Lock()

    def add(self, examples: int) -> float:
        """Return the share of the work that is done."""
        if self.closed:
            raise CancelledError
        with self.lock:
            self.done += examples
            return self.done / self.total


def _gather(study: Study, executor: Executor, tasks: int, pickled: bytes | None = None) -> Floats:
    """Threads report as they go. Workers that need the study pickled are heard when a task ends."""
    tally = _Tally(study)
    task: Callable[[range], Floats] = partial(carry_out, study, report=tally.add)
    if pickled:
        task = partial(_carry_out_pickled, pickled)
    tasks = min(tasks, study.runs)
    edges = [study.runs * k // tasks for k in range(tasks + 1)]

    results = np.empty(study.result_shape(study.runs))
    pending: dict[Future[Floats], range] = {}
    finished: SimpleQueue[Future[Floats]] = SimpleQueue()
    try:
        with progress_bar(f"simulate {FORECAST}") as show:
            for first, stop in pairwise(edges):
                future = executor.submit(task, range(first, stop))
                pending[future] = range(first, stop)
                future.add_done_callback(finished.put)
            while pending:
                try:
                    future = finished.get(timeout=POLL_SECONDS)
                except Empty:
                    show(tally.add(0))
                    continue
                runs = pending.pop(future)
                results[runs.start : runs.stop] = future.result()
                unreported = len(runs) * study.tree.examples_taken if pickled else 0
                show(tally.add(unreported))
    finally:
        tally.closed = True
        for future in pending:
            future.cancel()
    return results
