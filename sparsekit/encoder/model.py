"""The trained encoder: from samples to sparse codes, and its model file."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparsekit.encoder.inputs import BANDS, RATE, WINDOW_SAMPLES, network_inputs
from sparsekit.encoder.network import Activations, Architecture, Layers, forward, sparse_code
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample_blocks
from sparsekit.io.long_arrays import Rows
from sparsekit.io.models import Arrays, read_model, write_model
from sparsekit.io.streams import PathLike

KIND, VERSION = "sparse-encoder", 1
DEFAULT = "default"
SHIPPED = Path(__file__).with_name("default.npz")
# In frames of 10 ms. A longer recording is encoded in pieces, each of which also hears some context on both sides.
_PIECE_FRAMES, _CONTEXT_FRAMES = 1000, 64


@dataclass(frozen=True, eq=False)
class Encoder:
    """A network with its weights.

    `arrays` holds each linear layer as 8-bit NAME/weight with NAME/scales and NAME/bias, each convolution's taps,
    and `projection` and `offset`, the affine map from a code to the features that Kaldi's GMMs take.
    """

    architecture: Architecture
    arrays: Arrays

    @classmethod
    def from_weights(cls, architecture: Architecture, weights: Mapping[str, np.ndarray]) -> Self:
        """Round trained weights for storage. The projection is left empty."""
        from sparsekit.encoder.integer_product import quantise_weights

        arrays = Arrays({name: weights[name] for name in architecture.kernel_shapes()})
        for name in architecture.linear_shapes():
            arrays[f"{name}/weight"], arrays[f"{name}/scales"] = quantise_weights(weights[f"{name}/weight"])
            arrays[f"{name}/bias"] = weights[f"{name}/bias"]
        return cls(architecture, arrays).with_projection(np.zeros((architecture.code_size, 0)), np.zeros(0))

    def with_projection(self, projection: np.ndarray, offset: np.ndarray) -> Self:
        changed = {"projection": projection.astype(np.float32), "offset": offset.astype(np.float32)}
        return dataclasses.replace(self, arrays=Arrays(self.arrays | changed))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells these weights from others."""
        digest = hashlib.sha256(repr(self.architecture).encode())
        for name in sorted(self.arrays):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:12]

    @functools.cached_property
    def _layers(self) -> Layers:
        from sparsekit.encoder.numpy_layers import NumpyLayers  # numba takes half a second to load

        return NumpyLayers(self.architecture, self.arrays)

    def activations(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[Activations]:
        """Stream the activations of one recording, given as blocks of samples on the 16-bit scale.

        Row t is centred 12.5 + 20 t ms into the recording. There is at least one, however short the recording.
        """
        energies = next(BANDS.compute_many([("", _at_least_a_window(resample_blocks(blocks, rate, RATE)))]))[1]
        for start, stop in _pieces(energies):
            first = max(start - _CONTEXT_FRAMES, 0)
            inputs = network_inputs(energies[first : stop + _CONTEXT_FRAMES])
            rows = slice((start - first) // 2, (stop - first + 1) // 2)
            yield Activations(*(layer[rows] for layer in forward(self.architecture, self._layers, *inputs)))

    def codes(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
        """As `activations`, but blocks of sparse codes, of shape (steps, code_size)."""
        return (sparse_code(self.architecture, piece.dense) for piece in self.activations(blocks, rate))

    def project(self, codes: np.ndarray) -> np.ndarray:
        return codes @ self.arrays["projection"] + self.arrays["offset"]

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        """Plain settings and arrays. A model that builds on the encoder stores them, and so outlives new weights."""
        return dataclasses.asdict(self.architecture), self.arrays

    @classmethod
    def from_parts(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        try:
            architecture = Architecture(**settings)
        except TypeError:
            raise SparsekitError("its encoder has settings that are unknown here; upgrade sparsekit") from None
        dim = arrays["offset"].size
        shapes = {"projection": (architecture.code_size, dim), "offset": (dim,)} | architecture.kernel_shapes()
        for name, shape in architecture.linear_shapes().items():
            shapes |= {f"{name}/weight": shape, f"{name}/scales": shape[:1], f"{name}/bias": shape[:1]}
        for name, shape in shapes.items():  # the compiled loops check no bounds
            array, dtype = arrays[name], np.int8 if name.endswith("/weight") else np.float32
            if array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
                raise SparsekitError(f"its encoder's array '{name}' does not fit the settings; make the model again")
        return cls(architecture, Arrays({name: arrays[name] for name in shapes}))

    def write(self, path: PathLike) -> None:
        write_model(path, KIND, VERSION, *self.to_parts())

    @classmethod
    def read(cls, path: PathLike) -> "Encoder":
        """Read what export-encoder wrote, or for `default` the encoder that ships with sparsekit."""
        if path == DEFAULT:
            return _shipped()
        _, settings, arrays = read_model(path, KIND, VERSION)
        with located(path):
            return cls.from_parts(settings, arrays)


@functools.cache
def _shipped() -> Encoder:
    return Encoder.read(SHIPPED)


def _at_least_a_window(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    length = 0
    for block in blocks:
        length += len(block)
        yield block
    if length < WINDOW_SAMPLES:
        yield np.zeros(WINDOW_SAMPLES - length, np.float32)


def _pieces(frames: Rows) -> Iterator[tuple[int, int]]:
    """Nearly equal stretches, each starting on a step of the network's slowest layers."""
    count = -(-len(frames) // _PIECE_FRAMES)
    return itertools.pairwise([*(len(frames) * piece // count // 4 * 4 for piece in range(count)), len(frames)])
