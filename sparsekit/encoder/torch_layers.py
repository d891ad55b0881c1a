"""The network's operations in PyTorch, for training."""

import functools
from collections.abc import Mapping

from sparsekit.encoder.network import DISTANCE_SLOPES, HEAD_SIZE, NUM_HEADS, Array
from sparsekit.features.torch_extra import import_extra

torch = import_extra("torch")
functional = torch.nn.functional


class TorchLayers:
    """`Layers` on batches of shape (crops, steps, values). `weights` holds NAME/weight, NAME/bias and the taps."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights

    def linear(self, name: str, x: Array, *, relu: bool = False) -> Array:
        y = functional.linear(x, self._weights[f"{name}/weight"], self._weights[f"{name}/bias"])
        return y.relu_() if relu else y

    def convolve(self, name: str, x: Array) -> Array:
        return _Depthwise.apply(x, self._weights[name])

    def normalise(self, x: Array) -> Array:
        return functional.layer_norm(x, x.shape[-1:])

    def attend(self, qkv: Array) -> Array:
        queries, keys, values = qkv.unflatten(-1, (3, NUM_HEADS, HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        logits = (queries * HEAD_SIZE**-0.5) @ keys.mT + _distance_bias(qkv.shape[1], qkv.dtype, qkv.device)
        return (logits.softmax(-1) @ values).transpose(1, 2).flatten(2)


@functools.cache
def _distance_bias(steps: int, dtype: object, device: object) -> Array:
    places = torch.arange(steps)
    return (-torch.tensor(DISTANCE_SLOPES)[:, None, None] * (places[:, None] - places).abs()).to(device, dtype)


def _convolve(x: Array, taps: Array) -> Array:
    image, filters = x.mT[:, :, None], taps.T[:, None, None]  # with its channels last, which needs no copy
    return functional.conv2d(image, filters, padding=(0, len(taps) // 2), groups=x.shape[-1])[:, :, 0].mT


class _Depthwise(torch.autograd.Function):  # type: ignore[name-defined]
    """On a processor, PyTorch's own gradient of this convolution takes a fifth of all the training time."""

    @staticmethod
    def forward(context: Array, x: Array, taps: Array) -> Array:
        context.save_for_backward(x, taps)
        return _convolve(x, taps)

    @staticmethod
    def backward(context: Array, grad_output: Array) -> tuple[Array, Array]:
        x, taps = context.saved_tensors
        padded = functional.pad(x, (0, 0, len(taps) // 2, len(taps) // 2))
        sums = [(padded[:, tap : tap + x.shape[1]] * grad_output).flatten(0, 1).sum(0) for tap in range(len(taps))]
        return _convolve(grad_output.contiguous(), taps.flip(0)), torch.stack(sums)
