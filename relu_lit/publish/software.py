"""The versions that a run's record and the book's last page state."""

import platform
from importlib import metadata

PACKAGES = (
    *("relu-lit", "numpy", "scipy", "numba", "llvmlite", "xarray", "pandas", "scikit-learn"),
    *("statsmodels", "matplotlib", "papermill", "ipykernel", "jupyter-book", "sphinx"),
)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in PACKAGES}
