"""Training batches: degraded crops of the clips, with the targets and the phone states of the clean ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.inputs import BANDS, RATE, STEP_SAMPLES, WINDOW_SAMPLES, network_inputs
from sparsekit.encoder.network import NUM_BANDS
from sparsekit.encoder.shards import UNLABELLED, Clip
from sparsekit.features.augment import Augmenter
from sparsekit.features.other_sounds import click, other_sound
from sparsekit.features.resample import resample
from sparsekit.features.spectrum import inverse_mel
from sparsekit.io.long_arrays import interpolate_rows

CROP_STEPS = (128, 48, 256, 128, 128, 24, 192, 128)  # taken in turn: from lone words to whole sentences
BATCH_STEPS = 1536  # 31 s, which suit a processor's cache
_UNLABELLED_WEIGHT = 0.5  # of a clip with no transcript, in the draw

# Voices. A speed scales pitch and formants alike; the tempo is then set apart from it.
_SPEEDS, _SPEED_CHANCE = (0.875, 0.9, 0.95, 1.05, 1.1, 1.15), 0.45  # simple ratios, which resample fast
_CHILD_SPEEDS, _CHILD_CHANCE = (1.2, 1.25, 1.3, 1.375), 0.15
_TEMPOS, _TEMPO_CHANCE = (0.6, 1.2), 0.3
_MAX_WARP = 0.07  # the logarithm of a factor on all frequencies
_ACCENT_HERTZ, _ACCENT_WARP = (0, 400, 900, 1800, 3000, 8000), 0.035  # and on each formant's region alone

# Scenes.
_TURN_CHANCE, _TURN_DB, _LEAST_TURN_STEPS = 0.3, 36, 32  # that a crop holds two recordings, at levels this far apart
_ISOLATION_CHANCE = 0.2  # that there is no speech before and after a stretch, as with lone words
_ROOM_TONE_CHANCE, _OTHER_SOUND_CHANCE, _CLICK_CHANCE = 0.6, 0.25, 0.12
_MIN_SPEECH_STEPS = 12
_PAUSE_STATE, _PAUSE_WEIGHT = 1, 0.3
_SILENCE_CLIPS = 300


class Batch(NamedTuple):
    """The network's inputs for each crop; for each of its steps a target and its weight; and for each frame a label."""

    windows: np.ndarray
    channel: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    labels: np.ndarray


class BatchMaker:
    """A batch depends only on the seed and its number, so training resumes exactly."""

    def __init__(self, clips: Sequence[Clip], augmenter: Augmenter, seed: int) -> None:
        self._clips = sorted(clips, key=lambda clip: -len(clip.targets))
        self._lengths = np.array([len(clip.targets) for clip in self._clips])
        self._ends = np.cumsum(
            self._lengths * [_UNLABELLED_WEIGHT if clip.labels is None else 1 for clip in self._clips]
        )
        self._augmenter, self._seed = augmenter, seed
        self.num_targets: int = clips[0].targets.shape[1]
        self.summary = [int(self._lengths.sum()), self.num_targets, len(augmenter.noises), len(augmenter.rooms)]
        self._silence = np.mean([_quietest_target(clip) for clip in clips[:_SILENCE_CLIPS]], axis=0)

    def batch(self, number: int, size: int = 1) -> Batch:
        """It has `size` times `BATCH_STEPS`, in half precision, so that it is quick to send to a GPU."""
        rng = np.random.default_rng([self._seed, number])
        steps = CROP_STEPS[number % len(CROP_STEPS)]
        crops = (self._crop(steps, rng) for _ in range(size * BATCH_STEPS // steps))
        *values, labels = zip(*crops, strict=True)
        windows, channel, targets, weights = (np.array(each, np.float16) for each in values)
        return Batch(windows, channel, targets, weights, np.array(labels))

    def _crop(self, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        lengths = [steps]
        if steps > 2 * _LEAST_TURN_STEPS and rng.random() < _TURN_CHANCE:
            lengths = [first := int(rng.integers(_LEAST_TURN_STEPS, steps - _LEAST_TURN_STEPS)), steps - first]
        energies, *supervision = zip(*(self._turn(length, rng) for length in lengths), strict=True)
        gains = 1e12 * 10 ** (-rng.uniform(0, _TURN_DB / 10) * rng.permutation(len(lengths)))
        levelled = [bands * np.float32(gain / (bands.max() + 1)) for bands, gain in zip(energies, gains, strict=True)]
        return *network_inputs(np.concatenate(levelled)), *map(np.concatenate, supervision)

    def _turn(self, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Band energies, targets, weights and labels of one voice in one place, perhaps amid a pause."""
        speed, tempo = _speed_and_tempo(rng)
        is_isolated = rng.random() < _ISOLATION_CHANCE
        wanted = int(rng.integers(max(_MIN_SPEECH_STEPS, steps // 4), steps)) if is_isolated else steps
        clip = self._draw_clip(int(wanted * tempo) + 3, rng)
        spoken = min(wanted, int((len(clip.targets) - 3) / tempo))
        taken = int(spoken * tempo) + 3
        first, lead = int(rng.integers(len(clip.targets) - taken + 1)), int(rng.integers(steps - spoken + 1))

        places = np.arange(2 * steps) * tempo / speed  # of our frames, among those of the played samples
        samples = np.zeros(math.ceil(places[-1]) * BANDS.shift + WINDOW_SAMPLES, np.float32)
        start = round(lead * STEP_SAMPLES * tempo / speed)
        stop = len(samples) if lead + spoken == steps else start + round(spoken * STEP_SAMPLES * tempo / speed)
        played = resample(clip.samples[first * STEP_SAMPLES : (first + taken) * STEP_SAMPLES], RATE * speed, RATE)
        played = played[: len(samples[start:stop])]
        samples[start : start + len(played)] = played
        heard = self._heard(samples, slice(start, start + len(played)), rng)
        energies = interpolate_rows(BANDS.compute(heard), places) @ _warp(rng)

        centres = (places * BANDS.shift + WINDOW_SAMPLES / 2 - start) * speed  # in samples of the source
        is_speech = (centres >= 0) & (centres < len(played) * speed)
        frames = (2 * first + (centres - WINDOW_SAMPLES / 2) / BANDS.shift).clip(0, 2 * len(clip.targets) - 3)
        own = UNLABELLED if clip.labels is None else clip.labels[np.rint(frames).astype(int)]
        low = int(frames[0] / 2)
        targets = interpolate_rows(
            clip.targets[low : int(frames[-1] / 2) + 2].astype(np.float32), frames[::2] / 2 - low
        )
        targets[~is_speech[::2]] = self._silence
        weights = np.where(is_speech[::2], 1, _PAUSE_WEIGHT)
        return energies, targets, weights, np.where(is_speech, own, _PAUSE_STATE).astype(int)

    def _heard(self, samples: np.ndarray, speech: slice, rng: np.random.Generator) -> np.ndarray:
        """Degrade the speech, with what else a microphone hears around it. `samples` is modified in place."""
        level, pauses = samples[speech].std(), (samples[: speech.start], samples[speech.stop :])
        if any(map(len, pauses)) and rng.random() < _ROOM_TONE_CHANCE:
            tone = np.resize(other_sound(self._augmenter.noises, RATE, rng, kind=int(rng.integers(2))), len(samples))
            samples += tone * np.float32(level * 10 ** rng.uniform(-2.7, -1) / (tone.std() or 1))
        for pause in pauses:
            if len(pause) > RATE // 5 and rng.random() < _OTHER_SOUND_CHANCE:
                sound = other_sound(self._augmenter.noises, RATE, rng, kind=int(rng.integers(4)))
                _add_somewhere(pause, sound / (sound.std() or 1) * level * 10 ** rng.uniform(-1.3, 0.5), rng)
        samples = self._augmenter.apply(samples, rng)
        if rng.random() < _CLICK_CHANCE:
            _add_somewhere(samples, click(RATE, rng) * np.abs(samples).max() * 10 ** rng.uniform(-0.7, 1.8), rng)
        return samples

    def _draw_clip(self, steps: int, rng: np.random.Generator) -> Clip:
        """One of those that last `steps`, or else of the longest third, with a chance in proportion to its length."""
        count = max(int(np.count_nonzero(self._lengths >= steps)), len(self._clips) // 3, 1)
        return self._clips[int(self._ends.searchsorted(rng.uniform(0, self._ends[count - 1])))]


def _speed_and_tempo(rng: np.random.Generator) -> tuple[float, float]:
    is_child = rng.random() < _CHILD_CHANCE
    speed = rng.choice(_CHILD_SPEEDS) if is_child else rng.choice(_SPEEDS) if rng.random() < _SPEED_CHANCE else 1.0
    return speed, rng.uniform(*_TEMPOS) if is_child or rng.random() < _TEMPO_CHANCE else speed


_CENTRES = inverse_mel(BANDS.band_edges[1:-1])


def _warp(rng: np.random.Generator) -> np.ndarray:
    """A matrix that moves the bands as another vocal tract would, and another accent's vowels."""
    shifts = rng.uniform(-_MAX_WARP, _MAX_WARP) + rng.normal(0, _ACCENT_WARP, len(_ACCENT_HERTZ))
    bands = np.arange(NUM_BANDS)
    sources = np.interp(_CENTRES * np.exp(np.interp(_CENTRES, _ACCENT_HERTZ, shifts)), _CENTRES, bands)
    return np.maximum(1 - abs(bands[:, None] - sources), 0).astype(np.float32)


def _add_somewhere(samples: np.ndarray, sound: np.ndarray, rng: np.random.Generator) -> None:
    rest = samples[rng.integers(max(len(samples) - len(sound), 0) + 1) :]
    rest[: len(sound)] += sound[: len(rest)]


def _quietest_target(clip: Clip) -> np.ndarray:
    return clip.targets[clip.samples.reshape(-1, STEP_SAMPLES).var(axis=1).argmin()]
