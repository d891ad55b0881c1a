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
from sparsekit.encoder.network import Architecture, Layers, forward, sparse_code
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample_blocks
from sparsekit.io.long_arrays import Rows
from sparsekit.io.models import Arrays, read_model, write_model
from sparsekit.io.streams import PathLike
from sparsekit.sparse.spherical import unit_rows
lazy from sparsekit.encoder.integer_product import quantise_weights
lazy from sparsekit.encoder.numpy_layers import NumpyLayers  # numba takes half a second to load

KIND, VERSION = "sparse-encoder", 1
DEFAULT = "default"
SHIPPED = Path(__file__).with_name("default.npz")
EMBEDDING_PEAK = 127  # what 1 is stored as in the background
# In frames of 10 ms. A longer recording is encoded in pieces, each of which also hears some context on both sides.
_PIECE_FRAMES, _CONTEXT_FRAMES = 1000, 64


@dataclass(frozen=True, eq=False)
class Encoder:
    """A network with its weights.

    `arrays` holds each linear layer as 8-bit NAME/weight with NAME/scales and NAME/bias, each convolution's taps,
    and the maps from a code: `projection` and `offset` to Kaldi's features, `embedding` and `embedding_offset` to the
    space in which words are matched, and `speech_weights` and `speech_bias` to the log odds of speech. `background`
    is ordinary speech in that space, a row for two steps, against which thresholds are set.
    """

    architecture: Architecture
    arrays: Arrays

    @classmethod
    def from_weights(cls, architecture: Architecture, weights: Mapping[str, np.ndarray]) -> Self:
        """Round trained weights for storage. The maps from a code are left empty."""
        arrays = Arrays({name: weights[name] for name in architecture.kernel_shapes()})
        for name in architecture.linear_shapes():
            arrays[f"{name}/weight"], arrays[f"{name}/scales"] = quantise_weights(weights[f"{name}/weight"])
            arrays[f"{name}/bias"] = weights[f"{name}/bias"]
        empty = {name: np.zeros(shape, _dtype(name)) for name, shape in _head_shapes(architecture, 0, 0, 0).items()}
        return cls(architecture, Arrays(arrays | empty))

    def with_arrays(self, **changed: np.ndarray) -> Self:
        typed = {name: np.ascontiguousarray(array, _dtype(name)) for name, array in changed.items()}
        return dataclasses.replace(self, arrays=Arrays(self.arrays | typed))

    def without_background(self) -> Self:
        """Only training needs the background, so models store the encoder without it."""
        return self.with_arrays(background=self.arrays["background"][:0])

    def __getstate__(self) -> dict[str, Any]:
        """Copies pack their weights anew, since a copy of the packed ones would not be aligned in memory."""
        return {"architecture": self.architecture, "arrays": self.arrays}

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells this network from others."""
        digest = hashlib.sha256(repr(self.architecture).encode())
        for name in sorted(self.arrays.keys() - _head_shapes(self.architecture, 0, 0, 0).keys()):
            digest.update(self.arrays[name].tobytes())
        return digest.hexdigest()[:12]

    @functools.cached_property
    def _layers(self) -> Layers:
        return NumpyLayers(self.architecture, self.arrays)

    def dense(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
        """Stream the last layer, before its threshold, for one recording's blocks of samples on the 16-bit scale.

        Row t is centred 12.5 + 20 t ms into the recording. There is at least one, however short the recording.
        """
        energies = next(BANDS.compute_many([("", _at_least_a_window(resample_blocks(blocks, rate, RATE)))]))[1]
        for start, stop in _pieces(energies):
            first = max(start - _CONTEXT_FRAMES, 0)
            inputs = network_inputs(energies[first : stop + _CONTEXT_FRAMES])
            rows = slice((start - first) // 2, (stop - first + 1) // 2)
            yield forward(self.architecture, self._layers, *inputs)[rows]

    def codes(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
        """As `dense`, but blocks of sparse codes, of shape (steps, code_size)."""
        return (sparse_code(self.architecture, piece) for piece in self.dense(blocks, rate))

    def project(self, codes: np.ndarray) -> np.ndarray:
        return codes @ self.arrays["projection"] + self.arrays["offset"]

    def embed(self, codes: np.ndarray) -> np.ndarray:
        """Rows of unit norm, in which a sound lies near itself in other voices."""
        return unit_rows(codes @ self.arrays["embedding"] + self.arrays["embedding_offset"])

    def background(self) -> np.ndarray:
        """Some minutes of ordinary speech, as `embed` would give them."""
        if not len(self.arrays["background"]):
            raise SparsekitError(
                "the encoder has no background speech; give one from export-encoder, or --unknown=false"
            )
        return np.repeat(self.arrays["background"] / np.float32(EMBEDDING_PEAK), 2, axis=0)

    def to_parts(self) -> tuple[dict[str, Any], Arrays]:
        """Plain settings and arrays. A model that builds on the encoder stores them, and so outlives new weights."""
        return dataclasses.asdict(self.architecture), self.arrays

    @classmethod
    def from_parts(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        try:
            architecture = Architecture(**settings)
        except TypeError:
            raise SparsekitError("its encoder has settings that are unknown here; upgrade sparsekit") from None
        sizes = (len(np.atleast_1d(arrays[name])) for name in ("offset", "embedding_offset", "background"))
        shapes = _head_shapes(architecture, *sizes)
        shapes.update(architecture.kernel_shapes())
        for name, shape in architecture.linear_shapes().items():
            shapes |= {f"{name}/weight": shape, f"{name}/scales": shape[:1], f"{name}/bias": shape[:1]}
        for name, size in shapes.items():  # the compiled loops check no bounds
            array, dtype = arrays[name], _dtype(name)
            if array.shape != size or array.dtype != dtype or not np.isfinite(array).all():
                raise SparsekitError(f"its encoder's array '{name}' does not fit the settings; make the model again")
        return cls(architecture, Arrays({name: arrays[name] for name in shapes}))

    def write(self, path: PathLike) -> None:
        write_model(path, KIND, VERSION, *self.to_parts())

    @classmethod
    def read(cls, path: PathLike) -> Encoder:
        """Read what export-encoder wrote, or for `default` the encoder that ships with sparsekit."""
        if path == DEFAULT:
            return _shipped()
        _, settings, arrays = read_model(path, KIND, VERSION)
        with located(path):
            return cls.from_parts(settings, arrays)


def _head_shapes(architecture: Architecture, dim: int, embedded: int, background: int) -> dict[str, tuple[int, ...]]:
    size = architecture.code_size
    return {
        "projection": (size, dim),
        "offset": (dim,),
        "embedding": (size, embedded),
        "embedding_offset": (embedded,),
        "background": (background, embedded),
        "speech_weights": (size,),
        "speech_bias": (1,),
    }


def _dtype(name: str) -> np.dtype:
    return np.dtype(np.int8 if name.endswith("/weight") or name == "background" else np.float32)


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
