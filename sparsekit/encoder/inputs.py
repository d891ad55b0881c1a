"""What the network hears: log mel bands relative to the speech nearby, so that gain changes nothing."""

import dataclasses
import functools

import numpy as np

from sparsekit.encoder.network import FRAMES_PER_STEP, NUM_BANDS
from sparsekit.features.frontends import Fbank
lazy from sparsekit.encoder import levels

RATE = 16000
STEP_SAMPLES, WINDOW_SAMPLES = 320, 400  # step t is centred where a window of 25 ms from sample 320 t is
BANDS = Fbank(sample_frequency=RATE, num_mel_bins=NUM_BANDS, use_log_fbank=False)

_FLOOR = 1e-8  # 80 dB under the level
_LEAST_LEVEL = 1.0  # far below the last bit of 16-bit audio, so only digital silence meets it
_LEVEL_DECAY = 10 ** (-2 / 100)  # 20 dB a second
_SPEECH_RANGE, _SPEECH_DECAY = 1e-3, 10 ** (-0.5 / 100)  # frames within 30 dB of a slower level tell the channel
_CHANNEL_DECAY = np.float32(1 - 1 / 150)  # over about 1.5 s on each side
_LOG_CENTRE, _LOG_SCALE = -9.0, 4.0


@functools.cache
def warped_bands(warp: float) -> Fbank:
    return BANDS if warp == 1 else dataclasses.replace(BANDS, vtln_warp=warp)


def step_at(seconds: np.ndarray) -> np.ndarray:
    """Times as step numbers, counted between the steps' centres."""
    return (seconds * RATE - WINDOW_SAMPLES / 2) / STEP_SAMPLES


def seconds_at(steps: np.ndarray) -> np.ndarray:
    """The inverse of `step_at`."""
    return (steps * STEP_SAMPLES + WINDOW_SAMPLES / 2) / RATE


def log_bands(relative: np.ndarray) -> np.ndarray:
    return (np.log(relative + np.float32(_FLOOR)) - np.float32(_LOG_CENTRE)) / np.float32(_LOG_SCALE)


def _step_frames(count: int) -> np.ndarray:
    """Every second frame, and one more if that makes their number even."""
    return np.arange(0, count + -count % 4, 2)


def step_windows(bands: np.ndarray) -> np.ndarray:
    frames = _step_frames(len(bands))[:, None] + np.arange(FRAMES_PER_STEP) - FRAMES_PER_STEP // 2
    return bands.take(frames, axis=0, mode="clip").reshape(len(frames), -1)


def network_inputs(energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn one piece's band energies (frames, 64) into the network's `windows` and `channel`, each with a row a step.

    `channel` is the mean spectrum of the louder frames nearby, from which the network can tell the voice and the
    microphone. `windows` holds the frames around the step, less that.
    """
    energies = np.ascontiguousarray(energies)
    loudness = levels.without_clicks(energies.sum(axis=1))
    bands = log_bands(energies / levels.envelope(loudness, _LEVEL_DECAY, _LEAST_LEVEL)[:, None])
    least_speech = np.float32(_SPEECH_RANGE) * levels.envelope(loudness, _SPEECH_DECAY, _LEAST_LEVEL)
    channel = levels.local_means(bands, loudness / (loudness + least_speech) + np.float32(1e-6), _CHANNEL_DECAY)
    return step_windows(bands - channel), channel.take(_step_frames(len(bands)), axis=0, mode="clip")
