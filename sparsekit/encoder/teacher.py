"""What the encoder learns to predict: a large model's hidden states, normalised and reduced."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sparsekit.encoder.inputs import RATE, STEP_SAMPLES, WINDOW_SAMPLES
from sparsekit.errors import SparsekitError
from sparsekit.features.pretrained import PretrainedEncoder
from sparsekit.features.torch_extra import fastest_placement
from sparsekit.io.audio import FULL_SCALE
from sparsekit.io.models import Arrays, read_model, write_model
from sparsekit.io.streams import PathLike
from sparsekit.linear.whitening import fit_whitening

KIND, VERSION = "encoder-teacher", 1
MAX_CLIP_STEPS, MIN_CLIP_STEPS = 400, 25
_MARGIN_STEPS = 12  # of quiet that is kept at each end of an utterance
_SPEECH_RANGE_DB = 30
_POSITION_PRIOR = 10  # clips' worth of belief that a position adds nothing


def speech_clips(samples: np.ndarray) -> list[np.ndarray]:
    """An utterance without its quiet ends, on which the teacher's time would be wasted, in equal clips of up to 8 s."""
    steps = samples[: len(samples) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    if len(steps) < MIN_CLIP_STEPS:
        return []
    power = np.convolve(steps.var(axis=1), np.ones(3), "same")
    loud = np.flatnonzero(power > np.percentile(power, 97) * 10 ** (-_SPEECH_RANGE_DB / 10))
    if len(loud) < MIN_CLIP_STEPS // 2:
        return []
    kept = steps[max(loud[0] - _MARGIN_STEPS, 0) : loud[-1] + _MARGIN_STEPS + 1]
    return [clip.ravel() for clip in np.array_split(kept, -(-len(kept) // MAX_CLIP_STEPS))]


def _load(model: str, layers: Sequence[int]) -> PretrainedEncoder:
    network = PretrainedEncoder(model, layers, **fastest_placement())  # type: ignore[arg-type]
    if (network.rate, network.shift, network.length) != (RATE, STEP_SAMPLES, WINDOW_SAMPLES):
        raise SparsekitError(f"{model} does not give a frame of 25 ms every 20 ms at 16 kHz; choose another teacher")
    return network


def _normalised_states(network: PretrainedEncoder, clip: np.ndarray) -> np.ndarray:
    """Of shape (layers, steps, width), a row for each step of the clip.

    The clip's mean is taken out, since it mostly tells the speaker and the microphone.
    """
    states = network.states(np.pad(clip, (0, WINDOW_SAMPLES - STEP_SAMPLES), "reflect") / np.float32(FULL_SCALE))
    states = states.reshape(len(states), len(network.layers), -1).swapaxes(0, 1)
    # A few units of a transformer are huge on a few frames, so a frame's scale is not its deviation.
    states = states / (np.abs(states).mean(axis=2, keepdims=True) + 1e-6)
    return states - states.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class Teacher:
    """A Hugging Face model, and for each of its chosen layers a reduction to half-whitened principal components.

    `arrays` holds `positions` (layers, steps, width), the mean state at each place in a clip, which the model's
    position table puts there and no sound explains; `deviations` (layers, 1, width); and `axes` (layers, width, dim).
    """

    model: str
    layers: list[int]
    arrays: Arrays

    @classmethod
    def fit(cls, model: str, layers: list[int], dim: int, clips: Iterable[np.ndarray]) -> Self:
        network = _load(model, layers)
        states = [_normalised_states(network, clip) for clip in clips]
        if not states:
            raise SparsekitError("no utterance holds half a second of sound; give longer ones")
        sums, counts = np.zeros((len(layers), MAX_CLIP_STEPS, states[0].shape[2])), np.zeros((MAX_CLIP_STEPS, 1))
        for clip in states:
            sums[:, : clip.shape[1]] += clip
            counts[: clip.shape[1]] += 1
        positions = (sums / (counts + _POSITION_PRIOR)).astype(np.float32)
        rows = np.concatenate([clip - positions[:, : clip.shape[1]] for clip in states], axis=1)
        deviations = rows.std(axis=1, keepdims=True) + 1e-6
        axes = [fit_whitening(layer, dim, exponent=0.25).projection for layer in rows / deviations]
        return cls(model, layers, Arrays(positions=positions, deviations=deviations, axes=np.array(axes)))

    @cached_property
    def _network(self) -> PretrainedEncoder:
        return _load(self.model, self.layers)

    def targets(self, clip: np.ndarray) -> np.ndarray:
        """Of shape (steps, layers * dim) and of unit mean variance, for one of `speech_clips`."""
        states = _normalised_states(self._network, clip)
        states = (states - self.arrays["positions"][:, : states.shape[1]]) / self.arrays["deviations"]
        return np.hstack(list(states @ self.arrays["axes"]))

    def write(self, path: PathLike) -> None:
        write_model(path, KIND, VERSION, {"model": self.model, "layers": self.layers}, self.arrays)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        _, settings, arrays = read_model(path, KIND, VERSION)
        return cls(settings["model"], settings["layers"], arrays)
