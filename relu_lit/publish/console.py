"""What the commands say while they work. It goes to stderr; results go to stdout."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

LAYOUT = "{desc} |{bar:30}| {n}/{total} {unit}, {elapsed}"  # cells differ too much for a forecast


@contextmanager
def progress(label: str, total: int, unit: str) -> Iterator[tqdm]:
    """A bar on a terminal, and nothing in a log. Its clock runs on through a long step."""
    hidden = os.environ.get("RELU_LIT_PROGRESS") == "0" or not sys.stderr.isatty()
    columns, rows = shutil.get_terminal_size()  # tqdm hides in a terminal that reports no size
    look = {"bar_format": LAYOUT, "ncols": columns - 1, "nrows": rows, "leave": False}
    ended = threading.Event()

    def tick() -> None:
        while not ended.wait(1):
            bar.refresh()

    with tqdm(desc=label, total=total, unit=unit, disable=hidden, **look) as bar:
        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield bar
        finally:
            ended.set()
            clock.join()


def say(line: str) -> None:
    tqdm.write(line, file=sys.stderr)
