import atexit
import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from relu_lit.publish.execution import LESS_GC

# nbval compares no image, and `make book` has drawn them all. A command's kernels are left alone.
KERNEL_START = f"""{LESS_GC}
if __import__("os").getppid() == {os.getpid()}:
    from relu_lit.report import chapter as _chapter
    _chapter.picture = lambda plot, name, alt: ({{"text/plain": alt}}, {{}})
"""


def pytest_configure(config):
    """Keep the user's IPython profile and plot settings out of the kernels that nbval starts."""
    gc.set_threshold(100_000)  # as the publisher does, for speed
    folder = tempfile.TemporaryDirectory(prefix="relu-lit-ipython-")
    startup = Path(folder.name, "profile_default", "startup")
    startup.mkdir(parents=True)
    (startup / "start.py").write_text(KERNEL_START, encoding="utf-8")
    patch = pytest.MonkeyPatch()
    patch.setenv("IPYTHONDIR", folder.name)
    patch.setenv("MATPLOTLIBRC", os.devnull)
    patch.setenv("OMP_NUM_THREADS", "1")  # for the workers, which share the cores
    patch.delenv("MPLBACKEND", raising=False)
    patch.delenv("PYTHONSTARTUP", raising=False)
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)


def pytest_collection_finish():
    gc.freeze()  # or pytest spends seconds at its end searching the libraries for garbage


@pytest.fixture
def shell(monkeypatch):
    """IPython, in this process."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell replaces it
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    yield shell
    InteractiveShell.clear_instance()
    atexit.unregister(shell.atexit_operations)  # each would collect garbage as pytest ends
