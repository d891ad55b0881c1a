"""The codecs by name. Importing this loads none of them."""

import functools
import importlib
import math
import re
from typing import Any, NamedTuple, Protocol

lazy import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import ADAPTIVE_METHOD

DEFAULT_CODEC = "adaptive"
DEFAULT_RATIO = 4.0
ANY_RATIO = ("adaptive", "opus")


class Coder(Protocol):
    """Codes a chunk of one channel. A `budget` in bytes binds only codecs that take a ratio."""

    def encode(self, samples: np.ndarray, rate: int, budget: int | None) -> bytes: ...

    def decode(self, data: bytes, length: int, rate: int) -> np.ndarray: ...


class Codec(NamedTuple):
    """`method` is stored in each file and names its decoder for good. With no `ratio`, the size cannot be chosen."""

    method: int
    description: str
    ratio: float | None = None


_ADAPTIVE, _OPUS = ADAPTIVE_METHOD, 2
WIDE_METHODS = {"int24": 17, "int32": 18, "float32": 19, "float64": 20}  # lossless, by sample format
# A method's module and, unless the module is itself the coder, the class and its arguments.
_METHODS: dict[int, tuple[Any, ...]] = {
    1: ("stored.adaptive_v1",),  # only decodes
    _OPUS: ("opus",),
    3: ("fixed", "RajanCodec", False),
    4: ("fixed", "RajanCodec", True),
    5: ("fixed", "RajanCodec", False, True),
    6: ("fixed", "RajanCodec", True, True),
    7: ("fixed", "TransformCodec", "dft", (0,)),
    8: ("fixed", "TransformCodec", "dct", (0,)),
    9: ("fixed", "TransformCodec", "dwt", (0,)),
    10: ("fixed", "TransformCodec", "dft", (0, 4)),
    11: ("fixed", "TransformCodec", "dct", (0, 4)),
    12: ("fixed", "TransformCodec", "dwt", (0, 4)),
    13: ("fixed", "TransformCodec", "dft", (0, 1)),
    14: ("fixed", "TransformCodec", "dct", (0, 1)),
    15: ("fixed", "TransformCodec", "dwt", (0, 1)),
    _ADAPTIVE: ("adaptive",),
    17: ("wide", "WideCodec", "float32"),
    18: ("wide", "WideCodec", "float64"),
    19: ("wide", "WideCodec", "float32"),
    20: ("wide", "WideCodec", "float64"),
}

LOSSLESS = Codec(_ADAPTIVE, "every sample exactly, in any format")
CODECS: dict[str, Codec] = {
    "cpi": Codec(3, "DRT, first value of 8"),
    "cpi_mid": Codec(4, "DRT, first and middle values"),
    "cpi_lowpass": Codec(5, "cpi, low-passed after decoding"),
    "cpi_mid_lowpass": Codec(6, "cpi_mid, low-passed after decoding"),
    "dft_first": Codec(7, "DFT, first value of 8"),
    "dct_first": Codec(8, "DCT, first value of 8"),
    "dwt_first": Codec(9, "Haar wavelets, first value of 8"),
    "dft": Codec(10, "DFT, first and middle values"),
    "dct": Codec(11, "DCT, first and middle values"),
    "dwt": Codec(12, "Haar wavelets, first and middle values"),
    "dft_low": Codec(13, "DFT, two lowest values"),
    "dct_low": Codec(14, "DCT, two lowest values"),
    "dwt_low": Codec(15, "Haar wavelets, two lowest values"),
    "adaptive": Codec(_ADAPTIVE, "noise-shaped DRT at any ratio", DEFAULT_RATIO),
    "adaptive4": Codec(_ADAPTIVE, "adaptive at 4:1", 4),
    "adaptive8": Codec(_ADAPTIVE, "adaptive at 8:1", 8),
    "lossless": LOSSLESS,
    "opus": Codec(_OPUS, "Opus at any ratio", DEFAULT_RATIO),
    "opus4": Codec(_OPUS, "Opus at 4:1", 4),
    "opus8": Codec(_OPUS, "Opus at 8:1", 8),
}


def find_codec(name: str = DEFAULT_CODEC, ratio: float | None = None) -> Codec:
    """Look a codec up. `adaptive` and `opus` take any ratio, as an argument or after the name (`adaptive12`)."""
    if match := re.fullmatch(rf"({'|'.join(ANY_RATIO)})([0-9]+(?:\.[0-9]+)?)", name):
        if ratio not in (None, float(match[2])):
            raise SparsekitError(f"the codec {name} has the ratio {match[2]}, not {ratio:g}; ask for {match[1]}")
        name, ratio = match[1], float(match[2])
    if name not in CODECS:
        raise SparsekitError(f"there is no codec '{name}'; choose from {' '.join(CODECS)}")
    if ratio is None:
        return CODECS[name]
    if CODECS[name].ratio is None:
        raise SparsekitError(f"the codec {name} has a size of its own; leave the ratio out, or ask for adaptive")
    if not 1 <= ratio < math.inf:
        raise SparsekitError(f"the ratio must be 1 or more, not {ratio:g}; 8 stores an eighth of the bytes")
    return CODECS[name]._replace(ratio=ratio)


@functools.cache
def load_coder(method: int) -> Coder:
    if method not in _METHODS:
        raise SparsekitError(f"was coded by method {method}, which this release lacks; upgrade sparsekit")
    module_name, *construction = _METHODS[method]
    module: Any = importlib.import_module(f"sparsekit.codec.{module_name}")
    return getattr(module, construction[0])(*construction[1:]) if construction else module
