"""The power spectra of real frames, by a complex FFT of half their size, in place and of mixed radix.

Even samples stand as real parts and odd ones as imaginary parts. `roots` holds exp(-2 pi i k / size) for k below size.
"""

from sparsekit.compiled.kernel import Float32s, Int64s, helper
from sparsekit.compiled.vectors import LANES, Vector, load, store, zeros_for

type Complex = tuple[Vector, Vector]


@helper
def _get(points: Float32s, at: int) -> Complex:
    return load(points, 2 * LANES * at, LANES), load(points, 2 * LANES * at + LANES, LANES)


@helper
def _put(points: Float32s, at: int, point: Complex) -> None:
    store(points, 2 * LANES * at, point[0])
    store(points, 2 * LANES * at + LANES, point[1])


@helper
def _turned(point: Complex, roots: Float32s, root: int) -> Complex:
    (real, imaginary), cosine, sine = point, roots[2 * root], roots[2 * root + 1]
    return real * cosine - imaginary * sine, real * sine + imaginary * cosine


@helper
def _sum_and_difference(a: Complex, b: Complex) -> tuple[Complex, Complex]:
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@helper
def _split_in_four(points: Float32s, count: int, part: int, roots: Float32s) -> None:
    """Turn each DFT of 4 * part points into four of `part`."""
    step = count // (2 * part)
    for block in range(count // (4 * part)):
        for offset in range(part):
            at, root = 4 * part * block + offset, offset * step
            even, even_gap = _sum_and_difference(_get(points, at), _get(points, at + 2 * part))
            odd, odd_gap = _sum_and_difference(_get(points, at + part), _get(points, at + 3 * part))
            first, third = _sum_and_difference(even, odd)
            second = even_gap[0] + odd_gap[1], even_gap[1] - odd_gap[0]
            fourth = even_gap[0] - odd_gap[1], even_gap[1] + odd_gap[0]
            if part > 1:
                second = _turned(second, roots, root)
                third = _turned(third, roots, 2 * root)
                fourth = _turned(fourth, roots, 3 * root)
            _put(points, at, first)
            _put(points, at + part, second)
            _put(points, at + 2 * part, third)
            _put(points, at + 3 * part, fourth)


@helper
def _split(points: Float32s, count: int, radix: int, part: int, roots: Float32s, spare: Float32s) -> None:
    """As `_split_in_four` for any radix, by the DFT's definition."""
    size = 2 * count
    step = size // (radix * part)
    for block in range(count // (radix * part)):
        for offset in range(part):
            at = radix * part * block + offset
            for term in range(radix):
                _put(spare, term, _get(points, at + term * part))
            for output in range(radix):
                real = imaginary = zeros_for(points, LANES)
                root = output * offset * step
                for term in range(radix):
                    turned = _turned(_get(spare, term), roots, root)
                    real, imaginary = real + turned[0], imaginary + turned[1]
                    root += output * part * step
                    root -= size if root >= size else 0
                _put(points, at + output * part, (real, imaginary))


@helper
def power_spectra(
    points: Float32s, size: int, radices: Int64s, places: Int64s, roots: Float32s, spectra: Float32s
) -> None:
    """Use up `size` vectors of samples, and write bins 0 to size / 2. `spectra` has room for size + 1 vectors.

    The product of `radices` is size / 2, and they leave the half-size DFT's bin k at `places[k]`.
    """
    count = part = size // 2
    stage = 0
    while part > 1:
        part //= radices[stage]
        if radices[stage] == 4:
            _split_in_four(points, count, part, roots)
        elif radices[stage] == 2 and part == 1:
            for at in range(0, count, 2):
                total, gap = _sum_and_difference(_get(points, at), _get(points, at + 1))
                _put(points, at, total)
                _put(points, at + 1, gap)
        else:
            _split(points, count, radices[stage], part, roots, spectra)
        stage += 1
    for low in range(count // 2 + 1):
        total, gap = _sum_and_difference(_get(points, places[low]), _get(points, places[count - low]))
        # Twice the even samples' spectrum, and twice the odd ones' times i.
        even, odd = (total[0], gap[1]), _turned((gap[0], total[1]), roots, low)
        real, imaginary = even[0] + odd[1], even[1] - odd[0]
        store(spectra, LANES * low, (real * real + imaginary * imaginary) * 0.25)
        real, imaginary = even[0] - odd[1], even[1] + odd[0]
        store(spectra, LANES * (count - low), (real * real + imaginary * imaginary) * 0.25)
