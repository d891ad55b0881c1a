"""What the encoder learns to predict: a large model's hidden states, normalised and reduced."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from sparsekit.encoder.inputs import RATE, STEP_SAMPLES, WINDOW_SAMPLES
from sparsekit.encoder.model import DEFAULT, Encoder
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


def without_quiet_ends(samples: np.ndarray) -> np.ndarray:
    """Whole steps of an utterance, without the ends on which time would be wasted. Empty if it has little sound."""
    steps = samples[: len(samples) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    if len(steps) < MIN_CLIP_STEPS:
        return samples[:0]
    power = np.convolve(steps.var(axis=1), np.ones(3), "same")
    loud = np.flatnonzero(power > np.percentile(power, 97) * 10 ** (-_SPEECH_RANGE_DB / 10))
    if len(loud) < MIN_CLIP_STEPS // 2:
        return samples[:0]
    return steps[max(loud[0] - _MARGIN_STEPS, 0) : loud[-1] + _MARGIN_STEPS + 1].ravel()


def _clips(speech: np.ndarray) -> list[np.ndarray]:
    steps = speech.reshape(-1, STEP_SAMPLES)
    return [clip.ravel() for clip in np.array_split(steps, -(-len(steps) // MAX_CLIP_STEPS))] if len(steps) else []


def speech_clips(samples: np.ndarray) -> list[np.ndarray]:
    """An utterance without its quiet ends, in equal clips of up to 8 s."""
    return _clips(without_quiet_ends(samples))


def _is_encoder(model: str) -> bool:
    return model == DEFAULT or os.path.isfile(model)


def _load(model: str, layers: Sequence[int]) -> Callable[[np.ndarray], np.ndarray]:
    """From a clip to its states, of shape (layers, steps, width)."""
    if _is_encoder(model):
        return partial(_encoder_states, Encoder.read(model))
    network = PretrainedEncoder(model, layers, **fastest_placement())  # type: ignore[arg-type]
    if (network.rate, network.shift, network.length) != (RATE, STEP_SAMPLES, WINDOW_SAMPLES):
        raise SparsekitError(f"{model} does not give a frame of 25 ms every 20 ms at 16 kHz; choose another teacher")
    return partial(_normalised_states, network)


def _encoder_states(encoder: Encoder, clip: np.ndarray) -> np.ndarray:
    whole_steps = np.pad(clip, (0, WINDOW_SAMPLES - STEP_SAMPLES), "reflect")
    return np.concatenate(list(encoder.codes([whole_steps], RATE)))[None]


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
    """A model, and for each of its chosen layers a reduction to half-whitened principal components.

    The model is one of Hugging Face's, or an encoder of ours, whose one layer is its code. `arrays` holds `positions`
    (layers, steps, width), the mean state at each place in a clip, which a position table puts there and no sound
    explains; `deviations` (layers, 1, width); and `axes` (layers, width, dim).
    """

    model: str
    layers: list[int]
    arrays: Arrays

    @classmethod
    def fit(cls, model: str, layers: list[int], dim: int, utterances: Iterable[np.ndarray]) -> Self:
        """`utterances` come from `without_quiet_ends`."""
        states = list(map(_load(model, layers), (clip for speech in utterances for clip in _clips(speech))))
        if not states:
            raise SparsekitError("no utterance holds half a second of sound; give longer ones")
        sums, counts = np.zeros((len(states[0]), MAX_CLIP_STEPS, states[0].shape[2])), np.zeros((MAX_CLIP_STEPS, 1))
        for clip in states:
            sums[:, : clip.shape[1]] += clip
            counts[: clip.shape[1]] += 1
        mean = sums.sum(axis=1, keepdims=True) / counts.sum()
        shares = counts / (counts + _POSITION_PRIOR) * (not _is_encoder(model))
        positions = (mean + shares * (sums / np.maximum(counts, 1) - mean)).astype(np.float32)
        rows = np.concatenate([clip - positions[:, : clip.shape[1]] for clip in states], axis=1)
        deviations = np.maximum(rows.std(axis=1, keepdims=True), rows.std() / 10 + 1e-6)
        axes = [fit_whitening(layer, dim, exponent=0.25).projection for layer in rows / deviations]
        return cls(model, layers, Arrays(positions=positions, deviations=deviations, axes=np.array(axes)))

    @cached_property
    def _states(self) -> Callable[[np.ndarray], np.ndarray]:
        return _load(self.model, self.layers)

    def targets(self, speech: np.ndarray) -> np.ndarray:
        """Of shape (steps, layers * dim) and of unit mean variance, for what `without_quiet_ends` gave."""
        clips = (
            states - self.arrays["positions"][:, : states.shape[1]] for states in map(self._states, _clips(speech))
        )
        return np.hstack(list(np.concatenate(list(clips), axis=1) / self.arrays["deviations"] @ self.arrays["axes"]))

    def write(self, path: PathLike) -> None:
        write_model(path, KIND, VERSION, {"model": self.model, "layers": self.layers}, self.arrays)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        _, settings, arrays = read_model(path, KIND, VERSION)
        return cls(settings["model"], settings["layers"], arrays)
