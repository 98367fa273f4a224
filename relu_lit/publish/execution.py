"""Execute a notebook with papermill, in a kernel that the user's Jupyter set-up cannot alter."""

import logging
import os
import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from subprocess import Popen
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from relu_lit.publish.errors import ChapterFailed
from relu_lit.publish.folders import scratch_folder

LONGEST_SOCKET_PATH = 90  # the systems' limits start at 104 bytes, and Jupyter adds a suffix
# By default, a sixth of a chapter's time goes on searching the libraries' objects for garbage.
LESS_GC = "__import__('gc').set_threshold(100_000)"
COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")

# What papermill would log, `execute` raises.
logging.getLogger("papermill").addHandler(logging.NullHandler())


def code_cells(notebook: NotebookNode) -> int:
    return sum(cell.cell_type == "code" and bool(cell.source.strip()) for cell in notebook.cells)


def _kernel_manager(
    scratch: Path, folder: Path, library: Path | None, on_start: Callable[[Popen], object]
) -> type[AsyncKernelManager]:
    """Starts this interpreter, whatever kernels, profiles and plot styles the user has."""
    socket = str(scratch / "kernel")
    # Kernels that start together can race for a TCP port, but not for a private socket.
    private = os.name == "posix" and len(os.fsencode(socket)) <= LONGEST_SOCKET_PATH
    address = {"transport": "ipc", "ip": socket} if private else {"ip": "127.0.0.1"}
    environment = os.environ | {
        "IPYTHONDIR": str(scratch / "ipython"),
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MATPLOTLIBRC": os.devnull,
        "RELU_LIT_PROGRESS": "0",
    }
    if library:
        paths = [str(library), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            specs = KernelSpecManager(kernel_dirs=[])
            super().__init__(kernel_spec_manager=specs, **address, **options)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"env": environment, "cwd": str(folder)})
            on_start(self.provisioner.process)  # type: ignore[union-attr]

    return Manager


def _failure(chapter: str, cell: int, error: Any) -> ChapterFailed:
    message = " ".join(f"{error.ename}: {error.evalue}".split())
    details = COLOUR_CODES.sub("", "\n".join(error.traceback))
    return ChapterFailed(f"{chapter} stopped in cell {cell}: {message}", error.ename, details)


def execute(
    chapter: str,
    notebook: NotebookNode,
    folder: Path | None = None,
    *,
    library: Path | None = None,
    on_cell: Callable[[], object] = lambda: None,
    on_start: Callable[[Popen], object] = lambda process: None,
) -> NotebookNode:
    """An executed copy of the notebook.

    The kernel works in ``folder``, or else in a scratch folder, and imports first from ``library``.
    ``on_cell`` is called after each code cell. ``on_start`` gets the kernel's process.
    """
    with scratch_folder() as scratch:
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                start_timeout=300,
                kernel_manager_class=_kernel_manager(scratch, folder or scratch, library, on_start),
                extra_arguments=[
                    "--IPKernelApp.log_level=CRITICAL",
                    f"--IPKernelApp.exec_lines={LESS_GC}",
                ],
                shutdown_kernel="immediate",
                coalesce_streams=True,  # how a stream is cut into messages depends on timing
                on_cell_executed=lambda **_: on_cell(),
            )
        except papermill.PapermillExecutionError as error:
            raise _failure(chapter, error.exec_count, error) from None
        except DeadKernelError:
            raise ChapterFailed(
                f"{chapter} stopped: its kernel died, perhaps for lack of memory"
            ) from None
    for cell in executed.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error":  # papermill takes sys.exit() for a good ending
                raise _failure(chapter, cell.execution_count, output)
    del executed.metadata.papermill["input_path"]  # papermill stored the whole input there
    return executed


class KernelPool(ThreadPoolExecutor):
    """Threads that each wait on one kernel process.

    Leaving its ``with`` block, by an error or Ctrl-C too, ends the kernels and drops queued work.
    """

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._kernels: list[Popen] = []
        self._closed = False

    def start(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Future:
        """Submit ``execute``, or a function that passes ``on_start`` on to it."""

        def call() -> Any:
            # papermill would leave this thread's loop open. On Windows, ZeroMQ needs a selector.
            with closing(ensure_event_loop(prefer_selector_loop=True)):
                return function(*arguments, on_start=self._adopt, **options)

        return self.submit(call)

    def _adopt(self, kernel: Popen) -> None:
        self._kernels.append(kernel)
        if self._closed:
            kernel.kill()

    def __exit__(self, *error: object) -> None:
        self._closed = True
        self.shutdown(wait=False, cancel_futures=True)
        for kernel in self._kernels:
            kernel.kill()
        self.shutdown()
