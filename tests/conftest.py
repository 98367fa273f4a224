import os
import tempfile

import pytest


def pytest_configure(config):
    """Keep the user's IPython profile and plot settings out of the kernels that nbval starts."""
    folder = tempfile.TemporaryDirectory(prefix="relu-lit-ipython-")
    patch = pytest.MonkeyPatch()
    patch.setenv("IPYTHONDIR", folder.name)
    patch.setenv("MATPLOTLIBRC", os.devnull)
    patch.delenv("MPLBACKEND", raising=False)
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(patch.undo)
