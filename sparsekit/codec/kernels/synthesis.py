"""The decoder of version 2: a residual through a pitch filter gives the excitation, and that through a linear
prediction (LPC) filter gives the signal.

A frame has one LPC filter, and each of its two subframes a pitch filter. Signals and excitations begin with HISTORY
zeros. All of it is integer arithmetic and part of the stored form, and no stored value can overflow it.
"""

from sparsekit.codec.kernels.entropy import FIRST_MEAN, ONE, learn_column, learn_level, take_integer, unfold
from sparsekit.compiled.kernel import Int16s, Int32s, Int64s, Words, clamp, helper, kernel

SUBFRAMES = 2
LOSSLESS_ORDER, LOSSY_ORDER = 32, 24
MIN_LAG, MAX_LAG = 16, 2040
HISTORY = 2048
PITCH_COLUMNS = 4  # the gain at the lag, the lag, and the gains one sample earlier and later
PITCH_GAIN_BITS = 3
BLOCK = 8  # of the DRT
FRACTION_BITS = 10  # of a lossy signal
_LIMIT = 1 << 27
TAP_BITS = 20

# A block's values are stored from the most sign changes to the fewest. These are their places in the DRT.
DRT_POSITIONS = (1, 5, 7, 3, 2, 6, 4, 0)
_COLUMN_MEMORY, _LEVEL_MEMORY = 7, 5  # of their entropy model
# A quantiser's step is logarithmic: the chunk's step, plus the subframe's gain, plus the chunk's profile across a
# block's values, plus the frame's change to that profile, in SHAPE_TERMS cosines.
OCTAVE, GAIN_UNIT, PROFILE_UNIT = 256, 85, 32
SHAPE_TERMS = 3
COARSEST = 27 * OCTAVE


@helper
def index_range(resolution: int, position: int) -> int:
    """A reflection coefficient's index i stands for t (3 - t**2) / 2, where t is i over this.

    Like an arcsine scale, that is finest near +-1, where the filter is most sensitive. So are the first coefficients.
    """
    return resolution * 50 // min(20 + 3 * position, 50)


@kernel
def filter_taps(indices: Int32s, frames: int, order: int, resolution: int, taps: Int32s, work: Int64s) -> int:
    """Each frame's prediction weights in fixed point, the oldest sample's first. `work` is room for one frame's."""
    half = 1 << TAP_BITS - 1
    for frame in range(frames):
        for size in range(order):
            most = index_range(resolution, size)
            index = clamp(indices[frame * order + size], 1 - most, most - 1)
            reflection = (index * (3 * most * most - index * index) << TAP_BITS - 1) // (most * most * most)
            for low in range(size + 1 >> 1):
                first, second = work[low], work[size - 1 - low]
                work[low] = first + (reflection * second + half >> TAP_BITS)
                work[size - 1 - low] = second + (reflection * first + half >> TAP_BITS)
            work[size] = reflection
            if size % 8 == 7:  # a stage at most doubles the taps
                for low in range(size):
                    work[low] = clamp(work[low], -1 << 33, 1 << 33)
        for tap in range(order):
            taps[(frame + 1) * order - 1 - tap] = clamp(-work[tap], -1 << 30, 1 << 30)
    return 0


@helper
def predict(signal: Int32s, at: int, taps: Int32s, frame: int, order: int) -> int:
    """The LPC filter's prediction of `signal[at]`."""
    total = 1 << TAP_BITS - 1
    # Two loops, as a vector load that covers a sample just stored would stall.
    for tap in range(order - 8):
        total += taps[frame * order + tap] * signal[at - order + tap]
    for tap in range(8):
        total += taps[frame * order + order - 8 + tap] * signal[at - 8 + tap]
    return clamp(total >> TAP_BITS, -_LIMIT, _LIMIT)


@helper
def pitch_filter(pitch: Int32s, subframe: int) -> tuple[int, int, int, int]:
    """The lag, and the gains before, at and after it. A middle gain of 0 turns all three off."""
    at = subframe * PITCH_COLUMNS
    most = 2 << PITCH_GAIN_BITS if pitch[at] else 0
    lag = clamp(pitch[at + 1], MIN_LAG, MAX_LAG)
    return lag, clamp(pitch[at + 2], -most, most), clamp(pitch[at], -most, most), clamp(pitch[at + 3], -most, most)


@helper
def predict_pitch(excitation: Int32s, at: int, pitch: tuple[int, int, int, int]) -> int:
    lag, before, middle, after = pitch
    total = before * excitation[at - lag - 1] + middle * excitation[at - lag] + after * excitation[at - lag + 1]
    return clamp(total + (1 << PITCH_GAIN_BITS - 1) >> PITCH_GAIN_BITS, -_LIMIT, _LIMIT)


@helper
def limited(excitation: int) -> int:
    return clamp(excitation, -2 * _LIMIT, 2 * _LIMIT)


FIRST_RESIDUAL = 64 * ONE


@helper
def expected_residual(
    previous: int, fast: int, slow: int, envelope: Int64s, at: int, pitch: tuple[int, int, int, int]
) -> tuple[int, int, int]:
    """Predict the mean of a folded lossless residual, and update the two running means with the `previous` one.

    In voiced speech, the fast mean one period ago counts too. `envelope` keeps it, and starts as HISTORY zeros.
    """
    earlier = 3 * fast + 7 * slow + 4 * envelope[at - pitch[0] + 4 & HISTORY - 1] if pitch[2] else 4 * fast + 10 * slow
    fast += previous * ONE - fast >> 2
    envelope[at & HISTORY - 1] = fast
    return (earlier >> 4) + previous * (ONE // 8), fast, slow + ((previous * ONE - slow) * 3 >> 6)


@kernel
def decode_lossless(
    cursor: Int64s, words: Words, last: int, table: Int32s, taps: Int32s, pitch: Int32s, length: int,
    subframe_length: int, envelope: Int64s, excitation: Int32s, signal: Int32s,
) -> int:  # fmt: skip
    """Read and filter in one loop, where the processor overlaps the two."""
    state, position, folded, fast, slow = cursor[0], cursor[1], 0, FIRST_RESIDUAL, FIRST_RESIDUAL
    for subframe in range((length + subframe_length - 1) // subframe_length):
        start, period = subframe * subframe_length, pitch_filter(pitch, subframe)
        for at in range(HISTORY + start, HISTORY + min(start + subframe_length, length)):
            mean, fast, slow = expected_residual(folded, fast, slow, envelope, at, period)
            folded, state, position = take_integer(state, position, words, last, table, mean)
            value = limited(unfold(folded) + predict_pitch(excitation, at, period))
            excitation[at] = value
            value += predict(signal, at, taps, subframe // SUBFRAMES, LOSSLESS_ORDER)
            signal[at] = clamp(value, -_LIMIT, _LIMIT)
    cursor[0], cursor[1] = state, position
    return 0


@helper
def shape_cosine(term: int, column: int) -> int:
    """64 cos((term + 1) (column + 1/2) pi / 8), which in these units is a quarter of an octave at most."""
    angle = abs(((term + 1) * (2 * column + 1) + 16) % 32 - 16)  # in sixteenths of pi; the constant has 0 to 7 of them
    return (0x0C18242D353B3F40 >> 8 * min(angle, 16 - angle) & 0xFF) * (1 if angle < 8 else -1)


@kernel
def quantiser_steps(step: int, gains: Int32s, profile: Int32s, shapes: Int32s, subframes: int, steps: Int32s) -> int:
    """Fill in BLOCK steps for each subframe, each close to 2**(its logarithm / OCTAVE)."""
    for subframe in range(subframes):
        for column in range(BLOCK):
            logarithm = step + gains[subframe] * GAIN_UNIT + profile[column] * PROFILE_UNIT
            for term in range(SHAPE_TERMS):
                logarithm += shapes[subframe // SUBFRAMES * SHAPE_TERMS + term] * shape_cosine(term, column)
            logarithm = clamp(logarithm, 0, COARSEST)
            part = logarithm % OCTAVE
            steps[subframe * BLOCK + column] = 65536 + part * (43008 + 88 * part) // OCTAVE << logarithm // OCTAVE >> 16
    return 0


@helper
def learn_block(means: Int64s, level: int, folded: Int64s, index: int) -> int:
    """Update the entropy model with a block's folded levels, and return its new level.

    Learning only between blocks lets the processor decode a block's values side by side.
    """
    total = 0
    for column in range(BLOCK):
        means[column], surprise = learn_column(means[column], level, folded[column], index, _COLUMN_MEMORY)
        total += surprise
    return learn_level(level, total, _LEVEL_MEMORY)


@helper
def _butterflies(a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    return a + b + (c + d), a - b + (c - d), a + b - (c + d), a - b - (c - d)


@helper
def excite_block(
    excitation: Int32s, at: int, block: Int64s, steps: Int32s, subframe: int, pitch: tuple[int, int, int, int]
) -> None:
    """Scale a block's folded levels, undo its DRT, and add the pitch prediction. `block` is modified in place."""
    for column in range(BLOCK):
        block[column] = unfold(block[column]) * steps[subframe * BLOCK + column]
    # With its keys folded into the signs, the DRT is its own inverse. The order here undoes DRT_POSITIONS.
    a, b, c, d = _butterflies(block[7], block[0], block[4], block[3])
    e, f, g, h = _butterflies(block[6], block[1], block[5], block[2])
    block[0], block[1], block[2], block[3] = a + e, b + f, c + g, d + h
    block[4], block[5], block[6], block[7] = a - e, b - f, c - g, d - h
    for time in range(BLOCK):
        block[time] += predict_pitch(excitation, at + time, pitch) if pitch[2] else 0
    for time in range(BLOCK):
        excitation[at + time] = limited(block[time])


@kernel
def decode_lossy(
    cursor: Int64s, words: Words, last: int, table: Int32s, taps: Int32s, pitch: Int32s, steps: Int32s, blocks: int,
    subframe_length: int, means: Int64s, block: Int64s, excitation: Int32s, signal: Int32s,
) -> int:  # fmt: skip
    """Read each block while the one before it is filtered. `means` and `block` are room for BLOCK values."""
    state, position, level, frame = cursor[0], cursor[1], ONE, 0
    for column in range(BLOCK):
        means[column] = FIRST_MEAN
    for subframe in range((blocks * BLOCK + subframe_length - 1) // subframe_length):
        first, period = subframe * (subframe_length // BLOCK), pitch_filter(pitch, subframe)
        for index in range(first, min(first + subframe_length // BLOCK, blocks)):
            at = HISTORY + index * BLOCK
            for column in range(BLOCK):
                mean = means[column] * level >> 12
                block[column], state, position = take_integer(state, position, words, last, table, mean)
                _synthesise(signal, at - BLOCK + column, excitation, taps, frame)
            level, frame = learn_block(means, level, block, index), subframe // SUBFRAMES
            excite_block(excitation, at, block, steps, subframe, period)
    for at in range(HISTORY + (blocks - 1) * BLOCK, HISTORY + blocks * BLOCK):
        _synthesise(signal, at, excitation, taps, frame)
    cursor[0], cursor[1] = state, position
    return 0


@helper
def _synthesise(signal: Int32s, at: int, excitation: Int32s, taps: Int32s, frame: int) -> None:
    signal[at] = clamp(excitation[at] + predict(signal, at, taps, frame, LOSSY_ORDER), -_LIMIT, _LIMIT)


@kernel
def scale_to_pcm16(signal: Int32s, length: int, spacing: int, shift: int, offset: int, samples: Int16s) -> int:
    for at in range(length):
        value = signal[HISTORY + at] * spacing + (1 << shift >> 1) >> shift
        samples[at] = clamp(value + offset, -32768, 32767)
    return 0
