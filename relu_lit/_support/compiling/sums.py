"""Letting a sum that a reader wrote as a loop run as fast as ``x @ w``.

In ``total += x[i] * w[i]``, each addition must wait for the one before. Vector code keeps several
partial sums instead, which rounds differently, so LLVM does that only to additions that are marked.

We mark only a *plain sum*: a ``+=`` onto a variable that nothing else in its loop reads. A counter,
a running total and a compensated sum are all read, so they are computed as they were written.
"""

import operator
from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import analysis, ir
from numba.extending import intrinsic


@intrinsic
def add_in_any_order(typing_context: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return builder.fadd(*operands, flags=["reassoc"])

    return types.float64(types.float64, types.float64), generate


def plain_sums(blocks: dict[int, Any]) -> Iterator[Any]:
    """The ``+=`` expression of each plain sum in a function's blocks; see ``pipeline``."""
    graph = analysis.compute_cfg_from_blocks(blocks)
    for label, block in blocks.items():
        loops = graph.in_loops(label)  # from the innermost outwards
        if not loops:
            continue
        in_loop = [statement for each in loops[0].body for statement in blocks[each].body]
        for addition in block.find_exprs("inplace_binop"):
            total = addition.lhs  # for an array's entry, this is a temporary copy
            if addition.fn is not operator.iadd or total.is_temp:
                continue
            readers = [each for each in in_loop if _reads(each, total.unversioned_name)]
            if len(readers) == 1:
                yield addition


def _reads(statement: Any, name: str) -> bool:
    """numba gives each value of a variable a version. Passing one on to the next is no read."""
    variables = statement.list_vars()
    if isinstance(statement, ir.Assign):
        variables.remove(statement.target)
        value = statement.value
        passes_on = isinstance(value, ir.Var) or getattr(value, "op", None) == "phi"
        if passes_on and statement.target.unversioned_name == name:
            return False
    return any(variable.unversioned_name == name for variable in variables)
