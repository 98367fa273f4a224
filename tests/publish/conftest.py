"""A book of one tiny chapter, and ways to run the command on it."""

import json
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from relu_lit.publish import cli, execution, site, source
from relu_lit.report.limits import LIMITS

PARAMETERS = """\
seed: int = 0  # picks the hook [0 to 99]
scale: float = 2.0  # the slope, γ [-10 to 10]
sizes: list[int] = [1, 2]  # where the line is drawn [1 to 1000]
label: str = "line #1"  # its name
data: str = ""  # a file with a number to add [file]"""

KINDS = """\
from relu_lit.report.kinds import File, ListOf, Real, Text, Whole
from relu_lit.report.limits import LIMITS
LIMITS["tiny"] = {
    "seed": Whole(0, 99),
    "scale": Real(-10, 10),
    "sizes": ListOf(Whole(1, 1000)),
    "label": Text(),
    "data": File(),
}
"""

START = """\
from relu_lit.report import Chapter, at_most
chapter = Chapter("tiny", globals())"""

HOOK = """\
import os, pathlib, time
hooks = pathlib.Path({hooks!r})
with (hooks / "started").open("a") as log:
    log.write(f"{{seed}} {{os.getpid()}}\\n")
if (hooks / str(seed)).exists():
    exec((hooks / str(seed)).read_text())"""

RESULTS = """\
import matplotlib.figure, pandas
from relu_lit.report.plots import Plot
offset = float(pathlib.Path(data).read_text()) if data else 0
heights = [scale * n + offset for n in sizes]
numbers = pandas.DataFrame({"label": label, "n": sizes, "height": heights})
chapter.show(Plot(matplotlib.figure.Figure((1, 1)), numbers), "line", caption="A line.", alt="Line")
chapter.claim("Lemma 1", "$x \\\\le 10$.", at_most(scale, 10), given={"a rising line": scale > 0})
print(heights)"""

LAUNCHER = """\
import pathlib, signal, sys
from relu_lit.publish import cli, source
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
source.notebook_path = lambda chapter: pathlib.Path({path!r})
sys.exit(cli.main())
"""


@dataclass
class Result:
    status: int
    out: str
    err: str


class Tiny:
    """The chapter runs the code that ``hook`` has left for its seed, and logs each start."""

    def __init__(self, folder, capsys):
        self.capsys, self.hooks, self.path = capsys, folder / "hooks", folder / "tiny.ipynb"
        self.processes = []
        self.hooks.mkdir()
        (self.hooks / "started").touch()
        cells = [
            new_markdown_cell("# A tiny chapter\n\nThe line $y = \\gamma n$."),
            new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
            new_code_cell(KINDS + START),
            new_code_cell(HOOK.format(hooks=str(self.hooks))),
            new_code_cell(RESULTS),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), self.path)

    def __call__(self, *arguments):
        status = cli.exit_status([str(argument) for argument in arguments])
        return Result(status, *self.capsys.readouterr())

    def hook(self, seed, code):
        (self.hooks / str(seed)).write_text(code)

    def starts(self):
        """The seed and the kernel's process id of each start so far."""
        lines = (self.hooks / "started").read_text().splitlines()
        return [tuple(map(int, line.split())) for line in lines]

    def seeds(self):
        return sorted(seed for seed, _ in self.starts())

    def launch(self, *arguments):
        """The command as a process of its own."""
        code = KINDS + LAUNCHER.format(path=str(self.path))
        command = [sys.executable, "-c", code, *arguments]
        self.processes.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return self.processes[-1]

    def signal_at(self, seed, process, number=signal.SIGINT):
        """Signal the process once that seed has started, and see its kernel go."""
        self.wait_until(lambda: seed in self.seeds())
        kernel = psutil.Process(dict(self.starts())[seed])
        process.send_signal(number)
        _, errors = process.communicate(timeout=120)
        self.wait_until(lambda: self.has_ended(kernel))
        return errors

    @staticmethod
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    @staticmethod
    def record(folder):
        return json.loads(Path(folder, "record.json").read_text())

    @staticmethod
    def snapshot(folder="."):
        paths = Path(folder).rglob("*")
        return {str(path): path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def tiny(tmp_path_factory, monkeypatch, capsys):
    """Call it as the command. The working folder is empty."""
    book = Tiny(tmp_path_factory.mktemp("book"), capsys)
    monkeypatch.setitem(LIMITS, "tiny", {})
    exec(KINDS, {})
    monkeypatch.setattr(source, "CHAPTERS", ("tiny",))
    monkeypatch.setattr(source, "notebook_path", lambda chapter: book.path)
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    yield book
    for process in book.processes:
        process.kill()
        process.wait()


@pytest.fixture
def plain_page(monkeypatch):
    """Spares a test the seconds that jupyter-book takes."""
    monkeypatch.setattr(site, "render_page", lambda name, _, out: (out / f"{name}.html").touch())


@pytest.fixture
def no_kernel(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("a kernel was started")

    monkeypatch.setattr(execution.papermill, "execute_notebook", refuse)


@pytest.fixture
def refused(tiny, no_kernel):
    """Run a command that must be refused in one line, changing nothing. Returns that line."""

    def attempt(*arguments):
        before = tiny.snapshot()
        result = tiny(*arguments)
        assert result.status in (1, 2)
        assert tiny.snapshot() == before
        (line,) = result.err.splitlines()
        return line

    return attempt
