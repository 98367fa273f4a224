"""The one way this package compiles a function."""

from collections.abc import Callable
from typing import Any

import numba


def jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit`` without the GIL, cached on disk wherever a cache can be written.

    numba's cache misses an edit to a callee in another file, so a jitted function may call
    only those of its own file.
    """
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only install with no writable home
            return numba.njit(**options)(function)

    return compile_lazily
