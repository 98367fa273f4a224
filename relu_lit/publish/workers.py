"""The two places where a sweep's jobs can run: this machine, or a Dask cluster."""

import hashlib
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from relu_lit.publish.console import say
from relu_lit.publish.errors import PublishError
from relu_lit.publish.execution import KernelPool
from relu_lit.publish.jobs import Job, perform

CONNECT_SECONDS = 10

Submit = Callable[[Job], Future]


def read_files(jobs: Iterable[Job]) -> dict[str, bytes]:
    """The jobs' files by hash, read once, so that a later edit cannot reach the sweep."""
    paths = {digest: job.parameters[name] for job in jobs for name, digest in job.hashes.items()}
    contents = {digest: Path(path).read_bytes() for digest, path in paths.items()}
    for digest, content in contents.items():
        if hashlib.sha256(content).hexdigest() != digest:
            raise PublishError(f"{paths[digest]} is being changed; start the sweep again")
    return contents


def _own(job: Job, contents: dict[str, Any]) -> dict[str, Any]:
    return {name: contents[digest] for name, digest in job.hashes.items()}


@contextmanager
def local(workers: int, contents: dict[str, bytes]) -> Iterator[Submit]:
    with KernelPool(workers) as pool:
        yield lambda job: pool.start(perform, job, _own(job, contents))


@contextmanager
def cluster(address: str, contents: dict[str, bytes]) -> Iterator[Submit]:
    """Notebooks, files and results all travel through Dask: no disk is shared."""
    try:
        from distributed import Client
    except ImportError:
        raise PublishError("--dask needs Dask, which relu-lit's extra 'dask' brings") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PublishError(f"no Dask scheduler answers at {address!r}: {error}") from None
    with client, warnings.catch_warnings():
        if not client.nthreads():
            say(f"The scheduler at {address} has no workers yet; waiting for them.")
        # A task sends each file once and, unlike scattered data, outlives a worker's death.
        warnings.filterwarnings("ignore", "Sending large graph")
        shipped = {digest: client.submit(bytes, content) for digest, content in contents.items()}
        executor = client.get_executor(pure=False)
        yield lambda job: executor.submit(partial(perform, job), _own(job, shipped))
