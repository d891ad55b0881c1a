"""The voice network: the encoder's network, whose codes are pooled into one embedding of the voice."""

from sparsekit.encoder.network import Architecture, Array, Layers, forward, sparse_code

ARCHITECTURE = Architecture(
    width=192, hidden=384, first_blocks=1, middle_blocks=6, last_blocks=0, code_size=768, threshold=0.5, phone_hidden=0
)
EMBEDDING_SIZE = 256
_WEIGHING_VALUES, _LEAST_WEIGHT = 16, 0.01  # the code's first values say how much a step counts


def pooled_code(architecture: Architecture, layers: Layers, windows: Array, channel: Array) -> Array:
    """The weighted mean of the steps' codes, as a row of unit variance for each crop."""
    code = sparse_code(architecture, forward(architecture, layers, windows, channel))
    weights = code[..., :_WEIGHING_VALUES].mean(-1)[..., None, :] + _LEAST_WEIGHT
    return layers.normalise((weights @ code).reshape(-1, architecture.code_size))
