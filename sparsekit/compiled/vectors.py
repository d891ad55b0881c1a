"""Short vectors of floats for kernels, which stay in registers. numba vectorises only the simplest loops by itself.

They take `+ - * /` with each other and with numbers, and `abs`. Every lane is rounded alike. LLVM fits them to the
processor, so one source serves all. The bodies here say what the compiler's instructions do, and run when a kernel is
interpreted. A `width` must be a constant.
"""

from typing import Any

import numpy as np

type Vector = Any

LANES, COLUMNS = 8, 4  # of `load_columns`


def load(values: Any, at: int, width: int) -> Vector:
    return np.array([values[at + lane] for lane in range(width)], values.format)


def store(values: Any, at: int, vector: Vector) -> None:
    for lane, value in enumerate(vector):
        values[at + lane] = value


def load_columns(values: Any, starts: Any, first: int, offset: int) -> tuple[Vector, ...]:
    """`COLUMNS` vectors. Lane i of vector j is `values[starts[first + i] + offset + j]`."""
    return tuple(np.transpose([load(values, starts[first + lane] + offset, COLUMNS) for lane in range(LANES)]))


def zeros_for(values: Any, width: int) -> Vector:
    """Zeros of this array's type."""
    return np.zeros(width, values.format)


def square_roots(vector: Vector) -> Vector:
    return np.sqrt(vector)


def larger(first: Vector, second: Vector) -> Vector:
    return np.maximum(first, second)


def largest(vector: Vector) -> float:
    return vector.max()
