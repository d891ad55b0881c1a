"""What is fitted on a trained network to make it an encoder that users can run."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from sparsekit.encoder.inputs import RATE, STEP_SAMPLES
from sparsekit.encoder.model import EMBEDDING_PEAK, Encoder
from sparsekit.encoder.phones import NUM_STATES
from sparsekit.encoder.projection import fit_discriminants
from sparsekit.encoder.shards import UNLABELLED, Clip
from sparsekit.features.augment import Augmenter
from sparsekit.features.other_sounds import other_sound
from sparsekit.hmm.topology import STATES_PER_PHONE

_PROJECTED_DIM, _EMBEDDING_DIM = 80, 64
_SAMPLE_STEPS = 200_000  # about an hour
_BACKGROUND_STEPS = 36_000
_SPEECH_CLIPS = 1500
_PAUSE_STEPS = 3  # a pause that lies nearer to speech is left out of the speech classifier's examples


def with_heads(encoder: Encoder, clips: Sequence[Clip], noises: Sequence[np.ndarray]) -> Encoder:
    """Add the projection for Kaldi, the embedding and background for finding words, and the speech classifier."""
    labelled = [clip for clip in clips if clip.labels is not None]
    sample = _first(labelled, _SAMPLE_STEPS)
    embedding, embedding_offset = fit_discriminants(_with_states(encoder.codes, sample, 2), _EMBEDDING_DIM)
    projection, offset = fit_discriminants(_with_states(encoder.projected_layer, sample, 1), _PROJECTED_DIM)
    states = np.concatenate([_labels(clip) for clip in labelled])
    counts = np.bincount(states[states != UNLABELLED], minlength=NUM_STATES) + len(states) / NUM_STATES / 20
    counts[:STATES_PER_PHONE] = counts[:STATES_PER_PHONE].sum()  # a pause is scored as one state
    codes, is_speech = map(
        np.concatenate, zip(*_speech_examples(encoder, labelled[:_SPEECH_CLIPS], noises), strict=True)
    )
    classifier = LogisticRegression(alpha=10, max_iter=200).fit(codes, is_speech)
    encoder = encoder.with_arrays(
        projection=projection,
        offset=offset,
        embedding=embedding,
        embedding_offset=embedding_offset,
        phone_log_priors=np.log(counts / len(states)),
        speech_weights=classifier.coef_[0],
        speech_bias=classifier.intercept_,
    )
    others = _first(clips[::-1], _BACKGROUND_STEPS)
    steps = np.concatenate([encoder.embed(_codes(encoder, clip.samples)) for clip in others])
    pairs = steps[: min(len(steps), _BACKGROUND_STEPS) // 2 * 2].reshape(-1, 2, steps.shape[1]).mean(axis=1)
    return encoder.with_arrays(background=np.rint(pairs * EMBEDDING_PEAK))


def _labels(clip: Clip) -> np.ndarray:
    assert clip.labels is not None
    return clip.labels


def _first(clips: Sequence[Clip], steps: int) -> Sequence[Clip]:
    return clips[: int(np.cumsum([len(clip.targets) for clip in clips]).searchsorted(steps)) + 1]


def _codes(encoder: Encoder, samples: np.ndarray) -> np.ndarray:
    return np.concatenate(list(encoder.codes([samples.astype(np.float32)], RATE)))


def _with_states(
    layer: Callable[..., Iterator[np.ndarray]], clips: Sequence[Clip], frames_per_row: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A layer's rows with their phone states. All silence is one class, or Kaldi would hear words in its kinds."""
    for clip in clips:
        rows = np.concatenate(list(layer([clip.samples.astype(np.float32)], RATE)))
        states = _labels(clip)[::frames_per_row][: len(rows)]
        yield rows[states != UNLABELLED], np.maximum(states[states != UNLABELLED], STATES_PER_PHONE - 1)


def _speech_examples(
    encoder: Encoder, clips: Sequence[Clip], noises: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Codes, and whether each is speech: of degraded excerpts amid quiet, labelled by their phones."""
    rng = np.random.default_rng(0)
    augmenter = Augmenter(RATE, noises=noises, room_chance=0.1, noise_chance=0.7, noise_snr=(0.0, 45.0))
    for clip in clips:
        steps = clip.samples.astype(np.float32).reshape(-1, STEP_SAMPLES)
        states = _labels(clip)[::2]
        is_near = np.convolve(
            (states >= STATES_PER_PHONE) | (states == UNLABELLED), np.ones(2 * _PAUSE_STEPS - 1), "same"
        )
        labels = np.select([states >= STATES_PER_PHONE, is_near == 0], [1, 0], -1)
        length = min(int(rng.choice([20, 35, 60, 150])), len(steps))
        first, margins = rng.integers(len(steps) - length + 1), rng.integers(40, size=2) * (rng.random() < 0.75)
        if (labels[first : first + length] == 1).sum() >= 8:
            heard = np.pad(steps[first : first + length].ravel(), margins * STEP_SAMPLES)
            if rng.random() < 0.4:  # noise around a clean word, as where clips were joined
                noise = np.resize(other_sound(noises, RATE, rng, kind=int(rng.random() < 0.25)), len(heard))
                heard += (
                    noise * (heard == 0) * np.float32(10 ** rng.uniform(-2, -0.7) * steps.std() / (noise.std() or 1))
                )
            codes = _codes(encoder, augmenter.apply(heard, rng))
            labels = np.pad(labels[first : first + length], margins)[: len(codes)]
            yield codes[labels >= 0], labels[labels >= 0]
        if rng.random() < 0.5:
            codes = _codes(encoder, augmenter.apply(other_sound(noises, RATE, rng, kind=int(rng.integers(4))), rng))
            yield codes, np.zeros(len(codes), int)
