"""Routines: kernels that are compiled apart, and call one another through pointers.

numba copies a callee into each caller and optimises it again there, so a deep call graph takes minutes to compile.
A routine is compiled once, for its annotations, and routines can be compiled in any order, by two processes at once.
"""

import ctypes
import inspect
import threading
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, cast

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from sketchtrack.compiled import Function, frame_kernel
from sketchtrack.kernels.records import numba_type

_LINKING = threading.RLock()


def routine(function: Function) -> Function:
    """A `frame_kernel` that other kernels may call, and Python too unless its name is private."""
    return function if numba.config.DISABLE_JIT else cast(Function, Routine(function))  # type: ignore[attr-defined]


class Routine:
    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.py_func, self.name = function, f"{function.__module__}:{function.__name__}"
        self.kernel = cast(Any, frame_kernel(function))
        # The wrapper through which Python calls a kernel is slow to compile.
        self.kernel.targetoptions["no_cpython_wrapper"] = function.__name__.startswith("_")
        self._pointer, self._linked = ctypes.c_void_p(), False
        binding.add_symbol(self.name, ctypes.addressof(self._pointer))
        template = type("Call", (AbstractTemplate,), {"key": self, "generic": lambda _, given, __: self._typed(given)})
        infer_global(self, types.Function(template))
        lower_builtin(self, types.VarArg(types.Any))(self._lower)

    def __call__(self, *arguments: Any) -> Any:
        if not self._linked:
            for each in reachable(self):
                each.load()
            self._linked = True
        return self.kernel(*arguments)

    @cached_property
    def signature(self) -> Any:
        *arguments, result = map(numba_type, self.py_func.__annotations__.values())
        return result(*arguments)

    def load(self) -> None:
        """Compile it or take it from the cache, without the routines that it calls."""
        with _LINKING:
            if not self._pointer:
                self.kernel.compile(self.signature)
                self.kernel.disable_compile()
                (built,) = self.kernel.overloads.values()
                self._pointer.value = built.library.get_pointer_to_function(built.fndesc.llvm_func_name)

    def _typed(self, given: tuple) -> Any:
        """A record's array has a type of its own, but is passed like any other."""
        wanted = self.signature.args
        if len(given) != len(wanted):
            return None
        kept = [
            own if isinstance(own, types.NestedArray) and types.Array(own.dtype, own.ndim, "C") == usual else usual
            for own, usual in zip(given, wanted, strict=True)
        ]
        return self.signature.return_type(*kept)

    def _lower(self, context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result, wanted, calls = self.signature.return_type, self.signature.args, context.call_conv
        slot = builder.module.globals.get(self.name) or ir.GlobalVariable(builder.module, cgutils.voidptr_t, self.name)
        callee = builder.bitcast(builder.load(slot), calls.get_function_type(result, wanted).as_pointer())
        callee.args = [ir.Constant(kind, None) for kind in callee.type.pointee.args]  # numba reads their types
        status, value = calls.call_function(builder, callee, result, wanted, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            calls.return_status_propagate(builder, status)
        return value


def reachable(*roots: Any) -> list[Routine]:
    """The routines among these functions, and all that they call, however indirectly."""
    seen: dict[Any, None] = {}
    waiting, homes = list(roots), ("sketchtrack", "__main__")
    while waiting:
        each = waiting.pop()
        function = getattr(each, "py_func", each)
        if inspect.isfunction(function) and function.__module__.startswith(homes) and each not in seen:
            seen[each] = None
            waiting += [function.__globals__.get(name) for name in function.__code__.co_names]
    return [each for each in seen if isinstance(each, Routine)]
