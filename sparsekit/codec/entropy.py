"""Entropy coding of integer matrices, by asymmetric numeral systems (rANS).

A value's size is predicted from its column's recent mean and from how the last few values compared with theirs. The
prediction selects a logistic distribution. All of it is integer arithmetic and part of the stored form: a change to
any constant here makes old files unreadable.
"""

import functools
import math
from typing import Any

import numpy as np

from sparsekit.codec.kernels import kernel
from sparsekit.errors import SparsekitError

MAX_MAGNITUDE = (1 << 24) - 1

_ONE = 1 << 12  # fixed point of means and levels
_PROBABILITY_BITS = 15
_TOTAL = 1 << _PROBABILITY_BITS
_LEAST_STATE = 1 << 31
_STATE_WORDS = 3
_ESCAPE = 23  # the last symbol: the magnitude follows in two fields of 12 bits
_ROW = _ESCAPE + 2
# Predictions from 0 to 4 are told apart in sixteenths. A larger one is halved until it fits, and as many low bits
# of the value are stored plainly; those values have the 32 further distributions.
_PLAIN_CONTEXTS = 64
_MAX_SHIFT = 14


def encode_integers(matrix: np.ndarray) -> bytes:
    """Code a matrix of integers up to MAX_MAGNITUDE, row by row. Its shape is not stored."""
    values = np.ascontiguousarray(matrix, np.int32).reshape(-1)
    fields = np.empty(4 * len(values), np.int32)
    count = _list_fields(values, np.full(matrix.shape[1], _ONE), _cumulative_counts(), fields)
    words = np.empty(count + _STATE_WORDS, np.uint16)
    first = _pack_fields(fields[:count], words)
    return words[first:].astype("<u2").tobytes()


def decode_integers(data: bytes, rows: int, columns: int) -> np.ndarray:
    """Undo `encode_integers`."""
    words = np.frombuffer(data, "<u2", len(data) // 2).astype(np.uint16)
    values = np.empty(rows * columns, np.int64)
    if len(words) < _STATE_WORDS or 2 * _unpack(values, np.full(columns, _ONE), _cumulative_counts(), words) != len(
        data
    ):
        raise SparsekitError(f"{len(data)} coded bytes do not hold the {rows * columns} values declared")
    return values.reshape(rows, columns)


@functools.cache
def _cumulative_counts() -> np.ndarray:
    """One row of rising counts, from 0 to _TOTAL, for each context."""
    rows = []
    for context in range(_PLAIN_CONTEXTS + 32):
        shifted = context >= _PLAIN_CONTEXTS
        mean = 64 * (context - 32 * shifted) + 32  # in 1024ths, as are the scale and the edges
        # The logistic scale whose rounded values have that mean; the first context is for runs of zeros.
        scale = math.isqrt(mean * mean // 2 + 92 * mean * (not shifted) + 14000) if context else 80
        row = [0]
        for symbol in range(1, _ESCAPE + 1):
            edge = 1024 * symbol - (128 if shifted else 460)
            # (1 + z/32)**32 stands for exp(z), whose last bit may differ between machines.
            below, above = (32 * scale) ** 32, (32 * scale + edge) ** 32
            row.append(symbol + (_TOTAL - _ESCAPE - 1) * (above - below) // (above + below))
        rows.append([*row, _TOTAL])
    return np.array(rows, np.int64).reshape(-1)


def _choose_distribution(mean: int, level: int) -> tuple[int, int]:
    """Return where the distribution's row starts, and the number of low bits to store plainly."""
    context = (mean + 128) * level >> 20
    if context < _PLAIN_CONTEXTS:
        return context * _ROW, 0
    shift = 0
    while context >= _PLAIN_CONTEXTS and shift < _MAX_SHIFT:
        context >>= 1
        shift += 1
    return (min(context, _PLAIN_CONTEXTS - 1) + 32) * _ROW, shift


def _learn(mean: int, level: int, magnitude: int) -> tuple[int, int]:
    """Return the column's new mean, and the new level: recent magnitudes over their columns' means."""
    surprise = min((magnitude * _ONE + 64) * _ONE // (mean + 128), 16 * _ONE)
    return mean + (magnitude * _ONE - mean >> 5), level + (surprise - level >> 3)


def _plain_field(value: int, bits: int) -> int:
    spare = _PROBABILITY_BITS - bits
    return value << spare << 16 | 1 << spare


@kernel(_choose_distribution, _learn, _plain_field)
def _list_fields(values: Any, means: Any, counts: Any, fields: Any) -> int:
    """Write each field as start << 16 | frequency, in the order that the decoder reads them."""
    level, column, count = _ONE, 0, 0
    for value in values:
        magnitude = abs(value)
        row, shift = _choose_distribution(means[column], level)
        high = magnitude >> shift
        at = row + min(high, _ESCAPE)
        fields[count] = counts[at] << 16 | counts[at + 1] - counts[at]
        count += 1
        if high >= _ESCAPE:
            fields[count] = _plain_field(high >> 12, 12)
            fields[count + 1] = _plain_field(high & 4095, 12)
            count += 2
        fields[count] = _plain_field((magnitude - (high << shift)) * 2 + (value < 0), shift + 1)
        count += high + shift > 0
        means[column], level = _learn(means[column], level, magnitude)
        column = column + 1 if column + 1 < len(means) else 0
    return count


@kernel()
def _pack_fields(fields: Any, words: Any) -> int:
    """Fill `words` from the end, last field first, and return the index of the first word."""
    state, first = _LEAST_STATE, len(words)
    for index in range(len(fields) - 1, -1, -1):
        start, frequency = fields[index] >> 16, fields[index] & 0xFFFF
        if state >> 32 >= frequency:
            first -= 1
            words[first] = state & 0xFFFF
            state >>= 16
        state += state // frequency * (_TOTAL - frequency) + start
    for _ in range(_STATE_WORDS):
        first -= 1
        words[first] = state & 0xFFFF
        state >>= 16
    return first


def _refill(state: int, words: Any, position: int) -> tuple[int, int]:
    if state >= _LEAST_STATE:
        return state, position
    return state << 16 | words[min(position, len(words) - 1)], position + 1


def _read_plain(state: int, words: Any, position: int, bits: int) -> tuple[int, int, int]:
    spare = _PROBABILITY_BITS - bits
    value = (state & _TOTAL - 1) >> spare
    state, position = _refill(state >> _PROBABILITY_BITS << spare | state & (1 << spare) - 1, words, position)
    return value, state, position


@kernel(_choose_distribution, _learn, _refill, _read_plain)
def _unpack(values: Any, means: Any, counts: Any, words: Any) -> int:
    """Fill `values` and return the number of words read, or -1 if the words are no valid code."""
    state, position = 0, _STATE_WORDS
    for index in range(_STATE_WORDS):
        state = state << 16 | words[index]
    level, column = _ONE, 0
    for index in range(len(values)):
        row, shift = _choose_distribution(means[column], level)
        slot = state & _TOTAL - 1
        at = row
        while counts[at + 1] <= slot:
            at += 1
        state = (state >> _PROBABILITY_BITS) * (counts[at + 1] - counts[at]) + slot - counts[at]
        state, position = _refill(state, words, position)
        magnitude, low = at - row, 0
        if magnitude == _ESCAPE:
            upper, state, position = _read_plain(state, words, position, 12)
            lower, state, position = _read_plain(state, words, position, 12)
            magnitude = upper << 12 | lower
        if magnitude + shift > 0:
            low, state, position = _read_plain(state, words, position, shift + 1)
        magnitude = magnitude << shift | low >> 1
        if magnitude > MAX_MAGNITUDE:
            return -1
        values[index] = magnitude * (1 - 2 * (low & 1))
        means[column], level = _learn(means[column], level, magnitude)
        column = column + 1 if column + 1 < len(means) else 0
    return position if state == _LEAST_STATE else -1
