"""The trained encoder: from samples to sparse codes, and its model file."""

import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from sparsekit.encoder.inputs import RATE, WINDOW_SAMPLES, network_inputs, warped_bands
from sparsekit.encoder.network import Architecture, Layers, forward, phone_features, phone_logits, sparse_code
from sparsekit.encoder.phones import NUM_STATES
from sparsekit.encoder.stored import inputs_v1
from sparsekit.encoder.weights import check_shapes, rounded_weights, stored_shapes, stored_type
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample_blocks
from sparsekit.io.long_arrays import Rows
from sparsekit.io.models import Arrays, read_model, write_model
from sparsekit.io.streams import PathLike
from sparsekit.linear.optimisers import softmax
from sparsekit.sparse.spherical import unit_rows
lazy from sparsekit.encoder.numpy_layers import NumpyLayers  # numba takes half a second to load

KIND, VERSION = "sparse-encoder", 2
DEFAULT = "default"
SHIPPED = Path(__file__).with_name("default.npz")
EMBEDDING_PEAK = 127  # what 1 is stored as in the background
# In frames of 10 ms. A longer recording is encoded in pieces, each of which also hears some context on both sides.
_PIECE_FRAMES, _CONTEXT_FRAMES = 1000, 64


class _Piece(NamedTuple):
    dense: np.ndarray
    windows: np.ndarray
    num_frames: int


@dataclass(frozen=True, eq=False)
class Encoder:
    """A network with its weights.

    `arrays` holds each linear layer as 8-bit NAME/weight with NAME/scales and NAME/bias, each convolution's taps,
    and what is fitted after training: `projection` and `offset` to Kaldi's features, `embedding` and
    `embedding_offset` from a code to the space in which words are matched, `speech_weights` and `speech_bias` to the
    log odds of speech, and `phone_log_priors`. `background` is ordinary speech in that space, a row for two steps,
    against which thresholds are set.
    """

    architecture: Architecture
    arrays: Arrays

    @classmethod
    def from_weights(cls, architecture: Architecture, weights: Mapping[str, np.ndarray]) -> Self:
        """Round trained weights for storage. The maps from a code are left empty."""
        empty = {
            name: np.zeros(shape, stored_type(name)) for name, shape in _head_shapes(architecture, 0, 0, 0).items()
        }
        return cls(architecture, Arrays(rounded_weights(architecture, weights) | empty))

    def weights_for(self, architecture: Architecture) -> Arrays:
        """The inverse of `from_weights`, to begin the training of a network that differs at most in its phone head."""
        if dataclasses.replace(architecture, phone_hidden=self.architecture.phone_hidden) != self.architecture:
            raise SparsekitError(
                f"the encoder to start from has other sizes: {self.architecture}; give those, or --start="
            )
        weights = Arrays({name: self.arrays[name] for name in architecture.kernel_shapes()})
        for name, shape in architecture.linear_shapes().items():
            if self.architecture.linear_shapes().get(name) == shape:
                weights[f"{name}/weight"] = self.arrays[f"{name}/weight"] * self.arrays[f"{name}/scales"][:, None]
                weights[f"{name}/bias"] = self.arrays[f"{name}/bias"]
        return weights

    def with_arrays(self, **changed: np.ndarray) -> Self:
        typed = {name: np.ascontiguousarray(array, stored_type(name)) for name, array in changed.items()}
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

    @property
    def knows_phones(self) -> bool:
        """False for version 1, which also hears in another way."""
        return self.architecture.phone_hidden > 0

    def _pieces(self, blocks: Iterable[np.ndarray], rate: float, warp: float = 1.0) -> Iterator[_Piece]:
        samples = _at_least_a_window(resample_blocks(blocks, rate, RATE))
        energies = next(warped_bands(warp).compute_many([("", samples)]))[1]
        hear = network_inputs if self.knows_phones else inputs_v1.network_inputs
        for start, stop in _piece_bounds(energies):
            first = max(start - _CONTEXT_FRAMES, 0)
            windows, channel = hear(energies[first : stop + _CONTEXT_FRAMES])
            rows = slice((start - first) // 2, (stop - first + 1) // 2)
            yield _Piece(forward(self.architecture, self._layers, windows, channel)[rows], windows[rows], stop - start)

    def dense(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
        """Stream the last layer, before its threshold, for one recording's blocks of samples on the 16-bit scale.

        Row t is centred 12.5 + 20 t ms into the recording. There is at least one, however short the recording.
        """
        return (piece.dense for piece in self._pieces(blocks, rate))

    def codes(self, blocks: Iterable[np.ndarray], rate: float, warp: float = 1.0) -> Iterator[np.ndarray]:
        """As `dense`, but blocks of sparse codes, of shape (steps, code_size). `warp` is Kaldi's --vtln-warp."""
        return (sparse_code(self.architecture, piece.dense) for piece in self._pieces(blocks, rate, warp))

    def phone_features(self, blocks: Iterable[np.ndarray], rate: float, warp: float = 1.0) -> Iterator[np.ndarray]:
        """As `codes`, but the phone head's hidden layer, whose row t is centred at 12.5 + 10 t ms."""
        if not self.knows_phones:
            raise SparsekitError("this encoder is of version 1, and knows no phones; use default, or train it again")
        for dense, windows, count in self._pieces(blocks, rate, warp):
            yield phone_features(self.architecture, self._layers, sparse_code(self.architecture, dense), windows)[
                :count
            ]

    def posteriors(self, blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
        """As `phone_features`, but of shape (frames, 192): the chance of three states for each of `phones.PHONES`."""
        return (softmax(phone_logits(self._layers, features)) for features in self.phone_features(blocks, rate))

    def projected_layer(self, blocks: Iterable[np.ndarray], rate: float, warp: float = 1.0) -> Iterator[np.ndarray]:
        """What Kaldi's features are made from: `phone_features`, or in version 1 `codes`."""
        return (self.phone_features if self.knows_phones else self.codes)(blocks, rate, warp)

    def project(self, rows: np.ndarray, dim: int | None = None) -> np.ndarray:
        """The first `dim` discriminants of the `projected_layer`."""
        return (rows @ self.arrays["projection"] + self.arrays["offset"])[:, :dim]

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
            architecture = Architecture(**{"phone_hidden": 0, **settings})
        except TypeError:
            raise SparsekitError("its encoder has settings that are unknown here; upgrade sparsekit") from None
        sizes = (len(np.atleast_1d(arrays[name])) for name in ("offset", "embedding_offset", "background"))
        shapes = _head_shapes(architecture, *sizes) | stored_shapes(architecture)
        check_shapes(arrays, shapes)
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
        "projection": (architecture.phone_hidden or size, dim),
        "offset": (dim,),
        "embedding": (size, embedded),
        "embedding_offset": (embedded,),
        "background": (background, embedded),
        "speech_weights": (size,),
        "speech_bias": (1,),
    } | ({"phone_log_priors": (NUM_STATES,)} if architecture.phone_hidden else {})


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


def _piece_bounds(frames: Rows) -> Iterator[tuple[int, int]]:
    """Nearly equal stretches, each starting on a step of the network's slowest layers."""
    count = -(-len(frames) // _PIECE_FRAMES)
    return itertools.pairwise([*(len(frames) * piece // count // 4 * 4 for piece in range(count)), len(frames)])
