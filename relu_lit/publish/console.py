"""What the commands say while they work. It goes to stderr; results go to stdout."""

import os
import sys

from tqdm import tqdm


def progress(label: str, total: int, unit: str) -> tqdm:
    """A bar on a terminal, and nothing in a log."""
    hidden = os.environ.get("RELU_LIT_PROGRESS") == "0" or not sys.stderr.isatty()
    layout = "{desc} |{bar:30}| {n}/{total} {unit}, {elapsed}"  # cells differ too much for an ETA
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        bar_format=layout,
        disable=hidden,
        leave=False,
        miniters=1,
        mininterval=0,
    )


def say(line: str) -> None:
    tqdm.write(line, file=sys.stderr)
