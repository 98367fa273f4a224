"""One pass of GLM-tron or SGD over given samples."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relu_lit import _checks
from relu_lit._checks import Floats
from relu_lit._jit import jit
from relu_lit._simd import flush_subnormals, restore_mode

# The weight of an update where x·w ≤ 0. Nothing else tells the two algorithms apart.
LEAK = {"glmtron": 1.0, "sgd": 0.0}

_CHUNK = 2**20  # entries of X for one jitted call, which Ctrl-C cannot interrupt


class DivergenceWarning(RuntimeWarning):
    """A stepsize was so large that the weights, or their risk, overflowed."""


def leak_of(algorithm: object, name: str = "algorithm") -> float:
    if not isinstance(algorithm, str) or algorithm not in LEAK:
        _checks.refuse(name, algorithm, " or ".join(map(repr, LEAK)))
    return float(LEAK[algorithm])


def train(
    X: ArrayLike, y: ArrayLike, w0: ArrayLike, stepsizes: ArrayLike, algorithm: str = "glmtron"
) -> Floats:
    """The last iterate w_N of one pass over the rows of X, in order.

    ``"glmtron"`` steps by w ← w − γ_t (ReLU(x·w) − y) x, and ``"sgd"`` does so only where
    x·w > 0. ``stepsizes`` holds γ_t for each row, or is one number. If the weights overflow,
    they are returned as inf, with a ``DivergenceWarning``.

    >>> X, y = [[1.0, 0.0], [0.0, 1.0]], [1.0, 1.0]
    >>> train(X, y, w0=[0.5, -1.0], stepsizes=0.5)
    array([ 0.75, -0.5 ])
    >>> train(X, y, w0=[0.5, -1.0], stepsizes=0.5, algorithm="sgd")
    array([ 0.75, -1.  ])
    """
    leak = leak_of(algorithm)
    # Another type or order is converted a chunk at a time, so X is never copied whole.
    numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    rows = np.asarray(X) if numeric else _checks.floats("X", X)
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise ValueError(f"X must have shape (n, d) with d of at least 1, got {rows.shape}")
    n, d = rows.shape
    labels, steps = _per_row("y", y, (n,)), _stepsizes(stepsizes, (n,))
    w = _checks.vector("w0", w0, d).copy()
    length = max(1, _CHUNK // d)
    for start in range(0, n, length):
        chunk = [_for_kernel(array[start : start + length]) for array in (rows, labels, steps)]
        # A row that is not finite spoils its prediction, so sound input needs no second reading.
        if not _descend(*chunk, leak, w):
            _checks.finite("X", rows)
            w[:] = np.inf
            break
    return _report_overflow(w, steps)


def trajectory(
    X: ArrayLike, y: ArrayLike, w0: ArrayLike, stepsizes: ArrayLike, algorithm: str = "glmtron"
) -> Floats:
    """Every iterate w_0, …, w_n of ``train``, for a stack of small problems.

    X has shape (..., n, d), y has shape (..., n) and the result has shape (..., n + 1, d).
    ``w0`` and ``stepsizes`` may be shared by the stack, or be given for each problem.

    >>> trajectory([[1.0], [1.0]], [1.0, 1.0], w0=[0.0], stepsizes=0.5).ravel()
    array([0.  , 0.5 , 0.75])
    """
    leak = leak_of(algorithm)
    rows = _checks.finite("X", _checks.floats("X", X))
    if rows.ndim < 2 or rows.shape[-1] == 0:
        raise ValueError(f"X must have shape (..., n, d) with d of at least 1, got {rows.shape}")
    *stack, n, d = rows.shape
    labels, steps = _per_row("y", y, (*stack, n)), _stepsizes(stepsizes, (*stack, n))
    start = _checks.finite("w0", _checks.floats("w0", w0))
    if start.shape not in ((d,), (*stack, d)):
        raise ValueError(f"w0 must have shape {(d,)} or {(*stack, d)}, got {start.shape}")
    path = np.empty((*stack, n + 1, d))
    path[..., 0, :] = start
    count = math.prod(stack)
    inputs = rows.reshape(count, n, d), labels.reshape(count, n), steps.reshape(count, n)
    _record(*map(_for_kernel, inputs), leak, path.reshape(count, n + 1, d))
    return _report_overflow(path, steps)


def mark_overflow(weights: Floats) -> bool:
    """Set to inf every weight vector that is not finite, and say whether there was one."""
    overflowed = ~np.isfinite(weights).all(axis=-1)
    weights[overflowed] = np.inf
    return bool(overflowed.any())


def _report_overflow(weights: Floats, steps: Floats) -> Floats:
    if mark_overflow(weights):
        message = f"the weights overflowed to inf; try stepsizes below {steps.max():g}"
        warnings.warn(message, DivergenceWarning, stacklevel=3)
    return weights


def _per_row(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = _checks.floats(name, value)
    if array.shape != shape:
        raise ValueError(
            f"{name} must have shape {shape}, one for each row of X, got {array.shape}"
        )
    return _checks.finite(name, array)


def _stepsizes(value: ArrayLike, shape: tuple[int, ...]) -> Floats:
    steps = _checks.floats("stepsizes", value)
    if steps.shape not in ((), shape[-1:], shape):
        raise ValueError(
            f"stepsizes must be one number, or {shape[-1]} of them, one for each row of X, "
            f"got shape {steps.shape}"
        )
    return np.broadcast_to(_checks.finite("stepsizes", steps, minimum=0), shape)


def _for_kernel(array: NDArray[Any]) -> Floats:
    """Always the same array type, so that a kernel is compiled once."""
    view = np.require(array, np.float64, ["C", "A"]).view()
    view.flags.writeable = False
    return view


@jit(fastmath={"reassoc", "contract"})  # these two leave inf and NaN their meaning
def _step(x: Floats, label: float, stepsize: float, leak: float, w: Floats) -> bool:
    prediction = 0.0
    for i in range(len(w)):
        prediction += w[i] * x[i]
    coefficient = stepsize * (label - prediction if prediction > 0 else leak * label)
    for i in range(len(w)):
        w[i] += coefficient * x[i]
    return math.isfinite(prediction)


@jit()
def _descend(X: Floats, y: Floats, stepsizes: Floats, leak: float, w: Floats) -> bool:
    """Update w in place, and say whether every prediction was finite."""
    mode, finite = flush_subnormals(), True
    for t in range(len(X)):
        finite &= _step(X[t], y[t], stepsizes[t], leak, w)
    restore_mode(mode)
    return finite


@jit()
def _record(X: Floats, y: Floats, stepsizes: Floats, leak: float, path: Floats) -> None:
    for k in range(len(X)):
        for t in range(X.shape[1]):
            w = path[k, t + 1]
            for i in range(len(w)):
                w[i] = path[k, t, i]
            if not _step(X[k, t], y[k, t], stepsizes[k, t], leak, w):
                w[:] = np.inf
