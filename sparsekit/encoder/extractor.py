"""Sparse features for Kaldi: the encoder's codes, frame for frame with MFCC."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields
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
OUTPUTS_HELP = "The code projected to a few values, MFCC and those side by side, or the raw sparse code"


@dataclass(frozen=True)
class FrameExtractor:
    """An encoder, and the options of the MFCC whose frames its features take."""

    version: ClassVar[int] = 2

    front_end: Mfcc
    encoder: Encoder

    def compute(self, samples: Rows, output: str | None = None) -> Rows:
        """One recording's features, from samples at the front end's rate. `output` is one of `OUTPUTS`.

        The encoder has a step every 20 ms, so a frame's values are interpolated between the two steps around it.
        """
        framing = self.front_end
        if not (count := framing.num_frames(len(samples))):
            return np.zeros((0, 0), np.float32)
        codes = self.encoder.codes(row_blocks(samples), framing.sample_frequency)
        steps = gather(codes if output == "codes" else map(self.encoder.project, codes))

        features = lazily(count, lambda *rows: interpolate_rows(steps, step_at(framing.centres(np.arange(*rows)))))
        if output == "pasted":
            return map_rows(lambda *parts: np.hstack(parts), framing.compute_rows(samples), features)
        return features

    def compute_many(self, recordings: Recordings, output: str | None = None) -> Iterator[tuple[str, Rows]]:
        """Stream (key, features) for (key, blocks of samples)."""
        return ((key, self.compute(gather(blocks), output)) for key, blocks in recordings)

    def extract(
        self, read: Callable[[], Recordings], speakers: Mapping[str, Hashable], output: str | None
    ) -> Iterator[tuple[str, Rows]]:
        """As every version of the extractor is called. This one hears each utterance alone, whoever its speaker."""
        return self.compute_many(read(), output)

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        architecture, arrays = self.encoder.without_background().to_parts()
        return {"front_end": asdict(self.front_end), "encoder": architecture}, arrays

    @classmethod
    def from_parts(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        try:
            return cls(Mfcc(**settings["front_end"]), Encoder.from_parts(settings["encoder"], arrays))
        except KeyError, TypeError:
            raise SparsekitError("its settings are damaged; train it again") from None


@dataclass(frozen=True, kw_only=True)
class SparseFrontEnd(Mfcc):
    """An extractor in the place of `Mfcc`, for code that takes any front end."""

    encoder: Encoder
    output: str

    def compute_many(self, recordings: Recordings) -> Iterator[tuple[str, Rows]]:
        mfcc = Mfcc(**{field.name: getattr(self, field.name) for field in fields(Mfcc)})
        return FrameExtractor(mfcc, self.encoder).compute_many(recordings, self.output)
