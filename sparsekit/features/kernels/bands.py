"""From samples to band energies in one pass, a vector of frames at a time, which stays in the nearest cache.

Results have a frame in each column, and `count`, the number of frames, is a multiple of `LANES`.
"""

from sparsekit.compiled.kernel import Float32s, Int64s, float_kernel, helper
from sparsekit.compiled.vectors import COLUMNS, LANES, Vector, load, load_columns, square_roots, store, zeros_for
from sparsekit.features.kernels.fft import power_spectra


@helper
def _moments(frames: Float32s, length: int, centre: Vector) -> tuple[Vector, Vector]:
    """The sum and the sum of squares about `centre`. Four terms a step keep the additions from waiting in line."""
    total = squares = zeros_for(frames, LANES)
    whole = length - length % 4
    for at in range(0, LANES * whole, 4 * LANES):
        a, b = load(frames, at, LANES) - centre, load(frames, at + LANES, LANES) - centre
        c, d = load(frames, at + 2 * LANES, LANES) - centre, load(frames, at + 3 * LANES, LANES) - centre
        total, squares = total + (a + b + c + d), squares + (a * a + b * b + c * c + d * d)
    for at in range(LANES * whole, LANES * length, LANES):
        a = load(frames, at, LANES) - centre
        total, squares = total + a, squares + a * a
    return total, squares


@helper
def _weighted_sum(weights: Float32s, reach: Int64s, row: int, values: Float32s, at: int, stride: int) -> Vector:
    """`reach` gives, for each row of a matrix, its first column, its number of columns and their place in `weights`."""
    total, at, place = zeros_for(values, LANES), at + stride * reach[3 * row], reach[3 * row + 2]
    for term in range(reach[3 * row + 1]):
        total += load(values, at + stride * term, LANES) * weights[place + term]
    return total


@float_kernel
def weighted_sums(weights: Float32s, reach: Int64s, rows: int, columns: Float32s, count: int, sums: Float32s) -> int:
    for first in range(0, count, LANES):
        for row in range(rows):
            store(sums, row * count + first, _weighted_sum(weights, reach, row, columns, first, count))
    return 0


@float_kernel
def frames_to_bands(
    samples: Float32s, starts: Int64s, count: int,
    window: Float32s, length: int, remove_mean: int, preemphasis: float, raw_energy: int,
    size: int, radices: Int64s, places: Int64s, roots: Float32s, power: int,
    weights: Float32s, reach: Int64s, num_bands: int,
    frames: Float32s, spectra: Float32s, energies: Float32s, bands: Float32s,
) -> int:  # fmt: skip
    """With no bands, only the energies. `frames` and `spectra` are room for size + COLUMNS vectors.

    Up to COLUMNS - 1 samples after a frame are read, and not used.
    """
    zero = zeros_for(frames, LANES)
    for first in range(0, count, LANES):
        for time in range(0, length, COLUMNS):
            a, b, c, d = load_columns(samples, starts, first, time)
            store(frames, LANES * time, a)
            store(frames, LANES * (time + 1), b)
            store(frames, LANES * (time + 2), c)
            store(frames, LANES * (time + 3), d)
        mean = _moments(frames, length, zero)[0] / length if remove_mean else zero
        if raw_energy:
            store(energies, first, _moments(frames, length, mean)[1])
            if not num_bands:
                continue
        previous = load(frames, 0, LANES) - mean  # the first sample stands in for the one before it
        for time in range(length):
            sample = load(frames, LANES * time, LANES) - mean
            store(frames, LANES * time, (sample - previous * preemphasis) * window[time])
            previous = sample
        if not raw_energy:
            store(energies, first, _moments(frames, length, zero)[1])
        for time in range(length, size):
            store(frames, LANES * time, zero)
        power_spectra(frames, size, radices, places, roots, spectra)
        if not power:
            for at in range(0, LANES * size // 2, LANES):
                store(spectra, at, square_roots(load(spectra, at, LANES)))
        for band in range(num_bands):
            store(bands, band * count + first, _weighted_sum(weights, reach, band, spectra, 0, LANES))
    return 0
