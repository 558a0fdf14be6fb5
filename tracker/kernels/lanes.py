"""Sixteen float32 values that a kernel adds and multiplies as one, and a few other instructions that numba lacks.

numba vectorises long loops but not a short channel axis, which is where the engine spends its time.
LLVM splits these vectors to fit whatever the CPU has. Arrays are C-contiguous float32 with a last axis of LANES.
Each function's Python body is what runs under NUMBA_DISABLE_JIT=1; the lowering below it is what numba compiles.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


def lane_array(*shape: int) -> np.ndarray:
    """Zeros of shape (*shape, LANES), aligned so that no vector straddles two cache lines."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + LANES, np.float32)
    start = -memory.ctypes.data % (4 * LANES) // 4
    return memory[start : start + size].reshape(*shape, LANES)


def load(array: np.ndarray, index: tuple) -> Any:
    """array[index], where index is a tuple that leaves only the last axis."""
    return array[index].copy()


def store(array: np.ndarray, index: tuple, value: Any) -> None:
    """array[index] = value."""
    array[index] = value


def splat(value: Any) -> Any:
    """One number in every lane. Kernels never write `+=` on lanes, since in Python that would change every alias."""
    return np.full(LANES, value, np.float32)


def swap_halves(value: Any) -> Any:
    """Lanes 8-15, then lanes 0-7."""
    return np.roll(value, LANES // 2)


def total(value: Any) -> Any:
    """The sum of the lanes."""
    return value.sum()


def lesser(left: Any, right: Any) -> Any:
    """Of lanes or numbers; `right` if either is NaN. It compiles to one instruction, which `min` does not."""
    return np.where(left < right, left, right)[()]


def greater(left: Any, right: Any) -> Any:
    """The counterpart of `lesser`."""
    return np.where(left > right, left, right)[()]


def load_from(values: np.ndarray, start: Any) -> Any:
    """values[start : start + LANES], of a flat array."""
    return values[start : start + LANES].copy()


def store_at(values: np.ndarray, start: Any, value: Any) -> None:
    """The counterpart of `load_from`."""
    values[start : start + LANES] = value


def bytes_from(words: np.ndarray, start: Any, byte: Any) -> Any:
    """One byte, counted from the lowest, of each of LANES uint32 words."""
    return (words[start : start + LANES] >> 8 * byte & 255).astype(np.float32)


def four_bytes(memory: np.ndarray, at: Any) -> Any:
    """memory[at : at + 4] of a uint8 array, as one little-endian uint32."""
    return np.uint32(int.from_bytes(memory[at : at + 4].tobytes(), "little"))


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def lowering(function: Any, typer: Callable[..., Any], *argument_types: tuple) -> Callable[[Any], None]:
    """Register how a function is typed and compiled. Unlike `overload`, this compiles no function of its own."""

    def register(build: Any) -> None:
        type_callable(function)(lambda _: typer)
        for each in argument_types:
            lower_builtin(function, *each)(build)

    return register


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: list, length: int) -> Any:
    """Of `length` values in a row. Going by the last of them lets NUMBA_BOUNDSCHECK see an overrun."""
    last = builder.add(index[-1], context.get_constant(types.intp, length - 1))
    view = context.make_array(array_type)(context, builder, array)
    end = cgutils.get_item_pointer(
        context, builder, array_type, view, [*index[:-1], last], boundscheck=context.enable_boundscheck
    )
    return builder.gep(end, [_INDEX(1 - length)])


def _vector_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True)
    index = [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]
    index.append(context.get_constant(types.intp, 0))
    address = _address(context, builder, signature.args[0], arguments[0], index, LANES)
    return builder.bitcast(address, _VECTOR.as_pointer())


def _holds_lanes(array: Any, index: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C" and array.ndim == len(index) + 1


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _convert(context: Any, builder: Any, value: Any, value_type: Any, wanted: Any) -> Any:
    """A plain number stands for itself in every lane."""
    if wanted != _lanes or value_type == _lanes:
        return context.cast(builder, value, value_type, wanted)
    scalar = context.cast(builder, value, value_type, types.float32)
    return _shuffle(builder, builder.insert_element(ir.Constant(_VECTOR, None), scalar, _INDEX(0)), [0] * LANES)


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list:
    pairs = zip(arguments, signature.args, strict=True)
    return [_convert(context, builder, *pair, signature.return_type) for pair in pairs]


@lowering(load, lambda array, index: _lanes if _holds_lanes(array, index) else None, (types.Array, types.BaseTuple))
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_vector_address(context, builder, signature, arguments), align=4)


@lowering(
    store,
    lambda array, index, value: types.none if _holds_lanes(array, index) else None,
    (types.Array, types.BaseTuple, _lanes),
)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _vector_address(context, builder, signature, arguments), align=4)
    return context.get_dummy_value()


@lowering(splat, lambda value: _lanes, (types.Number,))
def _splat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _operands(context, builder, signature, arguments)[0]


@lowering(swap_halves, lambda value: _lanes, (_lanes,))
def _swap_halves(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _shuffle(builder, arguments[0], [(lane + LANES // 2) % LANES for lane in range(LANES)])


@lowering(total, lambda value: types.float32, (_lanes,))
def _total(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = arguments[0]
    for distance in (8, 4, 2, 1):
        vector = builder.fadd(vector, _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)]))
    return builder.extract_element(vector, _INDEX(0))


def _run_address(context: Any, builder: Any, signature: Any, arguments: Any, length: int, kind: Any) -> Any:
    start = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(
        _address(context, builder, signature.args[0], arguments[0], [start], length), kind.as_pointer()
    )


@lowering(load_from, lambda values, start: _lanes, (types.Array, types.Integer))
def _load_from(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_run_address(context, builder, signature, arguments, LANES, _VECTOR), align=4)


@lowering(store_at, lambda values, start, value: types.none, (types.Array, types.Integer, _lanes))
def _store_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _run_address(context, builder, signature, arguments, LANES, _VECTOR), align=4)
    return context.get_dummy_value()


@lowering(bytes_from, lambda words, start, byte: _lanes, (types.Array, types.Integer, types.Integer))
def _bytes_from(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.VectorType(_INDEX, LANES)
    words = builder.load(_run_address(context, builder, signature, arguments, LANES, kind), align=4)
    bits = builder.mul(context.cast(builder, arguments[2], signature.args[2], types.int32), _INDEX(8))
    shift = _shuffle(builder, builder.insert_element(ir.Constant(kind, None), bits, _INDEX(0)), [0] * LANES)
    return builder.sitofp(builder.and_(builder.lshr(words, shift), ir.Constant(kind, [255] * LANES)), _VECTOR)


@lowering(four_bytes, lambda memory, at: types.uint32, (types.Array, types.Integer))
def _four_bytes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_run_address(context, builder, signature, arguments, 4, _INDEX), align=1)


_WITH_LANES = (_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)


def _arithmetic(function: Any, instruction: str) -> None:
    @lowering(function, lambda left, right: _lanes if _lanes in (left, right) else None, *_WITH_LANES)
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature, arguments), flags=("contract",))


def _common_type(left: Any, right: Any) -> Any:
    """The narrowest float among the two, so that a constant does not widen a float32 loop."""
    return next((each for each in (_lanes, types.float32, types.float64) if each in (left, right)), types.intp)


def _selection(function: Any, comparison: str) -> None:
    @lowering(function, _common_type, *_WITH_LANES, (types.Number, types.Number))
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = _operands(context, builder, signature, arguments)
        compare = builder.icmp_signed if signature.return_type == types.intp else builder.fcmp_ordered
        return builder.select(compare(comparison, left, right), left, right)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")
_selection(lesser, "<")
_selection(greater, ">")
