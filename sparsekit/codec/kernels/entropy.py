"""Entropy coding of integers by asymmetric numeral systems (rANS), for version 2 of the adaptive codec.

An integer is folded to 0, 1, -1, 2, ... -> 0, 1, 2, 3, ... The caller predicts the mean of that number, which selects
a logistic distribution for its high bits; its low bits are stored plainly. The encoder lists one field for each
step of the decoder, and packs them last first.

All of it is part of the stored form: a change to any constant here makes old files unreadable.
"""

from sparsekit.compiled.intrinsics import bit_length
from sparsekit.compiled.kernel import Int32s, Int64s, Words, clamp, helper, kernel

ONE = 1 << 12  # fixed point of predicted means
MAX_MAGNITUDE = (1 << 29) - 1
MOST_FIELDS = 4  # for one integer
LEAST_STATE = 1 << 31
STATE_WORDS = 2

PROBABILITY_BITS = 15
_TOTAL = 1 << PROBABILITY_BITS
ESCAPE = 63  # the last symbol: the high bits follow plainly
_MOST_PLAIN_BITS = 16  # in one field
# Means from 1/128 to 8 have four distributions an octave. A larger one is halved to under 8, and has the last four.
_UNSHIFTED = 40
_DISTRIBUTIONS = _UNSHIFTED + 4
# A row of the table: each symbol's cumulative count, then the first symbol in each of 512 equal ranges of counts.
_LOOKUP, _LOOKUP_SHIFT = ESCAPE + 2, 6
_ROW = _LOOKUP + (_TOTAL >> _LOOKUP_SHIFT)
TABLE_SIZE = _DISTRIBUTIONS * _ROW
_UNIT = 1 << 20  # fixed point of the table's arithmetic


@helper
def _weigh_symbols(weights: Int64s, decay: int, is_shifted: bool) -> int:
    """Fill in the logistic density r**x / (1 + r**x)**2, where r is `decay`, and return the sum."""
    total, power = 0, _UNIT
    for symbol in range(ESCAPE + 1):
        if is_shifted:  # x is the middle of the symbol's range, in halves
            power = power * decay // _UNIT if symbol == 0 else power * decay * decay // _UNIT**2
        elif symbol & 1:  # x is the magnitude
            power = power * decay // _UNIT
        weights[symbol] = power * _UNIT**2 // (_UNIT + power) ** 2
        total += weights[symbol]
    return total


@kernel
def fill_table(table: Int32s, weights: Int64s) -> int:
    """`weights` is room for one value a symbol."""
    for index in range(_DISTRIBUTIONS):
        is_shifted = index >= _UNSHIFTED
        # The middle of the means that select this row. Dropping low bits takes about a half off.
        mean = (9 + 2 * (index & 3) << min(index >> 2, 9) + 2) - (ONE * 3 // 8 if is_shifted else 32)
        decay = 0
        for bit in range(19, -1, -1):  # bisect for the decay that gives this mean
            total, moment = _weigh_symbols(weights, decay | 1 << bit, is_shifted), 0
            for symbol in range(ESCAPE + 1):
                moment += symbol * weights[symbol]
            decay |= (moment * ONE <= mean * total) << bit
        total, below, row = _weigh_symbols(weights, decay, is_shifted), 0, index * _ROW
        for symbol in range(ESCAPE + 1):
            below += weights[symbol]
            table[row + symbol + 1] = symbol + 1 + (_TOTAL - ESCAPE - 1) * below // total
        symbol = 0
        for part in range(_TOTAL >> _LOOKUP_SHIFT):
            while table[row + symbol + 1] <= part << _LOOKUP_SHIFT:
                symbol += 1
            table[row + _LOOKUP + part] = symbol
    return 0


@helper
def fold(value: int) -> int:
    return 2 * abs(value) - (value > 0)


@helper
def unfold(folded: int) -> int:
    return (folded + 1 >> 1) * (2 * (folded & 1) - 1)


@helper
def choose_distribution(mean: int) -> tuple[int, int]:
    """Return where the distribution's row of the table starts, and the number of low bits to store plainly."""
    bits = bit_length(mean + 32)
    return (4 * min(bits - 6, 10) + (mean + 32 >> bits - 3 & 3)) * _ROW, max(bits - 15, 0)


@helper
def _field(start: int, frequency: int, bits: int, plain: int) -> int:
    return frequency | start << 16 | bits << 31 | (plain & (1 << bits) - 1) << 36


@helper
def put_integer(fields: Int64s, count: int, table: Int32s, mean: int, folded: int) -> int:
    """List the fields of a folded integer after the first `count`, and return the new count."""
    row, shift = choose_distribution(mean)
    high, bits = folded >> shift, min(shift, _MOST_PLAIN_BITS)
    at = row + min(high, ESCAPE)
    fields[count] = _field(table[at], table[at + 1] - table[at], bits, folded)
    if high >= ESCAPE:
        fields[count + 1], fields[count + 2] = _field(0, _TOTAL, 15, high >> 15), _field(0, _TOTAL, 15, high)
        count += 2
    if shift > bits:
        count += 1
        fields[count] = _field(0, _TOTAL, shift - bits, folded >> bits)
    return count + 1


@kernel
def pack_fields(fields: Int64s, count: int, words: Words) -> int:
    """Fill `words`, which has room for count + STATE_WORDS, from the end. Return the index of the first word."""
    state, first = LEAST_STATE, count + STATE_WORDS
    for index in range(count - 1, -1, -1):
        field = fields[index]
        frequency, start, bits = field & 0xFFFF, field >> 16 & _TOTAL - 1, field >> 31 & 31
        if state >> 48 - bits >= frequency:
            first -= 1
            words[first] = state & 0xFFFFFFFF
            state >>= 32
        quotient = state // frequency
        state = (quotient << bits | field >> 36) << PROBABILITY_BITS | state - quotient * frequency + start
    words[first - 2], words[first - 1] = state >> 32, state & 0xFFFFFFFF
    return first - STATE_WORDS


@helper
def _refill(state: int, position: int, words: Words, last: int) -> tuple[int, int]:
    is_low = state < LEAST_STATE  # unpredictable, so arithmetic is faster than a branch
    return state << 32 * is_low | words[min(position, last)] * is_low, position + is_low


@helper
def _take_plain(state: int, position: int, words: Words, last: int, bits: int) -> tuple[int, int, int]:
    value = state >> PROBABILITY_BITS & (1 << bits) - 1
    state = state >> PROBABILITY_BITS + bits << PROBABILITY_BITS | state & _TOTAL - 1
    state, position = _refill(state, position, words, last)
    return value, state, position


@helper
def take_integer(state: int, position: int, words: Words, last: int, table: Int32s, mean: int) -> tuple[int, int, int]:
    """Undo `put_integer`. Return the folded integer, the new state and the next word's position."""
    row, shift = choose_distribution(mean)
    slot, bits = state & _TOTAL - 1, min(shift, _MOST_PLAIN_BITS)
    high = table[row + _LOOKUP + (slot >> _LOOKUP_SHIFT)] + 0
    while table[row + high + 1] <= slot:
        high += 1
    low, start = state >> PROBABILITY_BITS & (1 << bits) - 1, table[row + high]
    state = (state >> PROBABILITY_BITS + bits) * (table[row + high + 1] - start) + slot - start
    state, position = _refill(state, position, words, last)
    if high == ESCAPE or shift > bits:
        if high == ESCAPE:
            upper, state, position = _take_plain(state, position, words, last, 15)
            high, state, position = _take_plain(state, position, words, last, 15)
            high |= upper << 15
        middle, state, position = _take_plain(state, position, words, last, shift - bits)
        return min(high << shift | middle << bits | low, 2 * MAX_MAGNITUDE), state, position
    return high << shift | low, state, position


# In a matrix, a value's mean is predicted as its column's recent mean times a level, which follows how the last few
# values compared with their columns. A memory of n is a time constant of 2**n values.
FIRST_MEAN = 2 * ONE
_COLUMN_MEMORY, _LEVEL_MEMORY = 5, 3


@helper
def learn_column(mean: int, level: int, folded: int, row: int, memory: int) -> tuple[int, int]:
    """Return the column's new mean, which at first learns faster, and how far the value shows the level to be off."""
    seen = min(folded, 1 << 20) * ONE
    surprise = (seen - (mean * level >> 12)) * 6000 >> bit_length(mean + 400)  # about over the mean, with no division
    return mean + (seen - mean >> min(bit_length(row + 3) - 1, memory)), min(surprise, 16 * level)


@helper
def learn_level(level: int, surprise: int, memory: int) -> int:
    return clamp(level + (surprise >> memory), ONE // 64, 64 * ONE)


@kernel
def put_matrix(
    fields: Int64s, count: int, table: Int32s, values: Int32s, means: Int64s, rows: int, columns: int, is_gated: int
) -> int:
    """List the fields of a matrix of settings after the first `count`, and return the new count.

    Each value is coded less the one above it. If `is_gated`, a row that starts with 0 ends there, and its other values
    must be those above them. `means` is room for a row.
    """
    level = ONE
    for column in range(columns):
        means[column] = FIRST_MEAN
    for row in range(rows):
        for column in range(1 if is_gated and values[row * columns] == 0 else columns):
            at = row * columns + column
            folded = fold(values[at] - (values[at - columns] if row else 0))
            count = put_integer(fields, count, table, means[column] * level >> 12, folded)
            means[column], surprise = learn_column(means[column], level, folded, row, _COLUMN_MEMORY)
            level = learn_level(level, surprise, _LEVEL_MEMORY)
    return count


@kernel
def take_matrix(
    cursor: Int64s, words: Words, last: int, table: Int32s, values: Int32s, means: Int64s, rows: int, columns: int,
    is_gated: int,
) -> int:  # fmt: skip
    """Undo `put_matrix`. `cursor` holds the state and the next word's position, and `last` is the last word's."""
    state, position, level = cursor[0], cursor[1], ONE
    for column in range(columns):
        means[column] = FIRST_MEAN
    for row in range(rows):
        for column in range(columns):
            at = row * columns + column
            value = values[at - columns] if row else 0
            if not (is_gated and column and values[row * columns] == 0):
                folded, state, position = take_integer(state, position, words, last, table, means[column] * level >> 12)
                means[column], surprise = learn_column(means[column], level, folded, row, _COLUMN_MEMORY)
                level = learn_level(level, surprise, _LEVEL_MEMORY)
                value = clamp(value + unfold(folded), -MAX_MAGNITUDE, MAX_MAGNITUDE)
            values[at] = value
    cursor[0], cursor[1] = state, position
    return 0
