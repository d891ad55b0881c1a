"""The encoder's features as one of lhotse's feature extractors. Importing this module registers it there."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from lhotse.features.base import FeatureExtractor, register_extractor

from sparsekit.encoder.extractor import DEFAULT_DIM, FrameExtractor
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.io.audio import FULL_SCALE
from sparsekit.linear.threads import one_thread


@dataclass
class SparseFeaturesConfig:
    """`frame_shift` is in seconds, and `encoder` is `default` or an encoder's file."""

    num_ceps: int = DEFAULT_DIM
    frame_shift: float = 0.01
    encoder: str = DEFAULT

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data)


@register_extractor
class SparseFeatures(FeatureExtractor):
    """What `compute-sparse-feats --snip-edges=false` gives, which has the frames that lhotse expects."""

    name = "sparsekit"
    config_type = SparseFeaturesConfig

    def __init__(self, config: SparseFeaturesConfig | None = None) -> None:
        super().__init__(config)
        self._encoder = Encoder.read(self.config.encoder)

    @property
    def frame_shift(self) -> float:
        return self.config.frame_shift

    def _extractor(self, rate: int) -> FrameExtractor:
        front_end = Mfcc(sample_frequency=rate, frame_shift=1000 * self.frame_shift, snip_edges=False)
        return FrameExtractor.unadapted(front_end, self._encoder, self.config.num_ceps)

    def feature_dim(self, sampling_rate: int) -> int:
        return self._extractor(sampling_rate).dim

    @one_thread()
    def extract(self, samples: np.ndarray, sampling_rate: int) -> np.ndarray:
        channels = np.atleast_2d(np.asarray(samples, np.float32))
        if len(channels) > 1:
            raise SparsekitError(f"the audio has {len(channels)} channels; choose one, as with cut.to_mono()")
        return self._extractor(sampling_rate).compute(channels[0] * np.float32(FULL_SCALE))[:]
