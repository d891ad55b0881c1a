"""A network's weights as they are stored: each linear layer in 8 bits, with a scale for each output."""

from collections.abc import Mapping

import numpy as np

from sparsekit.encoder.network import Architecture
from sparsekit.errors import SparsekitError
from sparsekit.io.models import Arrays
lazy from sparsekit.encoder.integer_product import quantise_weights


def rounded_weights(architecture: Architecture, weights: Mapping[str, np.ndarray]) -> Arrays:
    arrays = Arrays({name: weights[name] for name in architecture.kernel_shapes()})
    for name in architecture.linear_shapes():
        arrays[f"{name}/weight"], arrays[f"{name}/scales"] = quantise_weights(weights[f"{name}/weight"])
        arrays[f"{name}/bias"] = weights[f"{name}/bias"]
    return arrays


def stored_shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    shapes = dict[str, tuple[int, ...]](architecture.kernel_shapes())
    for name, shape in architecture.linear_shapes().items():
        shapes |= {f"{name}/weight": shape, f"{name}/scales": shape[:1], f"{name}/bias": shape[:1]}
    return shapes


def stored_type(name: str) -> np.dtype:
    return np.dtype(np.int8 if name.endswith("/weight") or name == "background" else np.float32)


def check_shapes(arrays: Arrays, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """The compiled loops check no bounds."""
    for name, size in shapes.items():
        array = arrays[name]
        if array.shape != size or array.dtype != stored_type(name) or not np.isfinite(array).all():
            raise SparsekitError(f"its encoder's array '{name}' does not fit the settings; make the model again")
