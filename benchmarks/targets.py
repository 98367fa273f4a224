"""The targets that need no baseline simulator."""

import os
import signal
import statistics
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import SGDRegressor

import relu_lit as rl
from benchmarks import workload
from benchmarks.measuring import Target, at_least, at_most, figure, in_new_process, in_turn
from benchmarks.workload import LAWS, SWEEPS, D

SMALL_CALL = """
import relu_lit as rl
rl.simulate(rl.Problem(rl.Gaussian([0.8, 0.2]), [1, -1], 0.1), [0, 0], [100], [0.1])
"""
# What any program pays that loads a cached numba function and returns an xarray.
DEPENDENCIES = """
import numba, xarray
numba.core.registry.cpu_target.target_context.refresh()
"""
LONG_CALL = """
import time
from benchmarks import measuring, workload
began = time.perf_counter()
assert (workload.simulate({law!r}, [{n}], 1, {d}) < float("inf")).all()
print(time.perf_counter() - began, measuring.peak_megabytes())
"""


def threads() -> Iterator[Target]:
    for law, (sizes, runs) in SWEEPS.items():
        calls = (partial(workload.simulate, law, sizes, runs, workers=count) for count in (1, 2))
        one, two = in_turn(*calls, repeats=41)
        yield at_least(f"{law} sweep on two threads, against one", one / two, 1.6, "×")


def training() -> Iterator[Target]:
    X, y = workload.problem("Gaussian", 256).sample(10**5, np.random.default_rng(0))
    # Everything that train does not do is switched off.
    rival = SGDRegressor(penalty=None, fit_intercept=False, shuffle=False, max_iter=1, tol=None)
    rival.set_params(learning_rate="constant", eta0=0.1)
    ours, theirs = in_turn(partial(rl.train, X, y, np.zeros(256), 0.1), partial(rival.fit, X, y))
    work = f"`train` on 10⁵ × 256 ({ours * 1e3:.0f} ms), against one pass of `SGDRegressor`"
    yield at_least(work, theirs / ours, 2, "×")


def start_up() -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as cache:
        settings = {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        calls = (partial(in_new_process, code, **settings) for code in (SMALL_CALL, DEPENDENCIES))
        warm, floor = in_turn(*calls)
        began = time.perf_counter()
        in_new_process(SMALL_CALL, NUMBA_CACHE_DIR=cache, **settings)
        cold = time.perf_counter() - began
    work = (
        f"New process, import and a small `simulate` ({cold:.1f} s when it must compile; "
        f"{floor:.2f} s to load numba and xarray alone)"
    )
    yield at_most(work, warm, 2, " s")


def _long_call(law: str, n: int, d: int = D) -> list[float]:
    """Its seconds, and the peak megabytes of a process that does nothing else."""
    return list(map(float, in_new_process(LONG_CALL.format(law=law, n=n, d=d)).split()))


def scaling() -> Iterator[Target]:
    for law, n in ("Gaussian", 10**4), ("Bernoulli", 10**6):
        cases = (n, D), (10 * n, D), (n, 10 * D)
        calls = (partial(workload.simulate, law, [size], 1, d) for size, d in cases)
        base, longer, wider = in_turn(*calls, repeats=5)
        yield at_most(f"{law}: time for ten times N, from {n:,}", longer / base, 12, "×")
        yield at_most(f"{law}: time for ten times d, from {D}", wider / base, 12, "×")
        growth = _long_call(law, 100 * n)[1] / _long_call(law, n)[1]
        yield at_most(f"{law}: peak memory for a hundred times N", growth, 1.02, "×")
    seconds, megabytes = _long_call("Bernoulli", 10**8, 10**6)
    work = f"Bernoulli, N = 10⁸, d = 10⁶, 14 lanes, one run ({figure(seconds)} s): peak memory"
    yield at_most(work, megabytes, 1000, " MB")


def subnormals() -> Iterator[Target]:
    """With w* = 0 and no noise, the weights decay past the smallest normal number."""
    slowest = 0.0
    for law, n in ("Gaussian", 20_000), ("Bernoulli", 10**6):
        plain, vanishing = workload.problem(law), rl.Problem(LAWS[law]([0.5, 0.5]), [0.0, 0.0])
        pairs = [
            (plain, rl.Problem(LAWS[law](rl.geometric(D)), plain.w_star)),
            (rl.Problem(vanishing.features, [1.0, 1.0], 0.1), vanishing),
        ]
        for pair in pairs:
            call = partial(rl.simulate, runs=1, workers=1, schedule=rl.Constant())
            steps = n * (1 if pair[0].d == D else 10)
            usual, tiny = in_turn(*(partial(call, p, np.ones(p.d), steps, 0.2) for p in pair))
            slowest = max(slowest, tiny / usual)
    yield at_most("Time when weights or eigenvalues underflow, against usual", slowest, 1.2, "×")


def _interrupt_delay(law: str, workers: int) -> float:
    wait = 0.2
    timer = threading.Timer(wait, os.kill, (os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    began = time.perf_counter()
    timer.start()
    try:
        workload.simulate(law, [10**9], 20, workers=workers)
    except KeyboardInterrupt:
        for thread in threading.enumerate():
            if thread.name.startswith("relu_lit"):
                thread.join()
    finally:
        signal.signal(signal.SIGINT, handler)
    return time.perf_counter() - began - wait


def interruption() -> Iterator[Target]:
    cases = [(law, workers) for law in LAWS for workers in (1, 2)]
    delay = max(statistics.median(_interrupt_delay(*case) for _ in range(3)) for case in cases)
    yield at_most("From Ctrl-C until every thread has stopped", delay, 1, " s")


def certificates() -> Iterator[Target]:
    for d, limit in (D, 0.1), (10**5, 5):
        for average in False, True:
            call = partial(rl.certify, sizes=[10**12], stepsizes=[0.1], average=average)
            calls = (partial(call, workload.problem(law, d), rl.RandomStart()) for law in LAWS)
            iterate = "average" if average else "last iterate"
            work = f"`certify` at N = 10¹², d = {d:,}, {iterate}, the slower law"
            yield at_most(work, max(in_turn(*calls, repeats=3)), limit, " s")


def tight_certificates() -> Iterator[Target]:
    call = partial(rl.certify, sizes=[10**12], stepsizes=[0.1], tight=True)
    calls = (partial(call, workload.problem(law), rl.RandomStart()) for law in LAWS)
    work = f"`certify(tight=True)` at N = 10¹², d = {D:,}, the slower law"
    yield at_most(work, max(in_turn(*calls, repeats=3)), 1, " s")


def predictions() -> Iterator[Target]:
    def call(algorithm: str | rl.Rule, d: int = D) -> Callable[[], object]:
        problem = workload.problem("Gaussian", d)
        return partial(rl.predict, problem, rl.RandomStart(0.1), 10**12, 0.1, algorithm)

    named: dict[str, str | rl.Rule] = {"GLM-tron": "glmtron", "SGD": "sgd"}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for name, each in (named | {"SGD as a `Rule`": workload.RULES[1]}).items():
            (seconds,) = in_turn(call(each), repeats=3)
            yield at_most(f"`predict` at N = 10¹², d = {D:,}: {name}", seconds, 1, " s")
        small, large = in_turn(call("sgd", 10**4), call("sgd", 10**5), repeats=3)
    yield at_most("`predict`: time for ten times d, to 100,000", large / small, 12, "×")


ALL = (
    *(threads, training, start_up, scaling, subnormals, interruption),
    *(certificates, tight_certificates, predictions),
)
