"""The lossless encoder: LPC and pitch filters predict each sample, and the entropy coder stores what they miss."""

import numpy as np

from sparsekit.codec import bitstream, prediction
from sparsekit.codec.bitstream import Header
from sparsekit.codec.kernels import analysis
from sparsekit.codec.kernels.synthesis import HISTORY

BITS = 24  # the widest samples

_FRAME_SECONDS = 0.034
# Reflection coefficients are rounded coarsely, as that saves more than it costs. The exception is audio that can be
# predicted to within a very small share of its size, such as a tone, or speech with empty bands.
_RESOLUTION, _FINE_RESOLUTION, _FINE_FROM_BITS = 13, 48, 5.0


def encode(samples: np.ndarray, rate: int) -> bytes:
    """Code one channel of integers of up to BITS bits. They are decoded again and compared before they are stored."""
    values, spacing = samples.astype(np.int64), prediction.spacing(samples)
    subframe_length = prediction.subframe_length(_FRAME_SECONDS * rate)
    offset = int(values[0] + (prediction.central_value(values, subframe_length) - values[0]) // spacing * spacing)
    header = Header(False, _RESOLUTION, subframe_length, offset, spacing)
    signal = prediction.padded((values - offset) // spacing, header)
    is_sample = np.arange(len(signal) - HISTORY) < len(values)
    weights = prediction.inverse_power(prediction.fit_filters(signal, 1.0 * is_sample, header).excitation) * is_sample
    headers = [header]
    if np.log2(weights[: len(values)] / prediction.inverse_power(signal)[: len(values)]).mean() / 2 > _FINE_FROM_BITS:
        headers.append(header._replace(resolution=_FINE_RESOLUTION))
    coded = min((_code(signal, weights, len(values), rate, each) for each in headers), key=len)
    if not np.array_equal(decode(coded, len(values)), values):
        raise RuntimeError("the lossless encoder's output does not decode to its input")
    return coded


def decode(data: bytes, length: int) -> np.ndarray:
    """Undo `encode`, at any width."""
    header, signal = bitstream.decode_signal(data, length)
    return np.asarray(signal)[HISTORY : HISTORY + length].astype(np.int64) * header.step + header.offset


def _code(signal: np.ndarray, weights: np.ndarray, length: int, rate: int, header: Header) -> bytes:
    filters = prediction.fit_filters(signal, weights, header)
    pitch = prediction.fit_pitch(filters.excitation, weights, rate, header)
    fields = prediction.Fields(filters.indices.size + pitch.size + length)
    fields.put_matrix(filters.indices)
    fields.put_matrix(pitch, is_gated=True)
    table, envelope = bitstream.symbol_table(), np.zeros(HISTORY, np.int64)
    count = analysis.put_residual(
        fields.array, fields.count, table, filters.excitation, pitch, length, header.subframe_length, envelope
    )
    return bitstream.pack(header, fields.array, count)
