"""Where the speech is, by a logistic classifier of the encoder's codes."""

import numpy as np

from sparsekit.encoder.inputs import seconds_at
from sparsekit.encoder.model import Encoder

_LIKELY, _SURE = 0.75, 0.97  # noise often passes for likely speech, but seldom for sure speech
_SURE_STEPS = 4  # fewer are taken for a click
_NEAR_STEPS = 12
_MARGIN_SECONDS = 0.03


def speech_chances(encoder: Encoder, codes: np.ndarray) -> np.ndarray:
    """The probability that each step is speech."""
    logits = codes @ encoder.arrays["speech_weights"] + encoder.arrays["speech_bias"]
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def speech_runs(chances: np.ndarray) -> np.ndarray:
    """The first step, and the one after the last, of each stretch of speech: of shape (stretches, 2).

    A stretch is of likely speech, and holds some that is sure. Stretches with short gaps between them are one.
    """
    runs = np.flatnonzero(np.diff(chances > _LIKELY, prepend=False, append=False)).reshape(-1, 2)
    sure_before = np.append(0, np.cumsum(chances > _SURE))
    runs = runs[sure_before[runs[:, 1]] > sure_before[runs[:, 0]]]
    groups = np.split(runs, np.flatnonzero(runs[1:, 0] - runs[:-1, 1] > _NEAR_STEPS) + 1)
    joined = np.array([(group[0, 0], group[-1, 1]) for group in groups if len(group)], int).reshape(-1, 2)
    return joined[sure_before[joined[:, 1]] - sure_before[joined[:, 0]] >= _SURE_STEPS]


def run_seconds(runs: np.ndarray) -> np.ndarray:
    """The start and end of stretches, with a margin for the weak sounds at a word's edges."""
    return seconds_at(runs - 0.5) + np.array([-_MARGIN_SECONDS, _MARGIN_SECONDS])


def speech_span(samples: np.ndarray, rate: int, encoder: Encoder) -> tuple[int, int]:
    """The first sample of a clip's speech, and the one after its last. With no speech, only digital silence is cut."""
    sounding = np.flatnonzero(samples)
    if not len(sounding):
        return 0, len(samples)
    first, stop = int(sounding[0]), int(sounding[-1]) + 1
    runs = speech_runs(
        np.concatenate([speech_chances(encoder, codes) for codes in encoder.codes([samples[first:stop]], rate)])
    )
    if not len(runs):
        return first, stop
    start, end = np.rint(rate * run_seconds(runs).ravel()[[0, -1]]).astype(int).tolist()
    return max(first + start, first), min(first + end, stop)
