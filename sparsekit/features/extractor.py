"""Frame-level sparse features: one row for each of Kaldi's MFCC frames."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Fbank, Mfcc
from sparsekit.features.spectrum import Runs
from sparsekit.features.transforms import splice
from sparsekit.io.long_arrays import Rows
from sparsekit.sparse.discriminative import SparseCoder
from sparsekit.sparse.whitening import Whitening

NUM_BANDS = 40
CONTEXT = (-12, -9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9, 12)
OUTPUTS = ("pasted", "projected", "codes")
_BLOCK_FRAMES = 512
_MIN_DEVIATION = 0.5  # a band that hardly moves, as in digital silence, is not blown up


@dataclass(frozen=True)
class MfccAndBands(Mfcc):
    """MFCC by the user's own options, then the log mel bands that are coded, on the same frames."""

    @cached_property
    def fbank(self) -> Fbank:
        framing = self.sample_frequency, self.frame_length, self.frame_shift
        return Fbank(
            *framing, self.snip_edges, num_mel_bins=NUM_BANDS, low_freq=self.low_freq, high_freq=self.high_freq
        )

    def _columns(self, runs: Runs) -> np.ndarray:
        return np.vstack([super()._columns(runs), self.fbank._columns(runs)])


def check_output(output: str) -> None:
    if output not in OUTPUTS:
        raise SparsekitError(f"the output '{output}' is unknown; use one of {', '.join(OUTPUTS)}")


def normalise_bands(frames: np.ndarray, stats: np.ndarray) -> np.ndarray:
    """The bands of `MfccAndBands` frames, at zero mean and unit variance by the speaker's `cmvn_stats`."""
    mean, mean_square = stats[:, -1 - NUM_BANDS : -1] / stats[0, -1]
    deviation = np.sqrt(np.maximum(mean_square - mean**2, _MIN_DEVIATION**2))
    return (frames[:, -NUM_BANDS:] - mean.astype(np.float32)) / deviation.astype(np.float32)


@dataclass(frozen=True)
class FrameExtractor:
    """Codes a quarter of a second of bands around each frame, and projects the code to a few uncorrelated values."""

    front_end: MfccAndBands
    whitening: Whitening
    coder: SparseCoder
    projection: np.ndarray

    def dim(self, output: str) -> int:
        num_atoms, projected = self.projection.shape
        return {"pasted": self.front_end.num_ceps + projected, "projected": projected, "codes": num_atoms}[output]

    def blocks(self, frames: Rows, stats: np.ndarray, output: str) -> Iterator[np.ndarray]:
        """Turn one utterance's `front_end` frames into blocks of rows. `stats` are its speaker's `cmvn_stats`."""
        for start in range(0, len(frames), _BLOCK_FRAMES):
            first, stop = max(start + CONTEXT[0], 0), min(start + _BLOCK_FRAMES, len(frames))
            bands = normalise_bands(frames[first : stop + CONTEXT[-1]], stats)
            rows = self.coder.encode(self.whitening.apply(splice(bands, CONTEXT, np.arange(start, stop) - first)))
            if output != "codes":
                rows = rows @ self.projection
            yield np.hstack([frames[start:stop][:, :-NUM_BANDS], rows]) if output == "pasted" else rows

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Plain settings and arrays, to store."""
        arrays = {"mean": self.whitening.mean, "whitening": self.whitening.projection, "atoms": self.coder.atoms}
        arrays |= {"biases": self.coder.biases, "projection": self.projection}
        return {"front_end": asdict(self.front_end), "sparsity": self.coder.sparsity}, arrays

    @classmethod
    def from_parts(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        mean, whitening, atoms, biases, projection = parts = [
            arrays[name].astype(np.float32) for name in ("mean", "whitening", "atoms", "biases", "projection")
        ]
        try:
            front_end, sparsity = MfccAndBands(**settings["front_end"]), int(settings["sparsity"])
            (size, num_atoms), (_, dim), window = atoms.shape, projection.shape, len(CONTEXT) * NUM_BANDS
            shapes = [(window,), (window, size), (size, num_atoms), (num_atoms,), (num_atoms, dim)]
            is_whole = [part.shape for part in parts] == shapes and 0 < sparsity < num_atoms
        except (KeyError, TypeError, ValueError):
            is_whole = False
        if not is_whole or not all(np.isfinite(part).all() for part in parts):
            raise SparsekitError("its settings and arrays do not fit together; train it again")
        return cls(front_end, Whitening(mean, whitening), SparseCoder(atoms, biases, sparsity), projection)
