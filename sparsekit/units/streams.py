"""The frame-level features that systems ask for, each computed over a whole recording."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsekit.encoder.inputs import step_at
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.features.framing import Framing
from sparsekit.features.frontends import Fbank, FrontEnd, Mfcc, Plp
from sparsekit.features.transforms import add_deltas, subtract_mean
from sparsekit.io.long_arrays import Rows, lazily, map_rows, row_blocks
from sparsekit.io.spool import gather


@dataclass(frozen=True)
class Stream:
    """`name` tells streams apart, and names their archives. `options` are those of the front end."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    kind: Callable[..., Framing] = Framing

    def framing(self, rate: int) -> Any:
        return _front_end(self.kind, rate, tuple(self.options.items()))

    def position(self, seconds: np.ndarray, rate: int) -> np.ndarray:
        """Times as frame numbers, counted between the frames' centres."""
        framing = self.framing(rate)
        return (seconds * rate - (framing.length if framing.snip_edges else framing.shift) / 2) / framing.shift

    def compute(self, samples: Rows, rate: int) -> Rows:
        """The matrix to store. A recording shorter than a frame is mirrored to fill one, so that no unit is lost."""
        front_end = self.framing(rate)
        if len(samples) < front_end.length:
            samples = np.pad(
                samples[:], (0, front_end.length - len(samples)), "symmetric" if len(samples) else "constant"
            )
        return self._features(front_end, samples)

    def _features(self, front_end: Any, samples: Rows) -> Rows:
        raise SparsekitError(f"the features '{self.name}' are your own, so audio does not give them; pass --feats-dir")

    def unpack(self, stored: Rows, rate: int) -> Rows:
        """From the stored matrix to a frame a row."""
        return stored


@functools.cache
def _front_end(kind: Callable[..., Framing], rate: int, options: tuple[tuple[str, Any], ...]) -> Framing:
    return kind(**dict(options), sample_frequency=rate)


class RawFrames(Stream):
    """Frames of samples. They overlap, so the samples are stored, in one column."""

    def _features(self, front_end: Framing, samples: Rows) -> Rows:
        return map_rows(lambda block: block[:, None], samples)

    def unpack(self, stored: Rows, rate: int) -> Rows:
        framing = self.framing(rate)

        def read(start: int, stop: int) -> np.ndarray:
            return framing.view(stored[start * framing.shift : (stop - 1) * framing.shift + framing.length][:, 0])

        return lazily(framing.whole_frames(len(stored)), read)


class Cepstra(Stream):
    """Cepstra less the recording's mean, with deltas and accelerations."""

    def _features(self, front_end: FrontEnd, samples: Rows) -> Rows:
        return add_deltas(subtract_mean(front_end.compute_rows(samples)))


class LogMel(Stream):
    """Log mel bands less the recording's mean."""

    def _features(self, front_end: FrontEnd, samples: Rows) -> Rows:
        return subtract_mean(front_end.compute_rows(samples))


class _PaddedFbank(Fbank):
    @property
    def dft_size(self) -> int:
        """Short windows are padded until the bins are at most 64 Hz apart, so that each mel band holds some."""
        return max(super().dft_size, 256, 1 << (int(self.sample_frequency) // 64 - 1).bit_length())


class MelEnergies(Stream):
    """Band energies, with a floor far below the last bit of 16-bit audio."""

    def _features(self, front_end: FrontEnd, samples: Rows) -> Rows:
        return map_rows(lambda bands: bands + np.float32(0.01), front_end.compute_rows(samples))


@dataclass(frozen=True, kw_only=True)
class EncoderStream(Stream):
    """The encoder's sparse codes, or with `is_dense` its last layer before the threshold."""

    encoder: Encoder
    is_dense: bool

    def position(self, seconds: np.ndarray, rate: int) -> np.ndarray:
        return step_at(seconds)

    def compute(self, samples: Rows, rate: int) -> Rows:
        blocks = row_blocks(samples)
        return gather(self.encoder.dense(blocks, rate) if self.is_dense else self.encoder.codes(blocks, rate))


def encoder_stream(encoder: Encoder, *, is_dense: bool = False) -> Stream:
    name = f"{'dense' if is_dense else 'codes'}_{encoder.fingerprint}"
    return EncoderStream(name, encoder=encoder, is_dense=is_dense)


def mel_energy_stream(window: float, hop: float, bands: int) -> Stream:
    options = {"frame_length": window, "frame_shift": hop, "num_mel_bins": bands, "use_log_fbank": False}
    return MelEnergies(
        f"mel{bands}_{window:g}ms", options | {"snip_edges": False, "remove_dc_offset": False}, _PaddedFbank
    )


def mfcc_stream(options: Mapping[str, Any]) -> Stream:
    return Cepstra("mfcc", options, Mfcc)


def raw_stream(mfcc_options: Mapping[str, Any]) -> Stream:
    """Frame for frame with the MFCCs."""
    names = ("frame_length", "frame_shift")
    if not mfcc_options.get("snip_edges", True):
        raise SparsekitError("raw frames need --snip-edges=true in the MFCC config; remove that line")
    return RawFrames("raw", {name: mfcc_options[name] for name in names if name in mfcc_options})


def log_mel_stream(bands: int) -> Stream:
    return LogMel(f"mel{bands}", {"num_mel_bins": bands}, Fbank)


def outside_stream(name: str, shift: float) -> Stream:
    """A user's features, taken to be windows of 25 ms every `shift` seconds."""
    return Stream(f"own_{name}", {"frame_shift": 1000 * shift + 1e-9})


PLP = Cepstra("plp", {}, Plp)
