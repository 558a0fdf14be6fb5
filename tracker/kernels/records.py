"""State that kernels share with Python: typed fields in preallocated memory, passed as one pointer."""

import ctypes
import dataclasses
import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, TypeVar, get_args, get_origin

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from sketchtrack.kernels.lanes import lowering

_LINE = 64  # bytes; no vector straddles two cache lines
Kind = TypeVar("Kind")
_from_dtype = cache(numba.from_dtype)  # which is slow for a large record


class Record:
    """Its annotations give a structured dtype. They may be numbers, records, or `Annotated[np.ndarray, type, *shape]`.

    The class is never instantiated: it names the fields, for readers and for mypy, of what `one` and `many` give.
    NumPy is slow to hand a large record to a kernel, so on each frame Python passes it as the one item of an array.
    """

    dtype: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        if hidden := cls.__annotations__.keys() & dir(np.record):
            raise TypeError(f"NumPy's own attributes would hide these fields of {cls.__name__}: {hidden}")
        cls.dtype = layout({name: _field(kind) for name, kind in cls.__annotations__.items()})

    @classmethod
    def many(cls, count: int) -> np.ndarray:
        """Zeroed. Memory that is never touched costs nothing, so arrays may be sized for the largest case."""
        return aligned(cls.dtype, count)

    @classmethod
    def one(cls) -> Self:
        record: Self = cls.many(1)[0]
        return record


class Axes(NamedTuple):
    """In a routine's annotations: a C-contiguous array of this type, with so many axes."""

    kind: type
    ndim: int


Floats1 = Annotated[np.ndarray, Axes(np.float32, 1)]
Floats2 = Annotated[np.ndarray, Axes(np.float32, 2)]
Floats3 = Annotated[np.ndarray, Axes(np.float32, 3)]
Doubles1 = Annotated[np.ndarray, Axes(np.float64, 1)]
Doubles2 = Annotated[np.ndarray, Axes(np.float64, 2)]
Indices = Annotated[np.ndarray, Axes(np.int64, 1)]


def layout(fields: dict[str, np.dtype]) -> np.dtype:
    offsets, size = [], 0
    for field in fields.values():
        size += -size % _alignment(field.itemsize)
        offsets.append(size)
        size += field.itemsize
    names, formats = list(fields), list(fields.values())
    spec = {"names": names, "formats": formats, "offsets": offsets, "itemsize": size + -size % _alignment(size)}
    return np.dtype((np.record, np.dtype(spec, align=True)))  # type: ignore[call-overload]


def aligned(dtype: np.dtype, *shape: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + _LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _LINE)


def as_record(settings: Kind) -> Kind:
    """The numbers of a dataclass, and of the dataclasses in it, as a record with the same fields."""

    def values(part: Any) -> tuple:
        own = (getattr(part, name) for name in _field(type(part)).names or ())
        return tuple(values(each) if dataclasses.is_dataclass(each) else each for each in own)

    records = aligned(_field(type(settings)), 1)
    records[0] = values(settings)
    return records[0]


def dereferencing(kind: type[Kind]) -> Callable[[int], Kind]:
    """A function, for kernels, from the address of a record that Python keeps alive to that record."""

    def record_at(address: int) -> Kind:
        return array_at(address, 1, _field(kind))[0]

    @lowering(record_at, lambda address: numba_type(kind), (types.Integer,))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return record_at


def numba_type(annotation: Any) -> Any:
    """Of a routine's argument or result."""
    if annotation is None:
        return types.none
    if get_origin(annotation) is Annotated:
        kind, count = get_args(annotation)[1]
        return types.Array(numba_type(kind), count, "C")
    if get_origin(annotation) is tuple:
        return types.Tuple([numba_type(each) for each in get_args(annotation)])
    if issubclass(annotation, tuple):
        return types.NamedUniTuple(types.float64, len(annotation._fields), annotation)  # type: ignore[attr-defined]
    return _from_dtype(_field(annotation))


def shaped(array: np.ndarray, shape: tuple) -> np.ndarray:
    """The start of an array's memory, seen in another shape."""
    return array.reshape(-1)[: math.prod(shape)].reshape(shape)


def array_at(address: int, count: int, kind: Any) -> np.ndarray:
    """Memory that Python keeps alive meanwhile, as a flat array of a NumPy type."""
    memory: Any = (ctypes.c_char * int(count * np.dtype(kind).itemsize)).from_address(int(address))
    return np.frombuffer(memory, kind)


def floats_of(record: Any) -> np.ndarray:
    """A record that holds only floats, as an array."""
    return np.frombuffer(record.data, float)


def take_next(counter: np.ndarray) -> int:
    """Add one to counter[0] and give its old value, as one step that no other thread can divide."""
    counter[0] += 1
    return counter[0] - 1


def _alignment(size: int) -> int:
    return _LINE if size >= _LINE else 8


def _field(kind: Any) -> np.dtype:
    if get_origin(kind) is Annotated:
        base, item, *shape = get_args(kind)
        return np.dtype((_field(item), tuple(shape))) if base is np.ndarray else _field(base)
    if dataclasses.is_dataclass(kind):
        return layout({each.name: _field(each.type) for each in dataclasses.fields(kind) if each.type is not str})
    return kind.dtype if issubclass(kind, Record) else np.dtype(np.int64 if kind is int else kind)


def _view(context: Any, builder: Any, array_type: Any, data: Any, shape: list) -> Any:
    view, itemsize = context.make_array(array_type)(context, builder), array_type.dtype.bitwidth // 8
    strides = [context.get_constant(types.intp, itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(view, builder.bitcast(data, view.data.type), shape, strides, itemsize, None)
    return view


@lowering(shaped, lambda array, shape: types.Array(array.dtype, len(shape), "C"), (types.Array, types.BaseTuple))
def _shaped(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True)
    shape = [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]
    whole = context.make_array(signature.args[0])(context, builder, arguments[0])
    view = _view(context, builder, signature.return_type, whole.data, shape)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, view.nitems, builder.add(whole.nitems, whole.nitems.type(1)))
    return view._getvalue()


@lowering(
    array_at,
    lambda address, count, kind: types.Array(kind.dtype, 1, "C"),
    (types.Integer, types.Integer, types.NumberClass),
)
def _array_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = builder.inttoptr(arguments[0], cgutils.voidptr_t)
    return _view(context, builder, signature.return_type, data, [arguments[1]])._getvalue()


@lowering(floats_of, lambda record: types.float64[::1], (types.Record,))
def _floats_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    count = context.get_constant(types.intp, len(signature.args[0].fields))
    return _view(context, builder, signature.return_type, arguments[0], [count])._getvalue()


@lowering(take_next, lambda counter: types.int64, (types.Array,))
def _take_next(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counter = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.atomic_rmw("add", counter.data, context.get_constant(types.int64, 1), "monotonic")
