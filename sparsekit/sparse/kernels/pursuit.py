"""What short and long pursuits share.

Both turn each row of `codes` from correlations into its code. `grams` holds a Gram matrix every `gram_step` values.
They orthogonalise the chosen atoms, as L D L' of those atoms' Gram matrix: `factor` is L less its diagonal of ones,
`inverses` is 1 / D, and `gains` is the code on the orthogonal atoms. `chosen` and `weights` are the code itself.
The caller gives room for all of these. A padded row has a value for each atom, and then zeros up to whole tiles.
"""

import sys

from sparsekit.compiled.kernel import Float32s, Float64s, helper

TILE = 32  # columns whose sums stay in registers
_EPSILON = sys.float_info.epsilon
_DEPENDENT = 1e-12  # an atom with less of its squared norm outside the chosen ones adds only rounding


@helper
def copy_padded(values: Float64s, at: int, size: int, scale: float, rows: Float32s | Float64s, start: int) -> None:
    for column in range(size):
        rows[start + column] = values[at + column] * scale
    for column in range(size, size + -size % TILE):
        rows[start + column] = 0.0


@helper
def extend(
    factor: Float64s, inverses: Float64s, gains: Float64s, count: int, sparsity: int,
    squared_norm: float, correlation: float, energy: float,
) -> bool:  # fmt: skip
    """Add an atom, unless it adds nothing. Row `count` of `factor` comes with its products with the orthogonal ones."""
    outside, line = squared_norm, count * sparsity
    for step in range(count):
        product = factor[line + step]
        factor[line + step] = product * inverses[step]
        outside -= product * factor[line + step]
    if correlation * correlation <= _EPSILON * energy or outside <= _DEPENDENT:
        return False
    inverses[count] = 1.0 / outside
    gains[count] = correlation * inverses[count]
    return True


@helper
def solve(factor: Float64s, gains: Float64s, count: int, sparsity: int, weights: Float64s) -> None:
    """The weights of the chosen atoms themselves."""
    for step in range(count):
        weights[step] = gains[step]
    for step in range(count - 1, 0, -1):
        weight = weights[step]
        for earlier in range(step):
            weights[earlier] -= weight * factor[step * sparsity + earlier]
