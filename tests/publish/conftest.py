"""A book of one tiny chapter, and ways to run the command on it."""

import copy
import gc
import io
import json
import multiprocessing
import os
import signal
import subprocess
import threading
import time
import weakref
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import dask
import nbformat
import psutil
import pytest
from IPython.core.compilerop import CachingCompiler
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import relu_lit.publish.extension  # noqa: F401 (while the book is still the real one)
from relu_lit.publish import cli, execution, jobs, site, source

ONE_AT_A_TIME = threading.Lock()

PARAMETERS = """\
from relu_lit.report import parameters_cell
parameters_cell()
seed: int = 0  # picks the hook [0 to 99]
scale: float = 2.0  # the slope, γ [-10 to 10]
sizes: list[int] = [1, 2]  # where the line is drawn [1 to 1000]
label: str = "line #1"  # its name
data: str = ""  # a file with a number to add [file]"""

HOOK = """\
import os, pathlib, time
hooks, late = pathlib.Path({hooks!r}), ""
with (hooks / "started").open("a") as log:
    log.write(f"{{seed}} {{os.getpid()}}\\n")
if (hooks / str(seed)).exists():
    exec((hooks / str(seed)).read_text("utf-8"))
offset = float(pathlib.Path(data).read_text("utf-8")) if data else 0
heights = [scale * n + offset for n in sizes]
print(heights)"""

START = """\
from relu_lit.report import Chapter, at_most
chapter = Chapter("tiny", globals())"""

RESULTS = """\
import matplotlib.figure, pandas
from relu_lit.report.plots import Plot
numbers, name = pandas.DataFrame({"label": label, "n": sizes, "height": heights}), "line"
exec(late)
chapter.show(Plot(matplotlib.figure.Figure((1, 1)), numbers), name, caption="A line.", alt="Line")
chapter.claim("Lemma 1", "$x \\\\le 10$.", at_most(scale, 10), given={"a rise": scale > 0})"""

LAUNCHER = """\
import os, pathlib, signal, sys, tempfile
from relu_lit.publish import cli, site, source
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job may inherit "ignore"
signal.signal(signal.SIGHUP, signal.SIG_DFL)
source.CHAPTERS, source.notebook_path = ("tiny",), lambda chapter: path
os.dup2(os.open(hooks / "errors", os.O_WRONLY | os.O_CREAT), 2)
tempfile.tempdir = str(hooks / "scratch")
site.JUPYTER_BOOK = sys.executable, "-c", "import time; time.sleep(600)"
sys.exit(cli.main())
"""


@cache
def warm_processes():
    """They are forked from one that has paid for the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["distributed", "relu_lit.publish.run", "relu_lit.publish.sweep.driver"]
    )
    (first := context.Process(target=int)).start()
    first.join()
    return context


def execute_here(chapter, notebook, folder, **options):
    """Stands in for a kernel, and its seconds of imports, where the kernel is not the point."""
    notebook = copy.deepcopy(notebook)
    namespace = {"print": lambda _: None}
    with ONE_AT_A_TIME, pytest.MonkeyPatch.context() as patch:
        for cell in notebook.cells:
            if cell.cell_type == "code":

                def display(data, metadata, raw, outputs=cell.outputs):
                    outputs.append(new_output("display_data", data, metadata=metadata))

                patch.setattr("relu_lit.report.chapter.display", display)
                exec(compile(cell.source, CachingCompiler().cache(cell.source), "exec"), namespace)
    return execution.Execution(notebook, read_files={})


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
            new_code_cell(START),
            new_code_cell(HOOK.format(hooks=str(self.hooks))),
            new_code_cell(RESULTS),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), self.path)

    def __call__(self, *arguments):
        status = cli.exit_status([str(argument) for argument in arguments])
        return Result(status, *self.capsys.readouterr())

    def hook(self, seed, code, *, late=False):
        """``late`` code runs just before the figure is shown."""
        (self.hooks / str(seed)).write_text(f"late = {code!r}" if late else code, "utf-8")

    def lighten(self):
        """Leave out the cells that import the library, so that a kernel starts quickly."""
        notebook = nbformat.read(self.path, 4)
        notebook.cells[1].source = PARAMETERS.partition("parameters_cell()\n")[2]
        notebook.cells = [cell for cell in notebook.cells if "relu_lit" not in cell.source]
        nbformat.write(notebook, self.path)

    def starts(self):
        """The seed and the kernel's process id of each start so far."""
        lines = (self.hooks / "started").read_text("utf-8").splitlines()
        return [tuple(map(int, line.split())) for line in lines]

    def seeds(self):
        return sorted(seed for seed, _ in self.starts())

    def launch(self, *arguments):
        """The command as a process of its own, whose page is never finished."""
        if os.name != "posix":
            pytest.skip("Windows cannot send these signals")
        (self.hooks / "scratch").mkdir()
        code = f"import sys; sys.argv[1:] = {arguments!r}\n{LAUNCHER}"
        names = {"path": self.path, "hooks": self.hooks}
        self.processes.append(warm_processes().Process(target=exec, args=(code, names)))
        self.processes[-1].start()
        return self.processes[-1]

    def signal(self, process, name):
        """Returns what the process wrote to stderr."""
        os.kill(process.pid, signal.Signals[name])
        process.join(120)
        return (self.hooks / "errors").read_text("utf-8")

    def signal_at(self, seed, process, name):
        """Signal the process once that seed has started, and see its kernel go."""
        self.wait_until(lambda: seed in self.seeds())
        kernel = psutil.Process(dict(self.starts())[seed])
        errors = self.signal(process, name)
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
        return json.loads(Path(folder, "record.json").read_text("utf-8"))

    @staticmethod
    def snapshot(folder="."):
        paths = Path(folder).rglob("*")
        return {str(path): path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def tiny(tmp_path_factory, monkeypatch, capsys):
    """Call it as the command. The working folder is empty."""
    book = Tiny(tmp_path_factory.mktemp("book"), capsys)
    monkeypatch.setattr(source, "CHAPTERS", ("tiny",))
    monkeypatch.setattr(source, "notebook_path", lambda chapter: book.path)
    monkeypatch.chdir(tmp_path_factory.mktemp("work"))
    yield book
    for process in book.processes:
        process.kill()
        process.join()


@pytest.fixture
def warm_workers():
    if os.name == "posix":
        warm_processes()
    method = "forkserver" if os.name == "posix" else "spawn"
    with dask.config.set({"distributed.worker.multiprocessing-method": method}):
        yield


@pytest.fixture
def quick(monkeypatch, plain_page):
    monkeypatch.setattr(jobs, "execute", execute_here)


@pytest.fixture
def plain_page(monkeypatch):
    """Spares a test the seconds that jupyter-book takes."""
    monkeypatch.setattr(
        site, "render_page", lambda name, _, out, __: (out / f"{name}.html").touch()
    )


@pytest.fixture
def sphinx_here(monkeypatch):
    """Runs jupyter-book in this process, which has already paid for its imports."""
    from jupyter_book.cli.main import main

    def run(command, cwd, **options):
        errors, status = io.StringIO(), 0
        with chdir(cwd), redirect_stderr(errors), redirect_stdout(io.StringIO()):
            try:
                main(command[len(site.JUPYTER_BOOK) :], standalone_mode=False)
            except (RuntimeError, SystemExit):
                status = 1
        return subprocess.CompletedProcess(command, status, "", errors.getvalue())

    def without_proxies(every=gc.get_objects):
        return [each for each in every() if type(each) not in weakref.ProxyTypes]

    monkeypatch.setattr(site, "subprocess", SimpleNamespace(run=run))
    # sphinx-external-toc inspects every object, and crashes on a dead proxy that a test has left.
    monkeypatch.setattr(gc, "get_objects", without_proxies)


@pytest.fixture
def no_kernel(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("a kernel was started")

    monkeypatch.setattr(execution.NBClientEngine, "execute_notebook", refuse)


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


@pytest.fixture
def earlier(tiny):
    Path("out").mkdir()
    Path("out/record.json").write_text("an earlier result", "utf-8")
    return tiny.snapshot()
