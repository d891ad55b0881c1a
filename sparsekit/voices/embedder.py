"""The trained voice network, on NumPy and numba."""

import dataclasses
import functools

import numpy as np

from sparsekit.encoder.inputs import network_inputs
from sparsekit.encoder.network import Architecture, Layers
from sparsekit.encoder.weights import check_shapes, rounded_weights, stored_shapes
from sparsekit.io.models import Arrays, nest
from sparsekit.linear.subspace import from_bytes, to_bytes
from sparsekit.sparse.spherical import unit_rows
from sparsekit.voices.network import pooled_code
lazy from sparsekit.encoder.numpy_layers import NumpyLayers  # numba takes half a second to load

_PIECE_FRAMES = 400  # near the longest crops of its training


def stored_network(architecture: Architecture, weights: Arrays) -> Arrays:
    """Trained weights in 8 bits, with the network's `sizes`."""
    decoder = nest({"decoder": to_bytes(weights["decoder/weight"]) | {"bias": weights["decoder/bias"]}})
    return Arrays(rounded_weights(architecture, weights) | decoder, sizes=np.array(dataclasses.astuple(architecture)))


class VoiceEmbedder:
    """Runs what `stored_network` gave."""

    def __init__(self, arrays: Arrays) -> None:
        sizes = zip(dataclasses.astuple(Architecture()), arrays["sizes"], strict=True)
        self._architecture = Architecture(*(type(usual)(size) for usual, size in sizes))
        check_shapes(arrays, stored_shapes(self._architecture))
        self._arrays, self._decoder = arrays, from_bytes(arrays.under("decoder"))

    @functools.cached_property
    def _layers(self) -> Layers:
        return NumpyLayers(self._architecture, self._arrays)

    def __getstate__(self) -> dict[str, object]:
        """Copies pack their weights anew, since a copy of the packed ones would not be aligned in memory."""
        return {name: value for name, value in vars(self).items() if name != "_layers"}

    def embed(self, energies: np.ndarray) -> np.ndarray:
        """A vector of unit length, for the frames of the encoder's `BANDS` that hold one voice."""
        pieces = np.array_split(energies, -(-len(energies) // _PIECE_FRAMES))
        codes = np.vstack([pooled_code(self._architecture, self._layers, *network_inputs(piece)) for piece in pieces])
        return unit_rows(self._decoder @ codes.mean(axis=0) + self._arrays["decoder/bias"])
