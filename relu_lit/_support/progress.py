"""A progress bar for someone who is watching, and nothing for anyone else."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

DELAY_SECONDS = 1.0  # a quicker call shows nothing
REFRESH_SECONDS = 0.2
COLUMNS = 60
FORECAST = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"  # a layout, for steps of equal length


def in_live_notebook() -> bool:
    """Only a front end with a person behind it lets a cell ask for input.

    papermill, nbval, nbconvert and jupyter-book all forbid that.
    """
    if "IPython" not in sys.modules:
        return False
    kernel = getattr(sys.modules["IPython"].get_ipython(), "kernel", None)
    if not hasattr(kernel, "get_parent"):  # as in IPython on a terminal
        return False
    request = kernel.get_parent()  # type: ignore[union-attr]
    return bool(request.get("content", {}).get("allow_stdin"))


def _meter(done: float, total: float, elapsed: float, layout: str) -> str:
    from tqdm import tqdm  # slow to import, and most calls end before they need it

    plain = "utf" not in (getattr(sys.stderr, "encoding", None) or "").lower()
    return str(tqdm.format_meter(done, total, elapsed, COLUMNS, ascii=plain, bar_format=layout))


class _TerminalLine:
    """One line of stderr. Each text overwrites the last, and an empty one erases it."""

    def __init__(self) -> None:
        self.width = 0

    def show(self, text: str) -> None:
        if text or self.width:
            print(f"\r{text:{self.width}}\r", end="", file=sys.stderr, flush=True)
        self.width = len(text)


class _NotebookLine:
    """The same, as one output of the running cell."""

    def __init__(self) -> None:
        self.handle: Any = None

    def show(self, text: str) -> None:
        from IPython.display import display

        content = {"text/plain": text} if text else {}
        if self.handle:
            self.handle.update(content, raw=True)
        elif text:
            self.handle = display(content, raw=True, display_id=True)


def _line() -> _TerminalLine | _NotebookLine | None:
    if os.environ.get("RELU_LIT_PROGRESS") == "0":
        return None
    if in_live_notebook():
        return _NotebookLine()
    return _TerminalLine() if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def progress_bar(layout: str, total: float = 1) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with how much of ``total`` is done. The bar is erased at the end.

    ``layout`` is a ``bar_format`` of tqdm's.
    """
    line = _line()
    began = time.monotonic()
    due = began + DELAY_SECONDS

    def update(done: float) -> None:
        nonlocal due
        now = time.monotonic()
        if line and now >= due:
            line.show(_meter(done, total, now - began, layout))
            due = now + REFRESH_SECONDS

    try:
        yield update
    finally:
        if line:
            line.show("")
