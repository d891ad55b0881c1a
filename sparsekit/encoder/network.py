"""The encoder's network, written once for training and for inference.

It is a small U-shaped network over log mel bands: convolutional blocks at 50 steps a second, then a deeper stack
with attention at 25, then 50 again, and last a wide layer whose small values are set to zero. A small head
turns that code into phone states, 100 times a second. The arrays are PyTorch's in training and NumPy's in use;
`Layers` holds the few operations that each has a fast form of.
"""

from dataclasses import dataclass
from typing import Any, Protocol

from sparsekit.encoder.phones import NUM_STATES
from sparsekit.errors import SparsekitError

Array = Any  # NumPy's or PyTorch's, of shape (..., steps, values)

NUM_BANDS = 64
FRAMES_PER_STEP = 5  # 10 ms apart, centred on the step
NUM_HEADS, HEAD_SIZE = 4, 32
# Each head's attention logits fall by this much a step of distance (ALiBi: Press et al., 2022).
DISTANCE_SLOPES = (0.5, 0.125, 0.03, 0.008)


@dataclass(frozen=True)
class Architecture:
    """The network's sizes.

    Attributes
    ----------
    width : Values of a step, between the blocks
    hidden : Values of a block's ReLU layer
    kernel : Steps that a block's convolution spans; an odd number
    first_blocks : Blocks at 50 steps a second, before the middle ones
    middle_blocks : Blocks at 25 steps a second; every second one has attention
    last_blocks : Blocks at 50 steps a second, after the middle ones
    code_size : Values of a code
    threshold : A code keeps what lies this many deviations above its mean; 0 for a dense code with no threshold
    phone_hidden : Values of a frame in the phone head's ReLU layer
    """

    width: int = 256
    hidden: int = 640
    kernel: int = 7
    first_blocks: int = 2
    middle_blocks: int = 8
    last_blocks: int = 1
    code_size: int = 512
    threshold: float = 1.0
    phone_hidden: int = 192

    def __post_init__(self) -> None:
        if any(
            size % 64 or not 64 <= size <= 2048 for size in (self.width, self.hidden, self.code_size, 2 * self.width)
        ):
            raise SparsekitError("--hidden and --code-size take multiples of 64 up to 2048, and --width up to 1024")
        if self.phone_hidden % 32 or not 0 <= self.phone_hidden <= 1024:
            raise SparsekitError("--phone-hidden takes multiples of 32 up to 1024")
        blocks = (self.first_blocks, self.middle_blocks, self.last_blocks)
        if self.kernel % 2 == 0 or not all(0 <= count <= 64 for count in (*blocks, self.kernel, self.threshold)):
            raise SparsekitError("--kernel must be odd, and it, --threshold and the numbers of blocks within 0 to 64")

    def blocks(self, stack: str) -> list[tuple[str, bool]]:
        """The name of each block of the `first`, `middle` or `last` stack, and whether it has attention."""
        count = getattr(self, f"{stack}_blocks")
        return [(f"{stack}{number}", stack == "middle" and number % 2 == 1) for number in range(count)]

    def linear_shapes(self) -> dict[str, tuple[int, int]]:
        """(outputs, inputs) of each linear layer."""
        width, attended = self.width, NUM_HEADS * HEAD_SIZE
        shapes = {"input": (width, FRAMES_PER_STEP * NUM_BANDS), "channel": (width, NUM_BANDS)}
        shapes |= {"down": (width, 2 * width), "up": (2 * width, width), "code": (self.code_size, width)}
        for name, has_attention in self._all_blocks():
            shapes |= {f"{name}/expand": (self.hidden, width), f"{name}/output": (width, self.hidden)}
            if has_attention:
                shapes |= {f"{name}/qkv": (3 * attended, width), f"{name}/attended": (width, attended)}
        if frames := 2 * self.phone_hidden:
            shapes |= {"phone/code": (frames, self.code_size), "phone/bands": (frames, FRAMES_PER_STEP * NUM_BANDS)}
            shapes |= {"phone/states": (NUM_STATES, self.phone_hidden)}
        return shapes

    def kernel_shapes(self) -> dict[str, tuple[int, int]]:
        """(taps, values) of each depthwise convolution."""
        return {f"{name}/taps": (self.kernel, self.width) for name, _ in self._all_blocks()}

    def _all_blocks(self) -> list[tuple[str, bool]]:
        return [block for stack in ("first", "middle", "last") for block in self.blocks(stack)]


class Layers(Protocol):
    """The network's weights by name, with the operations on them."""

    def linear(self, name: str, x: Array, *, relu: bool = False) -> Array:
        """x W' + b."""

    def convolve(self, name: str, x: Array) -> Array:
        """Each value's own filter along the steps, with zeros beyond the ends."""

    def normalise(self, x: Array) -> Array:
        """Each step at zero mean and unit variance."""

    def attend(self, qkv: Array) -> Array:
        """Multi-head self-attention, from each step's queries, keys and values side by side."""


def forward(architecture: Architecture, layers: Layers, windows: Array, channel: Array) -> Array:
    """The last layer, for `windows` (..., steps, 320), of an even number of steps, and `channel` (..., steps, 64)."""

    def stack(name: str, x: Array) -> Array:
        for block, has_attention in architecture.blocks(name):
            if has_attention:
                attended = layers.attend(layers.linear(f"{block}/qkv", layers.normalise(x)))
                x = x + layers.linear(f"{block}/attended", attended)
            mixed = layers.normalise(layers.convolve(f"{block}/taps", x))
            x = x + layers.linear(f"{block}/output", layers.linear(f"{block}/expand", mixed, relu=True))
        return x

    fine = stack("first", layers.linear("input", windows) + layers.linear("channel", channel))
    pairs = layers.normalise(fine).reshape(*fine.shape[:-2], -1, 2 * architecture.width)
    coarse = stack("middle", layers.linear("down", pairs))
    last = stack("last", fine + layers.linear("up", layers.normalise(coarse)).reshape(fine.shape))
    return layers.normalise(layers.linear("code", layers.normalise(last)))


def sparse_code(architecture: Architecture, dense: Array) -> Array:
    """Shrink the last layer by its threshold, which leaves most values exactly zero."""
    return (dense - architecture.threshold).clip(min=0) if architecture.threshold else dense


def phone_features(architecture: Architecture, layers: Layers, code: Array, windows: Array) -> Array:
    """The phone head's hidden layer, with two rows for each step: its own frame's, and the next one's.

    The bands come in again, since they tell the edges of phones more sharply than the code does.
    """
    pairs = (layers.linear("phone/code", code) + layers.linear("phone/bands", windows)).clip(min=0)
    return pairs.reshape(*pairs.shape[:-2], -1, architecture.phone_hidden)


def phone_logits(layers: Layers, features: Array) -> Array:
    """The log posteriors of the phone states, up to a constant for each frame."""
    return layers.linear("phone/states", features)
