"""A pack of eight doubles for jitted code, which LLVM maps to the processor's vector registers.

Each of the eight gets the same operations in the order written, so a result cannot depend on its
neighbours or on what a vectoriser chose.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from relu_lit._checks import Floats

WIDTH = 8

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_WORD = ir.IntType(32)

_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic  # callers omit the first argument


class _Pack(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Pack")


_PACK = _Pack()
register_model(_Pack)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def packs(*shape: int) -> Floats:
    """An empty array of shape (*shape, WIDTH), placed so that no pack straddles two cache lines."""
    spare = np.empty(WIDTH * (math.prod(shape) + 1))
    offset = -spare.ctypes.data // 8 % WIDTH
    return spare[offset : offset - WIDTH].reshape(*shape, WIDTH)


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = builder.insert_element(_VECTOR(ir.Undefined), value, _WORD(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_WORD, WIDTH)(None))


def _elementwise(emit: Callable[..., Any], *operands: Any) -> Any:
    """An operation on packs. A float stands for a pack of its copies."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_widen(builder, value) for value in values))

    return _PACK(*(kind if kind == _PACK else types.float64 for kind in operands)), generate


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_intrinsic
def splat(typing: Any, a: Any) -> Any:
    return _elementwise(lambda builder, a: a, a)


@_intrinsic
def gather(typing: Any, values: Any) -> Any:
    """A pack from a tuple of WIDTH floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pack = _VECTOR(ir.Undefined)
        for place, value in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            pack = builder.insert_element(pack, value, _WORD(place))
        return pack

    return _PACK(values), generate


@_intrinsic
def subtract(typing: Any, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, a, b: builder.fsub(a, b), a, b)


@_intrinsic
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, a, b: builder.fmul(a, b), a, b)


@_intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""
    name = f"llvm.fmuladd.v{WIDTH}f64"
    return _elementwise(lambda builder, *abc: _call(builder, name, _VECTOR, *abc), a, b, c)


@_intrinsic
def if_positive(typing: Any, test: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, _VECTOR(None)), then, otherwise)

    return _elementwise(emit, test, then, otherwise)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1]) if kind.ndim != 2 else [values[1]]
    assert kind.layout == "C" and kind.dtype == types.float64 and len(index) == kind.ndim - 1
    first = cgutils.get_item_pointer(context, builder, kind, array, [*index, cgutils.intp_t(0)])
    return builder.bitcast(first, _VECTOR.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """``array[index]``, for a C-ordered array of shape (..., WIDTH). Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_VECTOR)

    return _PACK(array, index), generate


@_intrinsic
def store(typing: Any, array: Any, index: Any, pack: Any) -> Any:
    """``array[index] = pack``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, index, _PACK), generate


@_intrinsic
def call_rule(typing: Any, address: Any, prediction: Any, label: Any) -> Any:
    """Call the compiled rule at this address."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.float64(types.int64, types.float64, types.float64), generate
