"""The loops of version 1 of the adaptive codec, which is only decoded. Nothing here may change what they compute.

Its rANS coder predicts a value's size from its column's recent mean and from how the last few values compared with
theirs. The prediction selects a logistic distribution.
"""

from sparsekit.compiled.kernel import Int64s, clamp, helper, kernel

ONE = 1 << 12  # fixed point of means and levels
TOTAL = 1 << 15
STATE_WORDS = 3
ESCAPE = 23  # the last symbol: the magnitude follows in two fields of 12 bits
# Predictions from 0 to 4 are told apart in sixteenths. A larger one is halved until it fits, and as many low bits
# of the value are stored plainly; those values have the 32 further distributions.
PLAIN_CONTEXTS = 64
TAP_BITS = 16
_PROBABILITY_BITS = 15
_LEAST_STATE = 1 << 31
_ROW = ESCAPE + 2
_MAX_SHIFT = 14
_MAX_MAGNITUDE = (1 << 24) - 1


@helper
def _choose_distribution(mean: int, level: int) -> tuple[int, int]:
    """Return where the distribution's row starts, and the number of low bits that are stored plainly."""
    context = (mean + 128) * level >> 20
    if context < PLAIN_CONTEXTS:
        return context * _ROW, 0
    shift = 0
    while context >= PLAIN_CONTEXTS and shift < _MAX_SHIFT:
        context >>= 1
        shift += 1
    return (min(context, PLAIN_CONTEXTS - 1) + 32) * _ROW, shift


@helper
def _refill(state: int, words: Int64s, last: int, position: int) -> tuple[int, int]:
    if state >= _LEAST_STATE:
        return state, position
    return state << 16 | words[min(position, last)], position + 1


@helper
def _read_plain(state: int, words: Int64s, last: int, position: int, bits: int) -> tuple[int, int, int]:
    spare = _PROBABILITY_BITS - bits
    value = (state & TOTAL - 1) >> spare
    state, position = _refill(state >> _PROBABILITY_BITS << spare | state & (1 << spare) - 1, words, last, position)
    return value, state, position


@kernel
def unpack_v1(words: Int64s, last: int, counts: Int64s, means: Int64s, rows: int, columns: int, values: Int64s) -> int:
    """Fill `values` and return the number of words read, or -1 if the words are no valid code."""
    state, position = 0, STATE_WORDS
    for index in range(STATE_WORDS):
        state = state << 16 | words[index]
    level, column = ONE, 0
    for index in range(rows * columns):
        mean = means[column]
        row, shift = _choose_distribution(mean, level)
        slot, at = state & TOTAL - 1, row
        while counts[at + 1] <= slot:
            at += 1
        state = (state >> _PROBABILITY_BITS) * (counts[at + 1] - counts[at]) + slot - counts[at]
        state, position = _refill(state, words, last, position)
        magnitude, low = at - row, 0
        if magnitude == ESCAPE:
            upper, state, position = _read_plain(state, words, last, position, 12)
            lower, state, position = _read_plain(state, words, last, position, 12)
            magnitude = upper << 12 | lower
        if magnitude + shift > 0:
            low, state, position = _read_plain(state, words, last, position, shift + 1)
        magnitude = magnitude << shift | low >> 1
        if magnitude > _MAX_MAGNITUDE:
            return -1
        values[index] = magnitude * (1 - 2 * (low & 1))
        surprise = min((magnitude * ONE + 64) * ONE // (mean + 128), 16 * ONE)
        means[column], level = mean + (magnitude * ONE - mean >> 5), level + (surprise - level >> 3)
        column = column + 1 if column + 1 < columns else 0
    return position if state == _LEAST_STATE else -1


@kernel
def restore_v1(
    residual: Int64s, taps: Int64s, frames: int, frame_length: int, order: int, limit: int, signal: Int64s
) -> int:
    """Add to each value its prediction. `signal` begins with `order` zeros, and a frame's oldest tap comes first."""
    for frame in range(frames):
        for start in range(frame * frame_length, (frame + 1) * frame_length):
            total = 1 << TAP_BITS - 1
            for index in range(order):
                total -= taps[frame * order + index] * signal[start + index]
            signal[start + order] = clamp(residual[start] + clamp(total >> TAP_BITS, -limit, limit), -limit, limit)
    return 0
