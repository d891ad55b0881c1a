"""Memory that starts on a cache line. NumPy's does not, and wide vectors then load about a third slower."""

import numpy as np
from numpy.typing import DTypeLike

_LINE_BYTES = 64


def aligned_rows(count: int, length: int, dtype: DTypeLike) -> np.ndarray:
    """`count` uninitialised rows that each start on a cache line, lengthened to whole lines."""
    row_bytes = -(-length * np.dtype(dtype).itemsize // _LINE_BYTES) * _LINE_BYTES
    memory = np.empty(count * row_bytes + _LINE_BYTES, np.uint8)
    start = -memory.__array_interface__["data"][0] % _LINE_BYTES
    return memory[start : start + count * row_bytes].view(dtype).reshape(count, -1)
