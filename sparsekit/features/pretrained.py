"""Hidden states of a pretrained Hugging Face speech model: the modern reference beside the sparse features."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from sparsekit.errors import SparsekitError

_CONTEXT_SECONDS = 2.0


class PretrainedEncoder:
    """One layer of a model that reads waveforms, such as wav2vec2, HuBERT or WavLM.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, or a folder. Its weights must be safetensors: nothing is unpickled.
    layer : int
        0 is the input of the first transformer layer, and n the output of the nth.
    piece_seconds : float, default=20
        Attention costs the square of the length, so a longer recording is encoded in pieces, each of which also
        hears two seconds on both sides.
    """

    def __init__(self, model: str, layer: int, piece_seconds: float = 20.0) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise SparsekitError(
                f"{error.name} is not installed; from sparsekit's source folder, run: pip install '.[hf]'"
            ) from error
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._front_end = transformers.AutoFeatureExtractor.from_pretrained(model)
            self._network = transformers.AutoModel.from_pretrained(model, use_safetensors=True).eval()
        except (OSError, ValueError) as error:
            raise SparsekitError(f"cannot load the model {model}: {' '.join(str(error).split())}") from error
        config = self._network.config
        if not hasattr(config, "conv_stride") or not hasattr(self._network, "encoder"):
            raise SparsekitError(f"{model} is a {config.model_type} model; use one like wav2vec2, HuBERT or WavLM")
        if not 0 <= layer <= config.num_hidden_layers:
            raise SparsekitError(f"{model} has layers 0 to {config.num_hidden_layers}, not {layer}")
        # Later layers are never read. One stays where the model normalises the output of whichever comes last.
        kept = max(1, layer + getattr(config, "do_stable_layer_norm", False))
        self._network.encoder.layers = self._network.encoder.layers[:kept]
        self._encode = torch.inference_mode()(self._network)

        self.layer = layer
        self.dim: int = config.hidden_size
        self.rate: int = self._front_end.sampling_rate
        self.shift: int = math.prod(config.conv_stride)
        self.length: int = 1 + sum(
            (kernel - 1) * math.prod(config.conv_stride[:depth]) for depth, kernel in enumerate(config.conv_kernel)
        )
        self._piece = max(1, round(piece_seconds * self.rate / self.shift))
        self._context = round(_CONTEXT_SECONDS * self.rate / self.shift)

    def num_frames(self, num_samples: int) -> int:
        """Frame t covers `length` samples from t * `shift`."""
        return max(0, 1 + (num_samples - self.length) // self.shift)

    def stream(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Turn consecutive blocks of samples (at `rate`, scaled to +-1) into blocks of shape (frames, dim)."""
        held = np.zeros(0, np.float32)
        done = 0  # Frames at the start of `held` that are only context.
        for block in blocks:
            held = np.concatenate([held, block], dtype=np.float32)
            while self.num_frames(len(held)) > (heard := done + self._piece + self._context):
                yield self._states(held[: (heard - 1) * self.shift + self.length])[done : done + self._piece]
                dropped = max(0, done + self._piece - self._context)
                held, done = held[dropped * self.shift :], done + self._piece - dropped
        if self.num_frames(len(held)) > done:
            yield self._states(held)[done:]

    def _states(self, samples: np.ndarray) -> np.ndarray:
        inputs = self._front_end(samples, sampling_rate=self.rate, return_tensors="pt")
        return self._encode(inputs.input_values, output_hidden_states=True).hidden_states[self.layer][0].numpy()
