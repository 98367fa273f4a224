"""Each run's random numbers: two streams of NumPy's SFC64, fixed by (seed, run) alone."""

import ctypes

import numpy as np

from relu_lit._kernels import Words

_STATE_WORDS = 4


def initial_states(seed: int, runs: range) -> tuple[Words, Words]:
    """The states from which these runs draw their samples, and their starts.

    Run r takes the words 8r to 8r + 7 of ``PCG64(seed)``.
    """
    source = np.random.PCG64(seed).advance(2 * _STATE_WORDS * runs.start)
    words = source.random_raw((len(runs), 2, _STATE_WORDS))
    return words[:, 0].copy(), words[:, 1].copy()


class Stream:
    """A generator with its state exposed as an array, so that jitted code can switch runs.

    Making a generator for each run, and handing it to numba, takes longer than a small run.
    """

    def __init__(self) -> None:
        bits = np.random.SFC64(0)
        memory = (ctypes.c_uint64 * _STATE_WORDS).from_address(bits.ctypes.state_address)
        self.rng = np.random.Generator(bits)
        self.state = np.frombuffer(memoryview(memory), np.uint64)
        if not np.array_equal(self.state, bits.state["state"]["state"]):
            raise RuntimeError(f"NumPy {np.__version__} stores SFC64's state in an unknown way")
