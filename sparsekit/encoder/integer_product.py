"""A linear layer in 16-bit integers, compiled by numba.

Processors multiply twice as many 16-bit integers as floats in one instruction, and BLAS has no routine for them.
Integer sums are also exact, so a row's result depends on neither the processor nor the rows beside it.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sparsekit.linear.aligned import aligned_rows
from sparsekit.linear.jit import cached_njit

_LANES = 16  # outputs in a strip of the weights, and sums in a vector
_TILE_ROWS, _TILE_STRIPS = 6, 4  # their 24 vectors of sums stay in the 32 registers of AVX-512
_TILE_COLUMNS = _TILE_STRIPS * _LANES
_INPUT_PEAK = 8191  # with weights of up to 127, the sums of 2,048 products fit 32 bits


def quantise_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Round a matrix (outputs, inputs) to 8-bit integers and a scale for each output."""
    scales = np.maximum(np.abs(weights).max(axis=1), np.float32(1e-12)) / 127
    return np.rint(weights / scales[:, None]).astype(np.int8), scales


class IntegerLinear(NamedTuple):
    """`strips` is laid out as the product reads it: by 16 outputs, then by pairs of inputs, then by output."""

    strips: np.ndarray
    scales: np.ndarray
    bias: np.ndarray

    @classmethod
    def pack(cls, weights: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> Self:
        """From `quantise_weights`, for a multiple of 64 outputs and an even number of up to 2,048 inputs."""
        outputs, inputs = weights.shape
        strips = aligned_rows(outputs // _LANES, inputs * _LANES, np.int16)
        by_pair = weights.reshape(len(strips), _LANES, inputs // 2, 2).swapaxes(1, 2)
        strips.reshape(by_pair.shape)[:] = by_pair
        return cls(strips, scales, bias)

    def apply(self, x: np.ndarray, *, relu: bool = False) -> np.ndarray:
        """x W' + b for float32 rows, each of which is first rounded to 14 bits."""
        return _linear(x, self.strips, self.scales, self.bias, np.float32(0 if relu else -np.inf))


def _sums_of_pairs(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, features: str) -> ir.Value:
    """Multiply two vectors of 16-bit integers and add neighbouring products: x86's pmaddwd."""
    lanes = left.type.count // 2
    if name := {16: "avx512.pmaddw.d.512", 8: "avx2.pmadd.wd"}[lanes] if "+avx2" in features else None:
        signature = ir.FunctionType(ir.VectorType(ir.IntType(32), lanes), [left.type, right.type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}"), [left, right]
        )
    wide = ir.VectorType(ir.IntType(32), 2 * lanes)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    picks = (ir.VectorType(ir.IntType(32), lanes)(list(range(first, 2 * lanes, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks))


@intrinsic
def _multiply_tile(typing_context: Any, rows: Any, strips: Any, sums: Any) -> Any:
    """sums (6, 64) = rows (6, inputs) times four strips. numba's own loops do not keep the sums in registers."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        features = context.codegen().magic_tuple()[2]
        lanes, together = (16, 4) if "+avx512bw" in features else (8, 2)  # smaller processors have 16 registers
        word, index = ir.IntType(32), context.get_value_type(types.intp)
        vector, halves = ir.VectorType(word, lanes), ir.VectorType(ir.IntType(16), 2 * lanes)
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        inputs, weights, outputs = (builder.bitcast(array.data, word.as_pointer()) for array in arrays)
        num_pairs = builder.sdiv(builder.extract_value(arrays[0].shape, 1), index(2))

        def address(start: ir.Value, line: int, pair: ir.Value, size: int = 1, lane: int = 0) -> ir.Value:
            pairs = builder.add(builder.mul(num_pairs, index(line)), pair)
            return builder.gep(start, [builder.add(builder.mul(pairs, index(size)), index(lane))])

        for first in range(0, _TILE_COLUMNS, together * lanes):
            columns = range(first, first + together * lanes, lanes)
            totals = {
                (row, column): cgutils.alloca_once_value(builder, vector(None))
                for row in range(_TILE_ROWS)
                for column in columns
            }
            with cgutils.for_range(builder, num_pairs) as loop:
                places = (address(weights, column // _LANES, loop.index, _LANES, column % _LANES) for column in columns)
                loaded = [builder.load(builder.bitcast(place, halves.as_pointer()), align=2) for place in places]
                for row in range(_TILE_ROWS):
                    pair = builder.insert_element(vector(None), builder.load(address(inputs, row, loop.index)), word(0))
                    repeated = builder.bitcast(builder.shuffle_vector(pair, pair, vector(None)), halves)
                    for column, weight in zip(columns, loaded, strict=True):
                        products = _sums_of_pairs(builder, repeated, weight, features)
                        builder.store(builder.add(builder.load(totals[row, column]), products), totals[row, column])
            for (row, column), total in totals.items():
                place = builder.gep(outputs, [index(row * _TILE_COLUMNS + column)])
                builder.store(builder.load(total), builder.bitcast(place, vector.as_pointer()), align=4)

    return types.void(rows, strips, sums), generate


@cached_njit(nogil=True, error_model="numpy")
def _linear(x: np.ndarray, strips: np.ndarray, scales: np.ndarray, bias: np.ndarray, floor: np.float32) -> np.ndarray:
    count, inputs = x.shape
    rounded = np.empty((count + -count % _TILE_ROWS, inputs), np.int16)
    rounded[count:] = 0
    peaks, bits = np.empty(count, np.float32), x.view(np.int32)
    peak_bits = peaks.view(np.int32)
    for row in range(count):
        largest = np.int32(1 << 28)  # about 1e-29, which stands in for a row of zeros
        for column in range(inputs):  # floats without their sign order as their bits do, and integers vectorise
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        peak_bits[row] = largest
        factor = np.float32(_INPUT_PEAK) / peaks[row]
        for column in range(inputs):
            rounded[row, column] = np.int32(np.rint(x[row, column] * factor))

    y, sums = np.empty((count, len(bias)), np.float32), np.empty((_TILE_ROWS, _TILE_COLUMNS), np.int32)
    for left in range(0, len(bias), _TILE_COLUMNS):
        tile, tile_scales, tile_bias = strips[left // _LANES :], scales[left:], bias[left:]
        for top in range(0, count, _TILE_ROWS):
            _multiply_tile(rounded[top:], tile, sums)  # type: ignore[call-arg]
            for row in range(min(_TILE_ROWS, count - top)):
                unit, line = peaks[top + row] / np.float32(_INPUT_PEAK), y[top + row, left:]
                for column in range(_TILE_COLUMNS):
                    value = np.float32(sums[row, column]) * unit * tile_scales[column] + tile_bias[column]
                    line[column] = value if value > floor else floor
    return y
