"""What is fitted on a trained network's codes, with no labels, to make it an encoder that users can run."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from sparsekit.encoder.inputs import RATE, STEP_SAMPLES
from sparsekit.encoder.model import EMBEDDING_PEAK, Encoder
from sparsekit.encoder.projection import fit_projection
from sparsekit.encoder.shards import Clip
from sparsekit.encoder.speech import speech_chances
from sparsekit.features.augment import Augmenter
from sparsekit.features.noise import excerpt
from sparsekit.io.models import Arrays

DEFAULT_DIM = 20
_EMBEDDING_DIM = 128
_SAMPLE_STEPS, _CLUSTERED_STEPS = 200_000, 50_000  # about an hour, and a quarter of it
_TEACHER_CLASSES = 200
_BACKGROUND_STEPS = 36_000
_SPEECH_CLIPS = 1500
_LOUD_DB, _QUIET_DB = -28, -42  # from a clean clip's peak: speech, and surely none


def with_heads(encoder: Encoder, clips: Sequence[Clip], noises: Sequence[np.ndarray], dim: int) -> Encoder:
    """Add the projection for Kaldi, the embedding and background for finding words, and the speech classifier."""
    sample = _first(clips, _SAMPLE_STEPS)
    axes = _teacher_discriminants(encoder, sample, _EMBEDDING_DIM, joins_pauses=False)
    encoder = encoder.with_arrays(embedding=axes["projection"], embedding_offset=axes["offset"])
    others = clips[::-1]
    steps = np.concatenate([encoder.embed(_codes(encoder, clip.samples)) for clip in _first(others, _BACKGROUND_STEPS)])
    pairs = steps[: min(len(steps), _BACKGROUND_STEPS) // 2 * 2].reshape(-1, 2, steps.shape[1]).mean(axis=1)
    codes, is_speech = map(np.concatenate, zip(*_speech_examples(encoder, clips[:_SPEECH_CLIPS], noises), strict=True))
    classifier = LogisticRegression(C=0.1, max_iter=200).fit(codes, is_speech)
    encoder = encoder.with_arrays(
        background=np.rint(pairs * EMBEDDING_PEAK).astype(np.int8),
        speech_weights=classifier.coef_[0],
        speech_bias=classifier.intercept_,
    )
    axes = _teacher_discriminants(encoder, sample, dim, joins_pauses=True)
    return encoder.with_arrays(projection=axes["projection"], offset=axes["offset"])


def _first(clips: Sequence[Clip], steps: int) -> Sequence[Clip]:
    return clips[: int(np.cumsum([len(clip.targets) for clip in clips]).searchsorted(steps)) + 1]


def _codes(encoder: Encoder, samples: np.ndarray) -> np.ndarray:
    return np.concatenate(list(encoder.codes([samples.astype(np.float32)], RATE)))


def _teacher_discriminants(encoder: Encoder, clips: Sequence[Clip], dim: int, *, joins_pauses: bool) -> Arrays:
    """Fit a projection to k-means classes of the teacher's targets, which stand in for phone states.

    With `joins_pauses`, all that is not speech is one class. Kaldi would otherwise hear words in the kinds of silence.
    """
    by_clip = [_codes(encoder, clip.samples) for clip in clips]
    targets = np.concatenate([clip.targets[: len(own)] for clip, own in zip(clips, by_clip, strict=True)], dtype="f")
    codes = np.concatenate(by_clip)
    is_clustered = speech_chances(encoder, codes) > 0.5 if joins_pauses else np.ones(len(codes), bool)
    sample = targets[is_clustered if is_clustered.sum() > _TEACHER_CLASSES else slice(None)]
    sample = sample[:: -(-len(sample) // _CLUSTERED_STEPS)]
    classes = KMeans(min(_TEACHER_CLASSES, len(sample) // 2), max_iter=20, random_state=0).fit(sample)
    labels = np.where(is_clustered, classes.predict(targets), -1) if is_clustered.any() else classes.predict(targets)
    return fit_projection(encoder, [(codes, labels)], dim).arrays


def _speech_examples(
    encoder: Encoder, clips: Sequence[Clip], noises: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Codes, and whether each is speech: of degraded excerpts amid quiet, labelled by the clean audio's level."""
    rng = np.random.default_rng(0)
    augmenter = Augmenter(RATE, noises=noises, room_chance=0.1, noise_chance=0.7, noise_snr=(8.0, 45.0))
    for clip in clips:
        steps = clip.samples.astype(np.float32).reshape(-1, STEP_SAMPLES)
        levels = 10 * np.log10(steps.var(axis=1) + 1e-3)
        levels -= np.percentile(levels, 97)
        floor = np.percentile(levels, 3)
        labels = np.select(
            [levels > max(_LOUD_DB, floor + 10), levels < max(_QUIET_DB, min(floor + 3, _LOUD_DB))], [1, 0], -1
        )
        length = min(int(rng.choice([20, 35, 60, 150])), len(steps))
        first, margins = rng.integers(len(steps) - length + 1), rng.integers(40, size=2) * (rng.random() < 0.75)
        if (labels[first : first + length] == 1).sum() >= 8:
            heard = np.pad(steps[first : first + length].ravel(), margins * STEP_SAMPLES)
            if rng.random() < 0.4:  # noise around a clean word, as where clips were joined
                noise = np.resize(_other_sound(noises, rng, kind=int(rng.random() < 0.25)), len(heard))
                heard += (
                    noise * (heard == 0) * np.float32(10 ** rng.uniform(-2, -0.7) * steps.std() / (noise.std() or 1))
                )
            codes = _codes(encoder, augmenter.apply(heard, rng))
            labels = np.pad(labels[first : first + length], margins)[: len(codes)]
            yield codes[labels >= 0], labels[labels >= 0]
        if rng.random() < 0.5:
            codes = _codes(encoder, augmenter.apply(_other_sound(noises, rng, kind=int(rng.integers(4))), rng))
            yield codes, np.zeros(len(codes), int)


def _other_sound(noises: Sequence[np.ndarray], rng: np.random.Generator, *, kind: int) -> np.ndarray:
    """Recorded noise, made-up noise, tones or hum, for `kind` 0 to 3: steady, or as a burst."""
    times = np.arange(int(RATE * rng.uniform(0.3, 1.5))) / RATE
    if kind == 0 and noises:
        sound = excerpt(noises[int(rng.integers(len(noises)))], len(times), rng)[:]
    elif kind <= 1:
        spectrum = np.fft.rfft(rng.standard_normal(len(times)))
        sound = np.fft.irfft(spectrum * (1 + np.arange(len(spectrum)) / 50) ** -rng.uniform(0, 1), len(times))
    else:
        pitch = np.exp(rng.uniform(np.log(50), np.log(4000 if kind == 2 else 250)))
        glide = rng.uniform(-0.6, 1.5) * (kind == 2 and rng.random() < 0.3)
        ratios = rng.uniform(1, 2, rng.integers(1, 3)) if kind == 2 else np.arange(1, rng.integers(2, 16))
        phases = 2 * np.pi * pitch * (times + glide * times**2 / 2)
        sound = (rng.uniform(0.3, 1, len(ratios)) / ratios) @ np.sin(np.outer(ratios, phases))
    if rng.random() < 0.4:
        start, end = np.sort(rng.uniform(0, times[-1], 2))
        sound = sound * (times >= start) * (times < end + 0.02) * np.exp(-rng.choice([0, 10, 40]) * abs(times - start))
    return np.rint(sound * 10 ** rng.uniform(0.5, 4.3) / (np.abs(sound).max() or 1)).astype(np.float32)
