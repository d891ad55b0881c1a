"""Hidden states of a pretrained Hugging Face speech model: the encoder's teacher, and the reference beside it."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.torch_extra import import_extra

_CONTEXT_SECONDS = 2.0
# Models whose frame rate is that of their convolutions. Others of the family pool or subsample again.
_WAVEFORM_TYPES = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat")


def quiet_transformers() -> Any:
    transformers = import_extra("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_safetensors(kind: Any, model: str, config: Any) -> Any:
    """`kind` is one of the classes of transformers, such as `AutoModel`."""
    refusal = SparsekitError(
        "it has no safetensors weights, and .bin weights are pickles, which we never open; "
        "choose a model that has them, or give a folder where you have converted this one"
    )
    if str(getattr(config, "transformers_weights", "")).endswith(".bin"):  # this overrides `use_safetensors`
        raise refusal
    # Or transformers asks a remote service to convert the weights. It has no parameter for this.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    try:
        return kind.from_pretrained(model, use_safetensors=True)
    except OSError as error:
        if "file named model.safetensors" in str(error):
            raise refusal from error
        raise


class PretrainedEncoder:
    """Some layers of Whisper's encoder, or of a model that reads waveforms, such as wav2vec2, HuBERT or WavLM.

    Whisper hears only the audio, without its usual padding to 30 s.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, or a folder. Its weights must be safetensors: nothing is unpickled.
    layers : sequence of int
        0 is the input of the first transformer layer, and n the output of the nth. They are joined side by side.
    piece_seconds : float, default=20
        Attention costs the square of the length, so a longer recording is encoded in pieces, each of which also
        hears two seconds on both sides.
    dtype, device : str
        PyTorch's names for the precision and place of the computation, whatever precision the weights are stored in.
    """

    def __init__(
        self,
        model: str,
        layers: Sequence[int],
        piece_seconds: float = 20.0,
        *,
        dtype: str = "float32",
        device: str = "cpu",
    ) -> None:
        self._torch, transformers = import_extra("torch"), quiet_transformers()
        try:
            config = transformers.AutoConfig.from_pretrained(model)
            if config.model_type not in ("whisper", *_WAVEFORM_TYPES):
                raise SparsekitError(
                    f"it is a {config.model_type} model, whose frame rate we cannot tell; "
                    f"use one of type whisper, {', '.join(_WAVEFORM_TYPES)}"
                )
            self._front_end = transformers.AutoFeatureExtractor.from_pretrained(model)
            network = load_safetensors(transformers.AutoModel, model, config)
        except (OSError, ValueError) as error:
            raise SparsekitError(f"cannot load the model {model}: {' '.join(str(error).split())}") from error
        if outside := [layer for layer in layers if not 0 <= layer <= config.num_hidden_layers]:
            raise SparsekitError(f"{model} has layers 0 to {config.num_hidden_layers}, not {outside[0]}")

        self.layers = tuple(layers)
        self.dim: int = config.hidden_size * len(layers)
        self.rate: int = self._front_end.sampling_rate
        self._is_whisper = config.model_type == "whisper"
        if self._is_whisper:
            network = network.encoder
            self.shift: int = self._front_end.hop_length * network.conv2.stride[0]
            self.length: int = self._front_end.n_fft
            longest = (config.max_source_positions - 1) * self.shift / self.rate - 2 * _CONTEXT_SECONDS
            piece_seconds = min(piece_seconds, longest)
        else:
            # Later layers are never read. One stays where the model normalises the output of whichever comes last.
            kept = max(1, max(layers) + getattr(config, "do_stable_layer_norm", False))
            network.encoder.layers = network.encoder.layers[:kept]
            self.shift = math.prod(config.conv_stride)
            self.length = 1 + sum(
                (kernel - 1) * math.prod(config.conv_stride[:depth]) for depth, kernel in enumerate(config.conv_kernel)
            )
        self._placement = {"device": device, "dtype": getattr(self._torch, dtype)}
        self._network = network.to(**self._placement).eval()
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
                yield self.states(held[: (heard - 1) * self.shift + self.length])[done : done + self._piece]
                dropped = max(0, done + self._piece - self._context)
                held, done = held[dropped * self.shift :], done + self._piece - dropped
        if self.num_frames(len(held)) > done:
            yield self.states(held)[done:]

    def states(self, samples: np.ndarray) -> np.ndarray:
        """The states (frames, dim) of one piece of at least a frame."""
        with self._torch.inference_mode():
            hidden = self._whisper_states(samples) if self._is_whisper else self._waveform_states(samples)
            states = self._torch.cat([hidden[layer][0] for layer in self.layers], dim=1)
            return states[: self.num_frames(len(samples))].float().cpu().numpy()

    def _waveform_states(self, samples: np.ndarray) -> Sequence[Any]:
        inputs = self._front_end(samples, sampling_rate=self.rate, return_tensors="pt").input_values
        return self._network(inputs.to(**self._placement), output_hidden_states=True).hidden_states

    def _whisper_states(self, samples: np.ndarray) -> Sequence[Any]:
        """The steps of `WhisperEncoder.forward`, which itself accepts only 30 s."""
        encoder, gelu, half = self._network, self._torch.nn.functional.gelu, self.length // 2
        # Whisper centres its first frame on the first sample. Half a window later, its frames are the other models'.
        shifted = np.pad(samples[half:], (0, 1))
        bands = self._front_end(shifted, sampling_rate=self.rate, padding="longest", return_tensors="pt")
        embedded = gelu(encoder.conv2(gelu(encoder.conv1(bands.input_features.to(**self._placement))))).mT
        hidden = [embedded + encoder.embed_positions.weight[: embedded.shape[1]]]
        for layer in encoder.layers[: max(self.layers)]:
            hidden.append(layer(hidden[-1], None))
        if len(hidden) > len(encoder.layers):
            hidden[-1] = encoder.layer_norm(hidden[-1])
        return hidden
