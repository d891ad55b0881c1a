"""Our `pooled` system: at three time scales, sparse codes of spectral patches, pooled and classified linearly."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.models import Arrays, nest
from sparsekit.linear.lda import lda_statistics, solve_lda
from sparsekit.units.data import Units
from sparsekit.units.pooling import pool, unit_vectors
from sparsekit.units.streams import Stream, mel_energy_stream
from sparsekit.units.systems.base import SHARD_SECONDS, Model, Parts, Picture, System
from sparsekit.units.systems.pooled.patches import SCALES, Patches, Scale, Spectra, cut_patches, level_and_shape
from sparsekit.units.systems.pooled.refinement import BATCH_UNITS, refine
from sparsekit.units.systems.pooled.spectra import spectra_around
from sparsekit.units.systems.pooled.two_layer import TwoLayerCoder, partial_whitener

LDA_COPIES, LDA_VECTORS = 4, 40_000  # distorted copies of each unit: fewer once they come to this many vectors
_STARTING_UNITS, _STARTING_ROWS = 300, 10_000
_BLOCK_UNITS = 4096


@dataclass(frozen=True)
class Pooled(System):
    """Each scale has a dictionary and a classifier, and their scores are averaged.

    Without `is_sparse` it is `dense`: the whitened patches are pooled as they are, and the LDA alone decides.
    """

    is_sparse: bool = True

    @property
    def scales(self) -> list[Scale]:
        names = self.settings.scales.split(",")
        if unknown := set(names) - SCALES.keys():
            raise SparsekitError(f"--scales has '{min(unknown)}'; choose from {','.join(SCALES)}")
        return [SCALES[name] for name in names]

    @property
    def streams(self) -> list[Stream]:
        return [mel_energy_stream(scale.window_ms, scale.hop_ms, scale.num_bands) for scale in self.scales]

    def _spectra(self, units: Units, number: int, usual_shape: np.ndarray) -> Spectra:
        return spectra_around(units, self.streams[number], self.scales[number], usual_shape)

    def _cutter(
        self, spectra: Spectra, number: int, level: float, rng: np.random.Generator | None
    ) -> Callable[[np.ndarray], Patches]:
        changes = rng if self.settings.distort else None
        return functools.partial(cut_patches, spectra, scale=self.scales[number], level=level, rng=changes)

    def count_front_ends(self, train: Units) -> int:
        return len(self.scales)

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        recordings = (train.load(self.streams[part], number) for number in np.unique(train.recordings).tolist())
        usual_shape = np.mean([level_and_shape(recording.mean)[1] for recording in recordings], axis=0)
        spectra = self._spectra(train, part, usual_shape)
        slides = self._cutter(spectra, part, 0.0, rng)(rng.integers(len(train), size=_STARTING_UNITS)).slides
        rows = slides[
            rng.integers(len(slides), size=_STARTING_ROWS), rng.integers(slides.shape[1], size=_STARTING_ROWS)
        ]
        level, whitener = rows.mean(), partial_whitener(rows)
        learned = Arrays(usual_shape=usual_shape, level=np.array(level), whitener=whitener)
        if not self.is_sparse:
            return learned
        coder = TwoLayerCoder.start(whitener, rows - level, len(slides) // self.scales[part].pool_size, rng)
        patches_of, settings = self._cutter(spectra, part, float(level), rng), self.settings
        softmax = refine(
            coder, patches_of, train.labels, rng, max_updates=settings.max_updates, update_atoms=settings.refine
        )
        return Arrays(learned | vars(coder) | softmax)

    def _vectors(
        self, units: Units, number: int, dictionary: Arrays, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of (vectors, labels) at one scale."""
        spectra = self._spectra(units, number, dictionary["usual_shape"])
        patches_of = self._cutter(spectra, number, float(dictionary["level"]), rng)

        def encode(positions: np.ndarray) -> np.ndarray:
            slides, weights, bounds, log_durations = patches_of(positions)
            if self.is_sparse:
                return unit_vectors(_coder(dictionary).encode(slides, weights, bounds).pooled, log_durations)
            return unit_vectors(pool(np.hstack(slides @ dictionary["whitener"]), weights, bounds), log_durations)

        for block in _runs(np.arange(len(units)), _BLOCK_UNITS):
            yield np.concatenate([encode(batch) for batch in _runs(block, BATCH_UNITS)]), units.labels[block]

    def vectors(self, front_ends: Parts, units: Units) -> np.ndarray:
        """A row for each unit, with the scales side by side."""
        scales = (self._vectors(units, number, front_ends(number)) for number in range(len(self.scales)))
        return np.hstack([np.concatenate([vectors for vectors, _ in blocks]) for blocks in scales])

    def count_parts(self, train: Units) -> int:
        return len(self.scales) * len(train.shards(SHARD_SECONDS))

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        shard, number = divmod(part, len(self.scales))
        copies = np.clip(LDA_VECTORS // len(train), 1, LDA_COPIES) if self.settings.distort else 1
        units = train[np.tile(train.shards(SHARD_SECONDS)[shard], copies)]
        return lda_statistics(self._vectors(units, number, front_ends(number), rng))

    def combine(self, train: Units, parts: Parts) -> Arrays:
        count, total = len(self.scales), self.count_parts(train)
        return nest({str(n): solve_lda(map(parts, range(n, total, count)), shrinkage=1.0) for n in range(count)})

    def score(self, model: Model, units: Units) -> np.ndarray:
        scores = []
        for number in range(len(self.scales)):
            dictionary, lda = model.front_ends(number), model.arrays.under(str(number))
            if self.is_sparse:
                weights, bias = (
                    dictionary[name] + self.settings.lda_weight * lda[name] for name in ("weights", "bias")
                )
            else:
                weights, bias = lda["weights"], lda["bias"] + np.log(model.counts)
            scores.append(
                np.concatenate([vectors @ weights + bias for vectors, _ in self._vectors(units, number, dictionary)])
            )
        return np.mean(scores, axis=0)

    def picture(self, front_ends: Parts, unit: Units) -> Picture | None:
        if not self.is_sparse:
            return None
        number = len(self.scales) - 1
        scale, dictionary = self.scales[number], front_ends(number)
        spectra, coder = self._spectra(unit, number, dictionary["usual_shape"]), _coder(dictionary)
        cut = self._cutter(spectra, number, float(dictionary["level"]), None)
        patches = cut(np.arange(1))
        codes = coder.encode(patches.slides, patches.weights, patches.bounds).second
        times = spectra.spans[0] + np.array([-1, 1]) * scale.grid.outside_ms[-1]
        first, last = (times / spectra.hop).astype(int) + spectra.origins[0]
        atoms = (coder.whitener @ coder.first_atoms).T.reshape(-1, scale.atom_bands, len(scale.taps_ms)).swapaxes(1, 2)
        about = "First-layer atoms of the last scale: time across, frequency up. The codes are the second layer's."
        return Picture(atoms[:36], about, spectra.frames[max(first, 0) : last + 1], "Mel bands", codes)


def _coder(dictionary: Arrays) -> TwoLayerCoder:
    return TwoLayerCoder(*(dictionary[field.name] for field in fields(TwoLayerCoder)))


def _runs(positions: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(positions, range(size, len(positions), size))
