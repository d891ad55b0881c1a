"""The settings of the unit classifiers."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.encoder.extractor_file import read_encoder
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike


@dataclass(frozen=True)
class Settings:
    """One set of defaults serves every corpus.

    `mfcc` holds options of the MFCC front end, and `own_features` the frame shift of each set of a user's features.

    Attributes
    ----------
    encoder : The pretrained encoder: default, or a file from export-encoder
    num_states : States of a class's HMM
    num_gaussians : Gaussians of a state
    num_clusters : Clusters of a class's frames, each with a dictionary, in paper 1's systems
    sparsity : Non-zeros of a code in paper 1's systems; 0 for half of a frame's values
    gap : Least gap between a frame's two best cluster posteriors, for it to help learn a dictionary
    num_neighbours : Training frames in each frame's dictionary, in sr_nn
    scales : Time scales of pooled, with commas between
    max_updates : Most gradient updates of a scale of pooled; it takes 25 epochs, and 300 updates at least
    distort : Train pooled on randomly distorted units
    refine : Refine the dictionaries of pooled by the classification loss
    lda_weight : Weight of the LDA beside the softmax, in pooled
    """

    encoder: PathLike | Encoder = DEFAULT
    num_states: int = 5
    num_gaussians: int = 3
    num_clusters: int = 5
    sparsity: int = 0
    gap: float = 0.5
    num_neighbours: int = 39
    scales: str = "short,middle,long"
    max_updates: int = 20_000
    distort: bool = True
    refine: bool = True
    lda_weight: float = 0.1
    mfcc: dict[str, Any] = field(default_factory=dict)
    own_features: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, least = getattr(self, setting.name), int(setting.name.startswith(("num_", "max_")))
            option = f"--{setting.name.replace('_', '-')}"
            if type(setting.default) is int and not isinstance(value, int | np.integer):
                raise SparsekitError(f"{option} is {value!r}; give a whole number")
            if isinstance(value, int | float | np.number) and not least <= value <= 100_000:
                raise SparsekitError(f"{option} is {value}; give {least} to 100000")
        if self.gap > 1:
            raise SparsekitError(f"--gap is {self.gap}, but posteriors differ by 1 at most; give 0 to 1")

    @cached_property
    def loaded_encoder(self) -> Encoder:
        return self.encoder if isinstance(self.encoder, Encoder) else read_encoder(self.encoder)

    def plain(self) -> dict[str, Any]:
        """All but the encoder, which a model stores as arrays."""
        return {setting.name: getattr(self, setting.name) for setting in fields(self) if setting.name != "encoder"}
