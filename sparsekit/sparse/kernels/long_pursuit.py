"""Pursuit of many atoms.

Row h of `basis` is every atom's product with the h-th orthogonal atom. A new row is its atom's row of the Gram matrix,
less a weighted sum of all earlier rows, and reading those takes most of the time. So each chosen atom's column is
dropped, by moving the first live column there. And one reading serves three more atoms, which are likely to be chosen
soon; their drafts then lack only the latest rows.
"""

from sparsekit.compiled.kernel import Float64s, Int64s, float_kernel, helper
from sparsekit.compiled.vectors import Vector, largest, load, store
from sparsekit.sparse.kernels.pursuit import TILE, copy_padded, extend, solve

DRAFTS = 4  # so many strips of sums stay in registers: of four drafts, or side by side as a tile of one row
_STRIP = TILE // DRAFTS  # columns of the basis whose rows lie together

type Strips = tuple[Vector, Vector, Vector, Vector]


@helper
def _top(column: int, sparsity: int) -> int:
    """Where a column of the basis starts."""
    return (column - column % _STRIP) * sparsity + column % _STRIP


@helper
def _load_strips(values: Float64s, at: int, stride: int) -> Strips:
    a, b = load(values, at, _STRIP), load(values, at + stride, _STRIP)
    return a, b, load(values, at + 2 * stride, _STRIP), load(values, at + 3 * stride, _STRIP)


@helper
def _store_strips(values: Float64s, at: int, stride: int, strips: Strips) -> None:
    store(values, at, strips[0])
    store(values, at + stride, strips[1])
    store(values, at + 2 * stride, strips[2])
    store(values, at + 3 * stride, strips[3])


@helper
def _note_peak(values: Float64s, peaks: Float64s, tile: int) -> None:
    peaks[tile] = largest(abs(load(values, TILE * tile, TILE)))


@helper
def _best(values: Float64s, peaks: Float64s, first: int, size: int) -> int:
    """The first column of the largest magnitude, from `first` on, given that of each tile."""
    best, peak = first, peaks[first // TILE]
    for tile in range(first // TILE + 1, (size + TILE - 1) // TILE):
        best, peak = TILE * tile if peaks[tile] > peak else best, max(peak, peaks[tile])
    while best < size - 1 and abs(values[best]) != peak:
        best += 1
    return best


@helper
def _drop(values: Float64s, start: int, columns: Int64s, first: int, stop: int) -> None:
    """Drop from one row the columns that these steps chose."""
    for step in range(first, stop):
        values[start + columns[step]] = values[start + step]
        values[start + step] = 0.0


@float_kernel
def pursue_many(
    grams: Float64s, gram_step: int, codes: Float64s, energies: Float64s, frames: int, size: int, sparsity: int,
    factor: Float64s, inverses: Float64s, gains: Float64s, weights: Float64s, chosen: Int64s,
    basis: Float64s, drafts: Float64s, residual: Float64s, hopes: Float64s, peaks: Float64s,
    atoms: Int64s, columns: Int64s, draft_of: Int64s, drafted_at: Int64s,
) -> int:  # fmt: skip
    """`basis` and `drafts` are room for DRAFTS * sparsity padded rows, and `weights` and the rest for DRAFTS."""
    tiles = (size + TILE - 1) // TILE
    width = tiles * TILE
    for frame in range(frames):
        gram, code, count, made = frame * gram_step, frame * size, 0, 0
        copy_padded(codes, code, size, 1.0, residual, 0)
        copy_padded(codes, code, size, 1.0, hopes, 0)
        for column in range(size):
            codes[code + column], atoms[column], draft_of[column] = 0.0, column, -1
        for tile in range(tiles):
            _note_peak(residual, peaks, tile)
        while count < sparsity:
            best = columns[count] = _best(residual, peaks, count, size)
            chosen[count], top, line = atoms[best], _top(best, sparsity), count * sparsity
            for step in range(count):
                factor[line + step] = basis[top + _STRIP * step]
            squared_norm = grams[gram + atoms[best] * (size + 1)]
            if not extend(factor, inverses, gains, count, sparsity, squared_norm, residual[best], energies[frame]):
                break

            if draft_of[best] < 0:
                for column in range(count - count % TILE, size):
                    hopes[column] = residual[column] if draft_of[column] < 0 else 0.0
                for tile in range(count // TILE, tiles):
                    _note_peak(hopes, peaks, tile)
                for draft in range(DRAFTS):
                    column, start = _best(hopes, peaks, count, size) if draft else best, (made + draft) * width
                    draft_of[column], drafted_at[made + draft], hopes[column] = made + draft, count, 0.0
                    _note_peak(hopes, peaks, column // TILE)
                    copy_padded(grams, gram + atoms[column] * size, size, 1.0, drafts, start)
                    _drop(drafts, start, columns, 0, count)
                    for step in range(count):
                        weights[DRAFTS * step + draft] = basis[_top(column, sparsity) + _STRIP * step] * inverses[step]
                for column in range(count - count % _STRIP, size, _STRIP):
                    a, b, c, d = _load_strips(drafts, made * width + column, width)
                    for step in range(count):
                        earlier, at = load(basis, column * sparsity + _STRIP * step, _STRIP), DRAFTS * step
                        a, b = a - earlier * weights[at], b - earlier * weights[at + 1]
                        c, d = c - earlier * weights[at + 2], d - earlier * weights[at + 3]
                    _store_strips(drafts, made * width + column, width, (a, b, c, d))
                made += DRAFTS

            start, done, first = draft_of[best] * width, drafted_at[draft_of[best]], _top(count, sparsity)
            _drop(drafts, start, columns, done, count + 1)
            _drop(residual, 0, columns, count, count + 1)
            atoms[best], draft_of[best] = atoms[count], draft_of[count]
            for step in range(count):
                basis[top + _STRIP * step] = basis[first + _STRIP * step]
                basis[first + _STRIP * step] = 0.0

            for tile in range(count // TILE, tiles):
                column, gain = TILE * tile, gains[count]
                a, b, c, d = _load_strips(drafts, start + column, _STRIP)
                for step in range(done, count):
                    e, f, g, h = _load_strips(basis, column * sparsity + _STRIP * step, _STRIP * sparsity)
                    weight = factor[line + step]
                    a, b, c, d = a - e * weight, b - f * weight, c - g * weight, d - h * weight
                _store_strips(basis, column * sparsity + _STRIP * count, _STRIP * sparsity, (a, b, c, d))
                e, f, g, h = _load_strips(residual, column, _STRIP)
                _store_strips(residual, column, _STRIP, (e - a * gain, f - b * gain, g - c * gain, h - d * gain))
                _note_peak(residual, peaks, tile)
            count += 1
        solve(factor, gains, count, sparsity, weights)
        for step in range(count):
            codes[code + chosen[step]] = weights[step]
    return 0
