"""Version 1 of the frame extractor: one sparse layer on a window of log mel bands. Stored ones still apply."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Fbank, Mfcc, Recordings
from sparsekit.features.spectrum import Runs
from sparsekit.features.transforms import cmvn_stats, splice
from sparsekit.io.long_arrays import Rows
from sparsekit.io.models import Arrays
from sparsekit.io.spool import gather

NUM_BANDS = 40
CONTEXT = (-12, -9, -6, -4, -2, -1, 0, 1, 2, 4, 6, 9, 12)
_BLOCK_FRAMES = 512
_MIN_DEVIATION = 0.5  # a band that hardly moves, as in digital silence, is not blown up
_ARRAYS = ("mean", "whitening", "atoms", "biases", "projection")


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


@dataclass(frozen=True)
class ExtractorV1:
    """Whitens a quarter of a second of bands around each frame, and keeps its `sparsity` largest projections."""

    version: ClassVar[int] = 1

    front_end: MfccAndBands
    sparsity: int
    arrays: Arrays

    def extract(
        self, read: Callable[[], Recordings], speakers: Mapping[str, Hashable], output: str | None, num_threads: int = 1
    ) -> Iterator[tuple[str, Rows]]:
        """Stream each utterance's features. `read` is called twice, as bands are normalised over each speaker."""
        stats: dict[Hashable, np.ndarray] = {}
        for key, bands in self.front_end.fbank.compute_many(read()):
            stats[speakers[key]] = stats.get(speakers[key], 0) + cmvn_stats(bands)
        for key, frames in self.front_end.compute_many(read()):
            yield key, gather(self._blocks(frames, stats[speakers[key]], output or "pasted"))

    def _blocks(self, frames: Rows, stats: np.ndarray, output: str) -> Iterator[np.ndarray]:
        for start in range(0, len(frames), _BLOCK_FRAMES):
            mean, mean_square = stats[:, :-1] / stats[0, -1]
            deviation = np.sqrt(np.maximum(mean_square - mean**2, _MIN_DEVIATION**2))
            first, stop = max(start + CONTEXT[0], 0), min(start + _BLOCK_FRAMES, len(frames))
            bands = frames[first : stop + CONTEXT[-1]][:, -NUM_BANDS:]
            bands = (bands - mean.astype(np.float32)) / deviation.astype(np.float32)
            rows = self._encode(splice(bands, CONTEXT, np.arange(start, stop) - first))
            if output != "codes":
                rows = rows @ self.arrays["projection"]
            yield np.hstack([frames[start:stop][:, :-NUM_BANDS], rows]) if output == "pasted" else rows

    def _encode(self, windows: np.ndarray) -> np.ndarray:
        """Shrink each window's projections by the largest one that is not kept."""
        mean, whitening, atoms, biases, _ = (self.arrays[name] for name in _ARRAYS)
        codes, rank = (windows - mean) @ whitening @ atoms + biases, len(biases) - self.sparsity - 1
        return np.maximum(codes - np.maximum(np.partition(codes, rank, axis=1)[:, rank, None], 0), 0)

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        return {"front_end": asdict(self.front_end), "sparsity": self.sparsity}, self.arrays

    @classmethod
    def from_parts(cls, settings: dict[str, Any], stored: Arrays) -> Self:
        arrays = Arrays({name: stored[name].astype(np.float32) for name in _ARRAYS})
        try:
            front_end, sparsity = MfccAndBands(**settings["front_end"]), int(settings["sparsity"])
            (size, num_atoms), (_, dim) = arrays["atoms"].shape, arrays["projection"].shape
            window = len(CONTEXT) * NUM_BANDS
            shapes = [(window,), (window, size), (size, num_atoms), (num_atoms,), (num_atoms, dim)]
            is_whole = [array.shape for array in arrays.values()] == shapes and 0 < sparsity < num_atoms
        except KeyError, TypeError, ValueError:
            is_whole = False
        if not is_whole or not all(np.isfinite(array).all() for array in arrays.values()):
            raise SparsekitError("its settings and arrays do not fit together; train it again")
        return cls(front_end, sparsity, arrays)
