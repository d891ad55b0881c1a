"""The adaptive codec: predicted DRT blocks, quantised so that the noise hides under the speech, in any number of bytes.

LPC and pitch filters predict the signal from what the decoder already has. What they miss is cut into the paper's
blocks of 8, and each DRT value gets its own step, so that those which matter least are mostly zero.
"""

import functools
from typing import NamedTuple

import numpy as np

from sparsekit.codec import bitstream, lossless, prediction
from sparsekit.codec.bitstream import Header
from sparsekit.codec.kernels import analysis, entropy, synthesis
from sparsekit.codec.kernels.synthesis import BLOCK, FRACTION_BITS, HISTORY, OCTAVE, SUBFRAMES
from sparsekit.codec.noise_shaping import Weighting, error_weighting
from sparsekit.codec.rate_control import fill_budget

_FRAME_SECONDS = 0.026
_RESOLUTIONS = 5, 12  # of the filters: the least, and the most, which is reached at 1.2 bits a sample
_BYTES_A_FRAME = 48  # with fewer, frames are made longer, lest their settings take the room of the levels
_LEAST_BUDGET = 80  # about half goes on the header and one frame's settings
_BIT_PRICE = 0.11  # the squared error, in steps, that is accepted to save one bit
_CLOSE_ENOUGH = 0.993
_LOSSLESS_BITS = 1.5  # a sample takes at least this many more than log2 of the mean excitation
# Very sharp filters, as for a tone, amplify the quantiser's noise until it takes all the bits or drowns the signal.
# Then milder ones are tried, fitted with noise of these shares of the signal's own size.
_NOISE_FLOORS = (2**-10, 2**-7, 2**-4, 2**-2)
_SAFE_GAIN_BITS = 7  # of prediction
_LEAST_FILL = 0.9  # of the budget


def encode(samples: np.ndarray, rate: int, budget: int | None) -> bytes:
    """Code one channel of 16-bit samples in at most `budget` bytes, or losslessly if that is None or is room enough.

    A budget too small for any sound is exceeded: in a very short clip the ratio gives way.
    """
    if budget is None:
        return lossless.encode(samples, rate)
    budget = max(budget, _LEAST_BUDGET)
    lossy = _LossyEncoder(samples, rate, budget)
    least_bits = np.maximum(lossy.log_sizes - np.log2(prediction.spacing(samples)) + _LOSSLESS_BITS, 0).mean()
    if least_bits < 8 * budget / len(samples) and len(exact := lossless.encode(samples, rate)) <= budget:
        return exact
    attempts = [lossy.attempt()]
    if attempts[0].is_doubtful:
        attempts += [_LossyEncoder(samples, rate, budget, floor).attempt() for floor in _NOISE_FLOORS]
    return min(attempts).coded


def decode(data: bytes, length: int, rate: int) -> np.ndarray:
    """Return `length` 16-bit samples."""
    return np.asarray(bitstream.decode_pcm16(data, length))


class _Attempt(NamedTuple):
    """The best sorts first."""

    excess_bytes: int
    squared_error: float
    is_doubtful: bool
    coded: bytes


class _LossyEncoder:
    """Fits the filters and the steps' pattern once, and then quantises at whatever step fills the budget."""

    def __init__(self, samples: np.ndarray, rate: int, budget: int, noise_floor: float = 0) -> None:
        self._samples, self._rate = samples, rate
        self._budget, self._blocks = budget, -(-len(samples) // BLOCK)
        length = prediction.subframe_length(max(_FRAME_SECONDS * rate, _BYTES_A_FRAME * len(samples) / budget))
        bits = 8 * budget / len(samples)
        resolution = int(np.clip(round(10 * bits), *_RESOLUTIONS))
        self._header = header = Header(True, resolution, length, prediction.central_value(samples, length), 0)
        signal = prediction.padded(samples.astype(np.int32) - header.offset << FRACTION_BITS, header)
        is_sample = 1.0 * (np.arange(len(signal) - HISTORY) < len(samples))
        indices, taps, self._target = _fit_filters(signal, is_sample, header, bits, noise_floor)
        self._pitch = prediction.fit_pitch(self._target, is_sample, rate, header)
        centred, excitation = (values[HISTORY:] / (1 << FRACTION_BITS) for values in (signal, self._target))
        self.log_sizes = np.log2(np.abs(excitation).reshape(-1, length).mean(axis=1) + 1 / 64)
        self._signal_sizes = np.abs(centred).reshape(-1, length).mean(axis=1) + 1 / 64
        self._weighting = error_weighting(centred, excitation, taps, rate, bits)
        self._pattern = _step_pattern(self._weighting)
        matrices = indices, self._pitch, *self._pattern
        self._fields = prediction.Fields(sum(matrix.size for matrix in matrices) + self._blocks * BLOCK)
        for matrix in matrices:
            self._fields.put_matrix(matrix, is_gated=matrix is self._pitch)

    def attempt(self) -> _Attempt:
        """Encode, and judge by decoding: the quantiser follows its error through a model of the decoder only."""
        coded, samples, sizes = self._fill_budget(), self._samples, self._signal_sizes
        errors = np.zeros((len(sizes), self._header.subframe_length))
        errors.flat[: len(samples)] = np.abs(decode(coded, len(samples), self._rate).astype(np.int32) - samples)
        is_drowned = (errors.mean(axis=1) > 2 * sizes + sizes.max() / 4 + 1).any()
        is_sharp = np.quantile(np.log2(sizes) - np.maximum(self.log_sizes, 0), 0.9) > _SAFE_GAIN_BITS
        is_doubtful = is_drowned or is_sharp or not _LEAST_FILL * self._budget <= len(coded) <= self._budget
        return _Attempt(max(len(coded) - self._budget, 0), np.square(errors).sum(), bool(is_doubtful), coded)

    def _fill_budget(self) -> bytes:
        values, settings = self._blocks * BLOCK, bitstream.pack(self._header, self._fields.array, self._fields.count)
        bits = 8 * (self._budget - len(settings)) / values
        return fill_budget(
            self._code_at,
            self._budget,
            guess=self._first_step(bits),
            coarsest=2 * synthesis.COARSEST,
            slope=min(0.35 + 0.25 * max(bits, 0), 1) * values / 8 / OCTAVE,
            close_enough=_CLOSE_ENOUGH,
        )[1]

    def _first_step(self, bits: float) -> int:
        """Guess from high-resolution theory, where each halving of the step costs one bit a value."""
        mean_gain = self._pattern[0].mean() * synthesis.GAIN_UNIT
        return round((self.log_sizes.mean() + FRACTION_BITS + 0.78 - bits) * OCTAVE - mean_gain)

    def _code_at(self, step: int) -> bytes:
        steps, fields = np.empty((len(self._pitch), BLOCK), np.int32), self._fields
        synthesis.quantiser_steps(step, *self._pattern, len(steps), steps)
        coder = fields.array, fields.count, bitstream.symbol_table(), _symbol_costs()
        weighting = self._weighting.shaping, self._weighting.rotations, self._weighting.triangles
        framing = self._pitch, self._blocks, self._header.subframe_length
        work = np.empty(BLOCK, np.int64), np.empty(BLOCK, np.int64), np.empty(BLOCK)
        histories = np.zeros(len(self._target)), np.zeros_like(self._target)
        count = analysis.quantise(*coder, self._target, *weighting, steps, *framing, *work, *histories)
        return bitstream.pack(self._header._replace(step=step), fields.array, count)


def _fit_filters(
    signal: np.ndarray, is_sample: np.ndarray, header: Header, bits: float, floor: float
) -> prediction.Filters:
    """The decoder predicts from a noisy past, so the filters are fitted with about as much noise added.

    That also makes them milder, and cheaper to store.
    """
    sizes = prediction.inverse_power(prediction.fit_filters(signal, is_sample, header).excitation) ** -0.5
    floors = floor * prediction.inverse_power(signal) ** -0.5 if floor else 0
    noise = np.random.default_rng(0).standard_normal(len(sizes)) * np.maximum(sizes * (0.9 * 2**-bits), floors)
    sizes = np.maximum(sizes, floors)
    return prediction.fit_filters(signal, is_sample / sizes, header, noise=noise)


def _step_pattern(weighting: Weighting) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stored gains, profile and shapes that come nearest to the ideal steps."""
    ideal = weighting.log_steps * OCTAVE
    gains = ideal.mean(axis=1, keepdims=True)
    profiles = (ideal - gains).reshape(-1, SUBFRAMES, BLOCK).mean(axis=1)
    profile = np.rint(profiles.mean(axis=0) / synthesis.PROFILE_UNIT)
    terms = range(synthesis.SHAPE_TERMS)
    cosines = np.array([[synthesis.shape_cosine(term, column) for term in terms] for column in range(BLOCK)])
    shapes = (profiles - profile * synthesis.PROFILE_UNIT) @ cosines / np.square(cosines).sum(axis=0)
    # Counted from the least, so that the chunk's step is never negative.
    gains = (gains - gains.min()) / synthesis.GAIN_UNIT
    return np.rint(gains).astype(np.int32), profile[:, None].astype(np.int32), np.rint(shapes).astype(np.int32)


@functools.cache
def _symbol_costs() -> np.ndarray:
    """The price of each symbol, at its place in the entropy coder's table. Other places hold no meaning."""
    counts = np.maximum(np.diff(bitstream.symbol_table()), 1)
    return _BIT_PRICE * (entropy.PROBABILITY_BITS - np.log2(counts))
