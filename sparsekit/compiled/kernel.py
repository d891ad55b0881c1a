"""Kernels: Python functions over flat arrays, which numba compiles once and later processes load without numba.

A decode pipe starts once an utterance, and importing numba takes ten times as long as the rest of its work.

A kernel sees its arrays as bare pointers. So it takes no `len` or slice, allocates nothing, raises nothing (as a
`range` with a variable step could), and must keep every index within bounds whatever the stored bytes are. It returns
an integer. Its helpers and constants come from its own folder or this one: only a change there has it compiled again.
"""

import ctypes
import functools
import threading
from collections.abc import Callable
from typing import Annotated, Any

lazy from sparsekit.compiled import compiler, machine_code

# Any writable, contiguous buffer, with numba's name for its items and their size.
Int16s = Annotated[Any, "int16", 2]
Int32s = Annotated[Any, "int32", 4]
Int64s = Annotated[Any, "int64", 8]
Words = Annotated[Any, "uint32", 4]
Float32s = Annotated[Any, "float32", 4]
Float64s = Annotated[Any, "float64", 8]

# Where no machine code can be kept, a decoder is interpreted until it has seen arrays this long in all.
# That takes about as long as compiling it.
INTERPRETED_VALUES = 1_000_000
_SCALARS: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double}
_START = ctypes.c_char * 0  # of a buffer, which may be empty
_HELPERS: list[Callable[..., Any]] = []
_LOADING = threading.Lock()


class Kernel:
    """Calls a function's machine code. An `exact` one uses only integers, so interpreting gives the same results."""

    def __init__(self, function: Callable[..., int], *, exact: bool) -> None:
        self.function, self._exact, self._interpreted = function, exact, 0
        self._types = [kind for name, kind in function.__annotations__.items() if name != "return"]
        self._item_sizes = [0 if kind in _SCALARS else kind.__metadata__[1] for kind in self._types]

    def __call__(self, *arguments: Any) -> int:
        if self._exact and self._is_uncached and self._interpreted < INTERPRETED_VALUES:
            return self.interpret(*arguments)
        with _LOADING:
            compiled = self._compiled
        return compiled(*map(_pointer_or_number, arguments, self._item_sizes, strict=True))

    def interpret(self, *arguments: Any) -> int:
        """Run the Python function. Unlike machine code, memory views check each index and each value's range."""
        described = zip(arguments, self._types, self._item_sizes, strict=True)
        views = [_flat(value) if size else kind(value) for value, kind, size in described]
        self._interpreted += max(len(view) for view in views if isinstance(view, memoryview))
        return self.function(*views)

    @functools.cached_property
    def _cached_code(self) -> bytes | None:
        return machine_code.read_cache(self.function)

    @functools.cached_property
    def _is_uncached(self) -> bool:
        return self._cached_code is None and not machine_code.can_cache()

    @functools.cached_property
    def _compiled(self) -> Callable[..., int]:
        if (code := self._cached_code) is None:
            code = compiler.compile_kernel(self.function, self._types, _HELPERS, fast_math=not self._exact)
            machine_code.write_cache(self.function, code)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *(_SCALARS.get(kind, ctypes.c_void_p) for kind in self._types))
        return prototype(machine_code.load(self.function, code))


def kernel(function: Callable[..., int]) -> Kernel:
    """A loop in integer arithmetic, as every decoder's is."""
    return Kernel(function, exact=True)


def float_kernel(function: Callable[..., int]) -> Kernel:
    """A loop in floating point, whose sums of single numbers may be reordered. It is always compiled."""
    return Kernel(function, exact=False)


def helper[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call this function."""
    _HELPERS.append(function)
    return function


@helper
def clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def zeros(count: int, typecode: str = "i") -> Any:
    """An array of the `struct` module's type `typecode`, for callers that do without NumPy."""
    return memoryview(bytearray(max(count, 1) * {"h": 2, "i": 4, "q": 8}[typecode])).cast(typecode)  # type: ignore[call-overload]


def _flat(array: Any) -> Any:
    view = memoryview(array)
    return view.cast("B").cast(view.format)  # type: ignore[call-overload]


def _pointer_or_number(value: Any, item_size: int) -> Any:
    if not item_size:
        return value
    if value.itemsize != item_size:
        raise TypeError(f"a kernel needs items of {item_size} bytes, not {value.itemsize}")
    return ctypes.byref(_START.from_buffer(value))
