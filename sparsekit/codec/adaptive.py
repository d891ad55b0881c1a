"""The adaptive codec: DRT blocks quantised so that the noise hides under the speech, in any number of bytes.

Each frame is partly whitened by its own filter and cut into the paper's blocks of 8. A dead-zone quantiser keeps
whichever DRT coefficients are large. The decoder's filter then gives the quantisation noise the square root of the
frame's pre-emphasised spectrum: more noise where the speech is loud, in time and in frequency.

The lossless setting whitens fully and stores what is left, in which the butterflies find nothing to compact.
Decoding is all integer arithmetic, so it gives the same samples everywhere.
"""

import math
import struct

import numpy as np

from sparsekit.codec import prediction
from sparsekit.codec.drt import keyless_drt
from sparsekit.codec.entropy import decode_integers, encode_integers
from sparsekit.codec.rate_control import fill_budget
from sparsekit.errors import SparsekitError

# The stored form.
_BLOCK = 8
# Log2 of the frame length, the filters' order and resolution, the step, the DC offset, the bytes of frame settings.
_HEADER = struct.Struct("<BBBHhI")
_LOSSLESS_STEP = 0
_FRACTION_BITS = 10  # of the lossy filter's signal
_LOSSY_LIMIT = 1 << 17 + _FRACTION_BITS
_LOSSLESS_LIMIT = 1 << 16
_STEP_OCTAVE = 256  # the header's step is logarithmic, in these parts of an octave
_GAIN_UNIT = 128  # each frame adds a multiple of this to it
_FINEST, _COARSEST = 7 * _STEP_OCTAVE, 30 * _STEP_OCTAVE
_FRAME_BITS = range(6, 15)

# The encoder's choices, free to change.
_FRAME_SECONDS = 0.016
_ORDER, _RESOLUTION = 12, 12
_LOSSLESS_ORDER, _LOSSLESS_RESOLUTION = 16, 32
_BYTES_A_FRAME = 24  # with fewer, frames are made longer, lest their settings take the room of the coefficients
_LEAST_BUDGET = 80  # about half goes on headers and one frame's settings
_EMPHASIS_HZ = 1000
_ROUND_UP_FROM = 0.58
_CLOSE_ENOUGH = 0.994


def encode(samples: np.ndarray, rate: int, budget: int | None) -> bytes:
    """Code one channel of 16-bit samples in at most `budget` bytes, or losslessly if that is None or is room enough.

    A budget too small for any sound is exceeded: in a very short clip the ratio gives way.
    """
    if budget is None:
        return _encode_lossless(samples, rate)
    budget = max(budget, _LEAST_BUDGET)
    frame_length = _frame_length(max(_FRAME_SECONDS * rate, _BYTES_A_FRAME * len(samples) / budget))
    signal, offset = _centred_frames(samples, frame_length)
    indices, power = prediction.fit_filters(_noise_spectra(signal, rate, frame_length), _ORDER, _RESOLUTION)
    gains = np.rint(np.log2(power / power.min()) / 2 * _STEP_OCTAVE / _GAIN_UNIT).astype(np.int64)
    settings = _encode_settings(gains, indices)
    taps = prediction.filter_taps(indices, _RESOLUTION)
    whitened = prediction.remove_prediction(signal << _FRACTION_BITS, taps, _LOSSY_LIMIT)
    # The inverse butterflies multiply by the block size; dividing here leaves the decoder nothing to round.
    spectra = keyless_drt(whitened.reshape(-1, _BLOCK)).reshape(len(gains), -1).astype(np.float32) / _BLOCK
    spectra.reshape(-1, _BLOCK)[-(-len(samples) // _BLOCK) :] = 0
    rounding = np.copysign(np.float32(1 - _ROUND_UP_FROM), spectra)

    def code_at(step: int) -> bytes:
        levels = (spectra * (1 / _frame_steps(step, gains)).astype(np.float32) + rounding).astype(np.int32)
        header = _HEADER.pack(frame_length.bit_length() - 1, _ORDER, _RESOLUTION, step, offset, len(settings))
        return header + settings + encode_integers(levels.reshape(-1, _BLOCK))

    step, coded = fill_budget(
        code_at,
        budget,
        guess=_first_step(spectra, gains, budget - len(settings)),
        coarsest=_COARSEST,
        slope=0.85 * len(signal) / 8 / _STEP_OCTAVE,
        close_enough=_CLOSE_ENOUGH,
    )
    if np.median(_frame_steps(step, gains)) < 1 << _FRACTION_BITS:  # about as fine as the samples themselves
        exact = _encode_lossless(samples, rate)
        if len(exact) <= max(budget, len(coded)):
            return exact
    return coded


def decode(data: bytes, length: int, rate: int) -> np.ndarray:
    """Return `length` 16-bit samples."""
    if len(data) < _HEADER.size:
        raise SparsekitError(f"{len(data)} bytes are too few for an adaptive chunk")
    frame_bits, order, resolution, step, offset, settings_size = _HEADER.unpack_from(data)
    if frame_bits not in _FRAME_BITS or not 1 <= order <= prediction.MAX_ORDER or resolution < 1:
        raise SparsekitError(f"no encoder writes frames of 2**{frame_bits} samples with {order} taps of {resolution}")
    frames = -(-length >> frame_bits)
    settings_end = _HEADER.size + settings_size
    settings = decode_integers(data[_HEADER.size : settings_end], frames, 1 + order).cumsum(axis=0)
    gains, indices = settings[:, 0], settings[:, 1:]
    if np.abs(indices).max() >= resolution:
        raise SparsekitError("a frame's filter is unstable")
    taps = prediction.filter_taps(indices, resolution)
    levels = decode_integers(data[settings_end:], (frames << frame_bits) // _BLOCK, _BLOCK)
    if step == _LOSSLESS_STEP:
        signal = prediction.restore(levels.reshape(-1), taps, _LOSSLESS_LIMIT)
    else:
        whitened = keyless_drt(levels).reshape(frames, -1) * _frame_steps(step, gains)
        signal = prediction.restore(whitened.reshape(-1), taps, _LOSSY_LIMIT)
        signal = signal + (1 << _FRACTION_BITS - 1) >> _FRACTION_BITS
    return np.clip(signal[:length] + offset, -32768, 32767).astype(np.int16)


def _encode_lossless(samples: np.ndarray, rate: int) -> bytes:
    frame_length = _frame_length(2 * _FRAME_SECONDS * rate)
    signal, offset = _centred_frames(samples, frame_length)
    spectra = prediction.frame_spectra(signal, frame_length)
    indices, _ = prediction.fit_filters(spectra, _LOSSLESS_ORDER, _LOSSLESS_RESOLUTION)
    settings = _encode_settings(np.zeros(len(indices), np.int64), indices)
    taps = prediction.filter_taps(indices, _LOSSLESS_RESOLUTION)
    residual = prediction.remove_prediction(signal, taps, _LOSSLESS_LIMIT)
    residual[len(samples) :] = 0
    frame_bits = frame_length.bit_length() - 1
    header = _HEADER.pack(frame_bits, _LOSSLESS_ORDER, _LOSSLESS_RESOLUTION, _LOSSLESS_STEP, offset, len(settings))
    return header + settings + encode_integers(residual.reshape(-1, _BLOCK))


def _frame_length(wanted: float) -> int:
    return 1 << min(max(round(math.log2(wanted)), _FRAME_BITS[0]), _FRAME_BITS[-1])


def _centred_frames(samples: np.ndarray, frame_length: int) -> tuple[np.ndarray, int]:
    """Pad to whole frames and take out the DC offset, unless that would disturb digital silence."""
    signal = np.zeros(-(-len(samples) // frame_length) * frame_length, np.int64)
    signal[: len(samples)] = samples
    offset = round(samples.mean()) if signal.reshape(-1, frame_length).any(axis=1).all() else 0
    signal[: len(samples)] -= offset
    return signal, offset


def _noise_spectra(signal: np.ndarray, rate: int, frame_length: int) -> np.ndarray:
    """The shape that the quantisation noise should have in each frame."""
    emphasis = 1 + (np.fft.rfftfreq(2 * frame_length, 1 / rate) / _EMPHASIS_HZ) ** 2
    return np.sqrt(prediction.frame_spectra(signal, frame_length) * emphasis)


def _encode_settings(gains: np.ndarray, indices: np.ndarray) -> bytes:
    return encode_integers(np.diff(np.column_stack([gains, indices]), axis=0, prepend=0))


def _frame_steps(step: int, gains: np.ndarray) -> np.ndarray:
    """The quantiser's step in each frame, as a column: close to 2**(logarithm / _STEP_OCTAVE)."""
    octaves, part = np.divmod(np.clip(step + gains[:, None] * _GAIN_UNIT, _FINEST, _COARSEST), _STEP_OCTAVE)
    return (65536 + part * (43008 + 88 * part) // _STEP_OCTAVE) << octaves >> 16


def _first_step(spectra: np.ndarray, gains: np.ndarray, budget: int) -> int:
    """Guess the step from high-resolution theory: each halving costs one bit a coefficient."""
    sizes = np.abs(spectra).reshape(len(gains), -1, _BLOCK).mean(axis=1)
    octaves = np.log2(sizes + 1).mean() + 2.5 - 8 * budget / spectra.size
    return round(octaves * _STEP_OCTAVE - gains.mean() * _GAIN_UNIT)
