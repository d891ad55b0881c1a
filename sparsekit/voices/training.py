"""The voice network's losses: to find each crop's twin in the batch, and to predict the teacher's embedding."""

from dataclasses import dataclass

import numpy as np

from sparsekit.encoder.network import Architecture, Array, Layers
from sparsekit.encoder.training import Schedule
from sparsekit.features.torch_extra import import_extra
from sparsekit.io.models import Arrays
from sparsekit.voices.batches import ALIKE_COSINE
from sparsekit.voices.network import EMBEDDING_SIZE, pooled_code

_SCALE, _MARGIN = 20, 0.1  # of the cosines, as in an additive-margin softmax


@dataclass(frozen=True)
class VoiceSchedule(Schedule):
    """A crop's rivals are those of its own batch, so a batch is larger than the encoder's.

    Attributes
    ----------
    teacher_weight : Weight of the distance from the teacher's embedding, beside the twins' cross-entropy
    """

    updates: int = 5600
    batches_per_update: int = 1
    teacher_weight: float = 8.0
    batch_size: int = 5


def starting_weights(architecture: Architecture, seed: int) -> Arrays:
    """The decoder must not begin at zero, as the encoder's does, or the twins would give it no gradient."""
    shape = (EMBEDDING_SIZE, architecture.code_size)
    return Arrays({"decoder/weight": np.random.default_rng(seed).standard_normal(shape, np.float32) / shape[1] ** 0.5})


def voice_losses(
    architecture: Architecture, layers: Layers, windows: Array, channel: Array, targets: Array
) -> tuple[Array, Array]:
    """The twins' cross-entropy, and 1 less the cosine of the embedding's first values with the teacher's."""
    torch = import_extra("torch")
    functional = torch.nn.functional
    embeddings, targets = (
        layers.linear("decoder", pooled_code(architecture, layers, windows, channel)).float(),
        targets.float(),
    )
    twins = torch.arange(len(targets), device=targets.device) ^ 1
    is_twin = functional.one_hot(twins, len(twins)).bool()
    units = functional.normalize(embeddings, eps=1e-2)
    logits = _SCALE * (units @ units.T - _MARGIN * is_twin)
    logits = logits.masked_fill((targets @ targets.T > ALIKE_COSINE) & ~is_twin, -1e4)
    taught = functional.normalize(embeddings[:, : targets.shape[1]], eps=1e-2)
    return functional.cross_entropy(logits, twins), 1 - (taught * targets).sum(-1).mean()
