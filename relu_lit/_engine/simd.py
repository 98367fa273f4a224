"""A pack of eight doubles for jitted code, which LLVM maps to the processor's vector registers.

Each of the eight gets the same operations in the order written, so a result cannot depend on its
neighbours or on what a vectoriser chose. Every operation states first what it means in NumPy, which
is what runs when the compiler is switched off.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from relu_lit._support.checks import Floats
from relu_lit._support.jit import INTERPRETED, watch

WIDTH = 8

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_WORD = ir.IntType(32)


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


def _meaning(plain: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    return lambda typed: plain if INTERPRETED else intrinsic(typed)


watch(_meaning)


def _broadcast(operation: Callable[..., Any], *operands: Any) -> Any:
    result = np.ones(WIDTH) * operation(
        *(np.reshape(each, (len(each), -1)) if type(each) is tuple else each for each in operands)
    )
    return tuple(result) if result.ndim > 1 else result


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    single = builder.insert_element(_VECTOR(ir.Undefined), value, _WORD(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_WORD, WIDTH)(None))


def _elementwise(emit: Callable[..., Any], *operands: Any) -> Any:
    """An operation on packs, or on tuples of them. A float stands for a pack of its copies."""
    count = max(getattr(kind, "count", 0) for kind in operands)
    result = types.UniTuple(_PACK, count) if count else _PACK

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def entry(place: int) -> Any:
            picked = (
                builder.extract_value(value, place) if hasattr(kind, "count") else value
                for kind, value in zip(operands, values, strict=True)
            )
            return emit(builder, *(_widen(builder, value) for value in picked))

        entries = [entry(place) for place in range(count or 1)]
        return context.make_tuple(builder, result, entries) if count else entries[0]

    kinds = (types.float64 if isinstance(kind, types.Number) else kind for kind in operands)
    return result(*kinds), generate


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_meaning(lambda a: _broadcast(np.positive, a))
def splat(typing: Any, a: Any) -> Any:
    return _elementwise(lambda builder, a: a, a)


@_meaning(np.sum)
def total(typing: Any, pack: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for half in 4, 2, 1:
            order = ir.VectorType(_WORD, WIDTH)([place ^ half for place in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, order))
        return builder.extract_element(sums, _WORD(0))

    return types.float64(_PACK), generate


@_meaning(lambda a, b: _broadcast(np.multiply, a, b))
def multiply(typing: Any, a: Any, b: Any) -> Any:
    return _elementwise(lambda builder, a, b: builder.fmul(a, b), a, b)


@_meaning(lambda *abc: _broadcast(lambda a, b, c: a * b + c, *abc))
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.v{WIDTH}f64"
    return _elementwise(lambda builder, *abc: _call(builder, name, _VECTOR, *abc), a, b, c)


def _view(array: Floats, index: Any) -> Floats:
    """The WIDTH numbers from ``array[index]`` on, in a C-ordered array."""
    first = np.ravel_multi_index(np.r_[index, 0][: array.ndim].astype(int), array.shape)
    return array.reshape(-1)[first : first + WIDTH]


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of that view. No bounds are checked."""
    kind, place = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    index = cgutils.unpack_tuple(builder, values[1]) if hasattr(place, "count") else [values[1]]
    assert kind.layout == "C" and kind.dtype == types.float64 and len(index) >= kind.ndim - 1
    index = [*index, cgutils.intp_t(0)][: kind.ndim]
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


@_meaning(lambda array, index: _view(array, index).copy())
def load(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_VECTOR)

    return _PACK(array, index), generate


@_meaning(lambda array, index, pack: np.copyto(_view(array, index), pack))
def store(typing: Any, array: Any, index: Any, pack: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, index, _PACK), generate


@_meaning(bool)
def likely(typing: Any, condition: Any) -> Any:
    """The hint keeps a rare branch from taking a loop's registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "llvm.expect.i1", cgutils.bool_t, values[0], cgutils.true_bit)

    return types.boolean(types.boolean), generate


@_meaning(lambda rule, predictions, label: np.array([rule(p, label) for p in predictions]))
def each_lane(typing: Any, rule: Any, predictions: Any, label: Any) -> Any:
    """A loop with the rule inlined, which LLVM turns into vector instructions where it can."""
    scalar = typing.resolve_function_type(rule, (types.float64, types.float64), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pack = cgutils.alloca_once_value(builder, values[1])
        lanes = builder.bitcast(pack, ir.DoubleType().as_pointer())
        with cgutils.for_range(builder, cgutils.intp_t(WIDTH)) as loop:
            lane = builder.gep(lanes, [loop.index])
            pull = context.get_function(rule, scalar)(builder, (builder.load(lane), values[2]))
            builder.store(pull, lane)
            last = builder.block
        # On Intel it would use half-width registers, and reading two halves as one pack stalls.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        # A loop this short would be unrolled before the vectoriser saw it.
        module = builder.module
        hints = ir.MDValue(module, [], str(len(module.metadata)))
        hints.operands = hints, module.add_metadata(["llvm.loop.unroll.disable"])
        last.terminator.set_metadata("llvm.loop", hints)
        return builder.load(pack)

    return _PACK(rule, _PACK, types.float64), generate
