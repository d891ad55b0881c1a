"""Compiling a kernel with numba into an object file that needs neither numba nor Python."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload, register_jitable

from sparsekit.compiled import machine_code, vector_code  # noqa: F401 (importing it teaches numba)
from sparsekit.compiled.intrinsics import bit_length
from sparsekit.compiled.notice import compiling

# With no reference counts, no exception for a division by zero, and all calls inlined so that LLVM sees that none
# can fail, nothing calls back into numba.
_SELF_CONTAINED: Any = {"_nrt": False, "error_model": "numpy", "forceinline": True}


def compile_kernel(
    function: Callable[..., int], annotations: Iterable[Any], helpers: Iterable[Callable[..., Any]], *, fast_math: bool
) -> bytes:
    for helper in helpers:
        _register(helper)
    signature = numba.int64(*map(_numba_type, annotations))
    with global_compiler_lock, compiling, _jit_enabled():
        compiled = numba.cfunc(signature, fastmath=fast_math, **_SELF_CONTAINED)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    for value in (*module.functions, *module.global_variables):
        if value.name == compiled.native_name:
            value.name = machine_code.symbol(function)
        elif not value.is_declaration:
            value.linkage = "internal"
        elif not value.name.startswith("llvm."):
            raise TypeError(f"the kernel {function.__name__} needs {value.name}, which only numba could link")
    return machine_code.target_machine().emit_object(module)


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging one's own loops, and would leave a kernel's helpers uncompiled."""
    settings: Any = numba.config
    was_disabled, settings.DISABLE_JIT = settings.DISABLE_JIT, 0
    try:
        yield
    finally:
        settings.DISABLE_JIT = was_disabled


def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return numba.int64 if annotation is int else numba.float64
    return numba.types.CPointer(getattr(numba, annotation.__metadata__[0]))


@functools.cache
def _register(helper: Callable[..., Any]) -> None:
    register_jitable(**_SELF_CONTAINED)(helper)


@intrinsic
def _leading_zeros(typing_context: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), generate


@overload(bit_length, strict=False, jit_options=_SELF_CONTAINED)
def _compiled_bit_length(value: Any) -> Any:
    return lambda value: 64 - _leading_zeros(value)  # type: ignore[call-arg]
