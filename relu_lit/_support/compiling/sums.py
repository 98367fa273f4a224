"""Letting a sum that a reader wrote as a loop run as fast as ``x @ w``.

In ``total += x[i] * w[i]``, each addition must wait for the one before. Vector code keeps several
partial sums instead, which rounds differently, so LLVM does that only to additions that are marked.
We mark each ``+=`` of two floats. LLVM then reorders those that form a plain sum over a loop, whose
partial totals nothing reads.

LLVM rewrites other formulas only if it may also ignore the sign of 0, which we do not allow. So a
compensated sum, or rounding by adding a large number, is computed as it was written. That is how
LLVM behaves and not what it promises, so ``tests/simulation/test_sums.py`` holds it to that.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def add_in_any_order(typing_context: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.fadd(*operands, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate
