"""Sparse features for Kaldi: a projection of what the encoder hears, frame for frame with MFCC."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sparsekit.encoder.inputs import step_at
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc, Recordings
from sparsekit.io.long_arrays import Rows, interpolate_rows, lazily, map_rows, row_blocks
from sparsekit.io.models import Arrays
from sparsekit.io.spool import gather

OUTPUTS = ("projected", "pasted", "codes")
OUTPUTS_HELP = "MFCC's energy and a few discriminants, MFCC and those side by side, or the raw sparse code"
DEFAULT_DIM = 20


@dataclass(frozen=True)
class FrameExtractor:
    """An encoder, the options of the MFCC whose frames its features take, and the number of projected values."""

    version: ClassVar[int] = 3

    front_end: Mfcc
    encoder: Encoder
    dim: int

    @classmethod
    def unadapted(cls, front_end: Mfcc, encoder: Encoder, dim: int = 0) -> Self:
        """A `dim` of 0 is the default. An encoder of version 1 always gives all of its values."""
        available = len(encoder.arrays["offset"])
        if not encoder.knows_phones:
            if front_end.vtln_warp != 1:
                raise SparsekitError("an encoder of version 1 cannot warp; leave out --vtln-warp and --vtln-map")
            return cls(front_end, encoder, available)
        if dim > available + 1:
            raise SparsekitError(f"--num-ceps={dim} is more than the encoder's {available + 1} values; ask for fewer")
        return cls(front_end, encoder, dim or min(DEFAULT_DIM, available))

    def compute(self, samples: Rows, output: str | None = None) -> Rows:
        """One recording's features, from samples at the front end's rate. `output` is one of `OUTPUTS`.

        Projected features keep MFCC's energy or C0 in its place, since Kaldi's voice detection reads it.
        """
        mfcc = self.front_end
        if not mfcc.num_frames(len(samples)):
            return np.zeros((0, 0), np.float32)
        if output == "codes":
            return self._at_frames(samples, self.encoder.codes, 1)
        has_energy = self.encoder.knows_phones and output != "pasted"
        projected = self.layer(samples, functools.partial(self.encoder.project, dim=self.dim - has_energy))
        if output == "pasted":
            return map_rows(lambda *parts: np.hstack(parts), mfcc.compute_rows(samples), projected)
        if not has_energy:
            return projected
        parts = mfcc.energy_only.compute_rows(samples), projected
        return map_rows(lambda *parts: np.hstack(parts), *parts[:: -1 if mfcc.htk_compat else 1])

    def layer(self, samples: Rows, project: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Rows:
        """The encoder's `projected_layer` at each frame."""
        rows_per_step = 2 if self.encoder.knows_phones else 1
        return self._at_frames(
            samples, lambda *heard: map(project, self.encoder.projected_layer(*heard)), rows_per_step
        )

    def _at_frames(self, samples: Rows, stream: Callable[..., Iterator[np.ndarray]], rows_per_step: int) -> Rows:
        """A frame's values are interpolated between the two rows around it."""
        framing = self.front_end
        warp = framing.vtln_warp if self.encoder.knows_phones else 1.0
        rows = gather(stream(row_blocks(samples), framing.sample_frequency, warp))

        def read(start: int, stop: int) -> np.ndarray:
            return interpolate_rows(rows, rows_per_step * step_at(framing.centres(np.arange(start, stop))))

        return lazily(framing.num_frames(len(samples)), read)

    def compute_many(
        self, recordings: Recordings, output: str | None = None, num_threads: int = 1
    ) -> Iterator[tuple[str, Rows]]:
        """Stream (key, features) for (key, blocks of samples). The number of threads changes no value."""

        def compute(recording: tuple[str, Rows]) -> tuple[str, Rows]:
            return recording[0], self.compute(recording[1], output)

        gathered = ((key, gather(blocks)) for key, blocks in recordings)
        if num_threads == 1:
            yield from map(compute, gathered)
            return
        with ThreadPoolExecutor(num_threads) as threads:
            yield from threads.map(compute, gathered, buffersize=4 * num_threads)

    def extract(
        self, read: Callable[[], Recordings], speakers: Mapping[str, Hashable], output: str | None, num_threads: int = 1
    ) -> Iterator[tuple[str, Rows]]:
        """As every version of the extractor is called. This one hears each utterance alone, whoever its speaker."""
        return self.compute_many(read(), output, num_threads)

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        architecture, arrays = self.encoder.without_background().to_parts()
        return {"front_end": asdict(self.front_end), "encoder": architecture, "dim": self.dim}, arrays

    @classmethod
    def from_parts(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        """Version 2 has no `dim`, and gives all of its encoder's values."""
        try:
            encoder = Encoder.from_parts(settings["encoder"], arrays)
            return cls(Mfcc(**settings["front_end"]), encoder, int(settings.get("dim", len(arrays["offset"]))))
        except KeyError, TypeError:
            raise SparsekitError("its settings are damaged; train it again") from None
