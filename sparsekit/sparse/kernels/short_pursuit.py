"""Pursuit of few atoms. Each step estimates all correlations afresh in float32, from rows that stay in the cache.

The estimates' error has a bound, and every atom that could be the best within it is judged in float64. So the choice is
that of float64 throughout.
"""

import math

from sparsekit.compiled.kernel import Float32s, Float64s, Int64s, float_kernel, helper
from sparsekit.compiled.vectors import larger, largest, load, store, zeros_for
from sparsekit.sparse.kernels.pursuit import TILE, copy_padded, extend, solve

_ROUNDING = 2.0**-23  # twice that of one operation in float32


@helper
def _estimate(
    rough_grams: Float32s, rows: Int64s, weights: Float32s, count: int,
    initial: Float32s, tiles: int, sizes: Float32s, peaks: Float32s,
) -> float:  # fmt: skip
    """Write the correlations' magnitudes and the largest in each lane of a tile, and return the largest of all."""
    most = zeros_for(sizes, TILE)
    for tile in range(0, tiles, 2):
        other = min(tile + 1, tiles - 1)  # two at once keep the processor's adders busy
        left, right = load(initial, TILE * tile, TILE), load(initial, TILE * other, TILE)
        for step in range(count):
            left -= load(rough_grams, rows[step] + TILE * tile, TILE) * weights[step]
            right -= load(rough_grams, rows[step] + TILE * other, TILE) * weights[step]
        store(sizes, TILE * tile, abs(left))
        store(sizes, TILE * other, abs(right))
        most = larger(most, larger(abs(left), abs(right)))
    store(peaks, 0, most)
    return largest(most)


@float_kernel
def pursue_few(
    grams: Float64s, gram_step: int, codes: Float64s, energies: Float64s, frames: int, size: int, sparsity: int,
    factor: Float64s, inverses: Float64s, gains: Float64s, weights: Float64s, chosen: Int64s,
    rough_grams: Float32s, initial: Float32s, sizes: Float32s, peaks: Float32s, rough_weights: Float32s, rows: Int64s,
) -> int:  # fmt: skip
    """`rough_grams` is room for a padded row for each atom, and the arrays after it for one each."""
    tiles = (size + TILE - 1) // TILE
    width = tiles * TILE
    for frame in range(frames):
        gram, code, count = frame * gram_step, frame * size, 0
        scale = 1 / math.sqrt(energies[frame]) if energies[frame] else 0.0  # so that no correlation exceeds 1
        copy_padded(codes, code, size, scale, initial, 0)
        if gram_step or not frame:
            for atom in range(size):
                copy_padded(grams, gram + atom * size, size, 1.0, rough_grams, atom * width)
        while count < sparsity:
            terms = 1.0
            for step in range(count):
                rough_weights[step] = weights[step] * scale
                terms += abs(weights[step] * scale)
            peak = _estimate(rough_grams, rows, rough_weights, count, initial, tiles, sizes, peaks)
            least = peak - (2 * count + 3) * _ROUNDING * terms
            best, correlation = 0, 0.0
            for lane in range(TILE):
                if peaks[lane] >= least:
                    for column in range(lane, size, TILE):
                        if sizes[column] >= least:
                            exact = codes[code + column]
                            for step in range(count):
                                exact -= weights[step] * grams[gram + column * size + chosen[step]]
                            if abs(exact) > abs(correlation) or (abs(exact) == abs(correlation) and column < best):
                                best, correlation = column, exact
            line = count * sparsity
            for step in range(count):
                product = grams[gram + best * size + chosen[step]]
                for earlier in range(step):
                    product -= factor[step * sparsity + earlier] * factor[line + earlier]
                factor[line + step] = product
            chosen[count], rows[count] = best, best * width
            squared_norm = grams[gram + best * size + best]
            if not extend(factor, inverses, gains, count, sparsity, squared_norm, correlation, energies[frame]):
                break
            count += 1
            solve(factor, gains, count, sparsity, weights)
        for column in range(size):
            codes[code + column] = 0.0
        for step in range(count):
            codes[code + chosen[step]] = weights[step]
    return 0
