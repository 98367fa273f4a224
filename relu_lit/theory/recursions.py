"""The two diagonal recursions that enclose a = diag A_t, and their solution."""

from dataclasses import dataclass

import numpy as np

from relu_lit._checks import Floats
from relu_lit.features import Features, is_gaussian
from relu_lit.schedules import Phases
from relu_lit.theory import _phases

# (ReLU(p) − ReLU(q))² averages, over ±(p, q), to between these multiples of (p − q)².
LOWER, UPPER = 0.25, 0.5

_WORK_PER_CALL = 2 * 10**5  # phases × coordinates, so that Ctrl-C is answered promptly


@dataclass(frozen=True)
class Recursion:
    """a ← (1 − γλ + γ²·own) a + γ² (shared·⟨λ, a⟩ + σ²)·mass.

    ``mass`` is λ, times the number of coordinates that an entry of a stands for.
    """

    spectrum: Floats
    own: Floats
    shared: float
    mass: Floats

    @classmethod
    def of(cls, features: Features, weight: float) -> "Recursion":
        """The diagonal of A − (γ/2)(HA + AH) + weight·γ² M∘A + γ²σ²H."""
        if is_gaussian(features):
            return cls.gaussian(features.spectrum, weight)
        return cls(features.spectrum, weight * features.spectrum, 0.0, features.spectrum)

    @classmethod
    def gaussian(cls, spectrum: Floats, weight: float, repeats: Floats | int = 1) -> "Recursion":
        return cls(spectrum, 2 * weight * spectrum**2, weight, spectrum * repeats)

    def step(self, a: Floats, stepsize: float, noise_variance: float) -> Floats:
        """One step, as written above."""
        common = self.shared * (self.spectrum @ a) + noise_variance
        return (1 - stepsize * self.spectrum) * a + stepsize**2 * (
            self.own * a + common * self.mass
        )

    def solve(
        self,
        start: Floats,
        noise_variance: float,
        phases: Phases,
        stepsize: float,
        *,
        upper: bool,
        average: bool = False,
    ) -> float:
        """⟨λ, a_N⟩, or its counterpart for the iterate average, rounded up or down."""
        live = self.spectrum > 0
        if noise_variance == 0 and not start[live].any():
            return 0.0
        spectrum, mass, own = self.spectrum[live], self.mass[live], self.own[live]
        lengths, stepsizes = phases.lengths, stepsize * phases.multipliers
        state = np.zeros((3 if average else 1, len(spectrum)))
        # Below SMALLEST, squares have lost their digits. Raising the start covers both.
        state[0] = np.where(start[live] > _phases.SMALLEST, start[live], _phases.SMALLEST * upper)
        noise_variance = noise_variance if noise_variance > _phases.SMALLEST else 0.0
        side = 1.0 if upper else -1.0
        batch = max(1, _WORK_PER_CALL // len(spectrum))
        for first in range(0, len(lengths), batch):
            part = lengths[first : first + batch], stepsizes[first : first + batch]
            _phases.advance(state, spectrum, mass, own, self.shared, noise_variance, *part, side)
        final = state[2] / float(lengths.sum()) ** 2 if average else state[0]
        if average and not upper:
            # Where 1 − γλ/2 is negative, iterates anticorrelate and only 0 is a safe lower bound.
            final = np.where(stepsizes.max() * spectrum > 2, 0.0, final)
        stepped = int(lengths[lengths < _phases.SHORT_PHASE].sum())
        with np.errstate(over="ignore"):
            total = float(np.sum(spectrum * final)) * (1 + side * (1e-11 + 1e-15 * stepped))
        return max(total, _phases.SMALLEST) if upper else min(total, _phases.LARGEST)


def bracket_end(
    recursion: Recursion,
    start: Floats,
    noise_variance: float,
    phases: Phases,
    stepsize: float,
    *,
    upper: bool,
    average: bool = False,
) -> tuple[float, float]:
    """The bias and variance parts of one bound on EΔ: the landscape's constant times ⟨λ, a⟩."""
    bias, variance = (
        (UPPER if upper else LOWER)
        * recursion.solve(a, noise, phases, stepsize, upper=upper, average=average)
        for a, noise in ((start, 0.0), (np.zeros_like(start), noise_variance))
    )
    return bias, variance
