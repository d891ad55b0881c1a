"""What the network hears: log mel bands relative to the loudest of them, so that gain changes nothing."""

import numpy as np

from sparsekit.encoder.network import FRAMES_PER_STEP, NUM_BANDS
from sparsekit.features.frontends import Fbank

RATE = 16000
STEP_SAMPLES, WINDOW_SAMPLES = 320, 400  # step t is centred where a window of 25 ms from sample 320 t is
BANDS = Fbank(sample_frequency=RATE, num_mel_bins=NUM_BANDS, use_log_fbank=False)

_FLOOR = 1e-8  # 80 dB under the peak
_LEAST_PEAK = 1.0  # far below the last bit of 16-bit audio, so only digital silence meets it
_SPEECH_RANGE = 1e-3  # frames within 30 dB of the loudest tell the channel
_LOG_CENTRE, _LOG_SCALE = -9.0, 4.0


def step_at(seconds: np.ndarray) -> np.ndarray:
    """Times as step numbers, counted between the steps' centres."""
    return (seconds * RATE - WINDOW_SAMPLES / 2) / STEP_SAMPLES


def seconds_at(steps: np.ndarray) -> np.ndarray:
    """The inverse of `step_at`."""
    return (steps * STEP_SAMPLES + WINDOW_SAMPLES / 2) / RATE


def network_inputs(energies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn one piece's band energies (frames, 64) into the network's `windows` and `channel`.

    `windows` has a row for every second frame, and one more if that makes their number even. `channel` is the mean
    spectrum of the louder frames, from which the network can tell the voice and the microphone.
    """
    energies = energies / max(energies.max(), np.float32(_LEAST_PEAK)) + np.float32(_FLOOR)
    bands = (np.log(energies) - np.float32(_LOG_CENTRE)) / np.float32(_LOG_SCALE)
    loudness = energies.sum(axis=1)
    weights = loudness / (loudness + _SPEECH_RANGE * loudness.max())
    channel = np.einsum("t,tb->b", weights / weights.sum(), bands)
    centres = np.arange(0, len(bands) + -len(bands) % 4, 2)
    frames = centres[:, None] + np.arange(FRAMES_PER_STEP) - FRAMES_PER_STEP // 2
    return (bands - channel).take(frames, axis=0, mode="clip").reshape(len(centres), -1), channel[None]
