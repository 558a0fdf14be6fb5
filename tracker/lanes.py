"""Sixteen float32 values that a kernel adds and multiplies as one.

numba vectorises long loops but not a short channel axis, which is where the default tracker spends its time.
LLVM splits these vectors to fit whatever the CPU has. Arrays are C-contiguous float32 with a last axis of LANES.
Kernels in other files inline this code: after changing it, delete their `__pycache__` folders.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument


def lane_array(*shape: int) -> np.ndarray:
    """Zeros of shape (*shape, LANES), aligned so that no vector straddles two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES, np.float32)
    start = -memory.ctypes.data % (4 * LANES) // 4
    return memory[start : start + size].reshape(*shape, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]
    last = context.get_constant(types.intp, LANES - 1)
    end = cgutils.get_item_pointer(
        context, builder, array_type, array, [*index, last], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(builder.gep(end, [_INDEX(1 - LANES)]), _VECTOR.as_pointer())


def _holds_lanes(array: Any, index: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C" and array.ndim == len(index) + 1


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _as_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if value_type == _lanes:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    return _shuffle(builder, builder.insert_element(ir.Constant(_VECTOR, None), scalar, _INDEX(0)), [0] * LANES)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """array[index], where index is a tuple that leaves only the last axis."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, index), build) if _holds_lanes(array, index) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """array[index] = value."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.none(array, index, value), build) if _holds_lanes(array, index) else None


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One number in every lane."""
    return _lanes(value), lambda context, builder, _, arguments: _as_vector(context, builder, arguments[0], value)


@intrinsic
def swap_halves(typing: Any, value: Any) -> Any:
    """Lanes 8-15, then lanes 0-7."""
    order = [(lane + LANES // 2) % LANES for lane in range(LANES)]
    return _lanes(value), lambda _, builder, __, arguments: _shuffle(builder, arguments[0], order)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for distance in (8, 4, 2, 1):
            vector = builder.fadd(vector, _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)]))
        return builder.extract_element(vector, _INDEX(0))

    return types.float32(value), build


def _extend(function: Any, combine: Any) -> None:
    """Make a function of two numbers work lane by lane. A plain number stands for itself in every lane."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return combine(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

        return _lanes(left, right), build

    # No annotations: numba compares this signature with that of the function it returns.
    overload(function)(
        lambda left, right: (lambda left, right: apply(left, right)) if _lanes in (left, right) else None
    )


_FUSED = ("contract",)
for _function in (operator.add, operator.iadd):
    _extend(_function, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_extend(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_extend(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_extend(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_extend(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_extend(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
