"""The paper's codecs, which keep the same one or two values of every block of 8, and its comparisons.

Each kept value takes 16 bits. Decoding is integer arithmetic on rounded tables, so it is the same everywhere.
"""

from dataclasses import dataclass

import numpy as np

from sparsekit.codec.drt import drt, inverse_drt
from sparsekit.errors import SparsekitError
from sparsekit.io.audio import to_pcm16

BLOCK = 8
MIDDLE = BLOCK // 2
_TABLE_ONE = 1 << 14
_LOWPASS_REACH = 8  # stored values on each side that the low-pass filter sees


@dataclass(frozen=True)
class RajanCodec:
    """Keeps the cumulative point index (CPI), a block's sum, and optionally its middle value with the first key.

    That amounts to the mean of each block, or of each half. `lowpass` smooths the steps that the paper's decoder gives.
    """

    middle: bool
    lowpass: bool = False

    def encode(self, samples: np.ndarray, rate: int, budget: int | None) -> bytes:
        spectra, keys = drt(whole_blocks(samples))
        values = to_pcm16(spectra[:, self._kept] / BLOCK).tobytes()
        # The other six keys turn values that are dropped.
        return values + np.packbits(keys[:, 0] < 0).tobytes() if self.middle else values

    def decode(self, data: bytes, length: int, rate: int) -> np.ndarray:
        blocks = -(-length // BLOCK)
        values = _read_values(data, blocks, len(self._kept), -(-blocks // 8) if self.middle else 0)
        spectra, keys = np.zeros((blocks, BLOCK)), np.ones((blocks, BLOCK - 1), np.int8)
        spectra[:, self._kept] = values * BLOCK
        if self.middle:
            keys[np.unpackbits(np.frombuffer(data, np.uint8, offset=2 * values.size), count=blocks) > 0, 0] = -1
        steps = inverse_drt(spectra, keys).reshape(-1)
        return to_pcm16((_lowpass(steps, BLOCK // len(self._kept)) if self.lowpass else steps)[:length])

    @property
    def _kept(self) -> list[int]:
        return [0, MIDDLE] if self.middle else [0]


@dataclass(frozen=True)
class TransformCodec:
    """Keeps the values at the positions `kept` of each block's `dft`, `dct` or `dwt` (Haar)."""

    transform: str
    kept: tuple[int, ...]

    def encode(self, samples: np.ndarray, rate: int, budget: int | None) -> bytes:
        basis = self._basis()
        return to_pcm16(whole_blocks(samples) @ basis.T / np.abs(basis).sum(axis=1)).tobytes()  # so all fit 16 bits

    def decode(self, data: bytes, length: int, rate: int) -> np.ndarray:
        basis = self._basis()
        inverse = _TABLE_ONE * basis * np.abs(basis).sum(axis=1, keepdims=True) // (basis**2).sum(axis=1, keepdims=True)
        values = _read_values(data, -(-length // BLOCK), len(basis), 0)
        return to_pcm16((values @ inverse).reshape(-1)[:length] / _TABLE_ONE)

    def _basis(self) -> np.ndarray:
        """The kept basis vectors, in rows, as integers."""
        position, time = np.array(self.kept)[:, None], np.arange(BLOCK)
        if self.transform == "dct":
            waves = np.cos(np.pi * position * (time + 0.5) / BLOCK)
        elif self.transform == "dft":
            # Bins 0 and 4 are real. Of a complex bin, one value has room for one part: the sine, which follows a slope.
            angles = 2 * np.pi * position * time / BLOCK
            waves = np.where(position % MIDDLE == 0, np.cos(angles), np.sin(angles))
        else:
            haar = np.ones((1, 1))
            while len(haar) < BLOCK:
                haar = np.vstack([np.kron(haar, [1, 1]), np.kron(np.eye(len(haar)), [1, -1])])
            waves = haar[list(self.kept)]
        return np.rint(_TABLE_ONE * waves).astype(np.int64)


def whole_blocks(samples: np.ndarray) -> np.ndarray:
    """Blocks in rows; the last is filled with the last sample."""
    return np.pad(samples.astype(np.int64), (0, -len(samples) % BLOCK), mode="edge").reshape(-1, BLOCK)


def _read_values(data: bytes, blocks: int, columns: int, key_bytes: int) -> np.ndarray:
    if len(data) != 2 * blocks * columns + key_bytes:
        raise SparsekitError(f"{len(data)} bytes are not {blocks} blocks of {columns} values")
    return np.frombuffer(data, "<i2", blocks * columns).reshape(blocks, columns).astype(np.int64)


def _lowpass(steps: np.ndarray, width: int) -> np.ndarray:
    """Remove from steps `width` samples wide what lies above their own Nyquist frequency."""
    reach = _LOWPASS_REACH * width
    wave = np.sinc(np.arange(-reach, reach + 1) / width) * np.hamming(2 * reach + 1)
    taps = np.rint(_TABLE_ONE * wave)
    return np.convolve(np.pad(steps, reach, mode="edge"), taps, mode="valid") / taps.sum()  # exact sums of integers
