"""Training batches: degraded crops of the clips, with the targets of the clean ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.inputs import BANDS, RATE, STEP_SAMPLES, WINDOW_SAMPLES, network_inputs
from sparsekit.encoder.network import NUM_BANDS
from sparsekit.encoder.shards import Clip
from sparsekit.features.augment import Augmenter
from sparsekit.features.resample import resample
from sparsekit.features.spectrum import inverse_mel

CROP_STEPS = (128, 48, 256, 128, 128, 24, 192, 128)  # taken in turn: from lone words to whole sentences
BATCH_STEPS = 1536
_SPEEDS = (0.875, 0.9, 0.95, 1.05, 1.1, 1.15)  # simple ratios, which resample fast
_MAX_WARP = 0.08  # the logarithm of a factor
_SPEED_CHANCE = 0.6
_NUM_WARPS = 17
_ISOLATION_CHANCE = 0.15  # that a crop has digital silence before and after its speech, as lone words often have
_MIN_SPEECH_STEPS = 12
_SILENCE_WEIGHT = 0.3
_SILENCE_CLIPS = 300


class Batch(NamedTuple):
    """The network's inputs for each crop, and for each of its steps a target and a weight in the loss.

    A change of speed puts a step between two of the teacher's. `targets` (crops, steps, 2, values) holds both, in
    half precision, which NumPy is slow to compute with; `shares` holds the share of the second.
    """

    windows: np.ndarray
    channel: np.ndarray
    targets: np.ndarray
    shares: np.ndarray
    weights: np.ndarray


class BatchMaker:
    """A batch depends only on the seed and its number, so training resumes exactly."""

    def __init__(self, clips: Sequence[Clip], augmenter: Augmenter, seed: int) -> None:
        self._clips = sorted(clips, key=lambda clip: -len(clip.targets))
        self._lengths = np.array([len(clip.targets) for clip in self._clips])
        self._ends = np.cumsum(self._lengths)
        self._augmenter, self._seed = augmenter, seed
        self.num_targets: int = clips[0].targets.shape[1]
        self.summary = [int(self._ends[-1]), self.num_targets, len(augmenter.noises), len(augmenter.rooms)]
        self._silence = np.mean([_quietest_target(clip) for clip in clips[:_SILENCE_CLIPS]], axis=0)
        bands, centres = np.arange(NUM_BANDS), inverse_mel(BANDS.band_edges[1:-1])
        sources = np.interp(np.exp(np.linspace(-_MAX_WARP, _MAX_WARP, _NUM_WARPS))[:, None] * centres, centres, bands)
        self._warps = np.maximum(1 - abs(bands[:, None] - sources[:, None, :]), 0).astype(np.float32)

    def batch(self, number: int) -> Batch:
        rng = np.random.default_rng([self._seed, number])
        steps = CROP_STEPS[number % len(CROP_STEPS)]
        samples, *supervision = zip(*(self._crop(steps, rng) for _ in range(BATCH_STEPS // steps)), strict=True)
        degraded = [("", [self._augmenter.apply(crop, rng)]) for crop in samples]
        # Warping the bands changes the vocal tract's length and leaves the tempo.
        warped = [bands[:] @ self._warps[rng.integers(_NUM_WARPS)] for _, bands in BANDS.compute_many(degraded)]
        windows, channel = zip(*map(network_inputs, warped), strict=True)
        return Batch(*map(np.stack, (windows, channel, *supervision)))

    def _crop(self, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Samples, targets, shares and weights of `steps` steps: speech at a random speed, perhaps amid silence."""
        speed = rng.choice(_SPEEDS) if rng.random() < _SPEED_CHANCE else 1.0
        is_isolated = rng.random() < _ISOLATION_CHANCE
        wanted = int(rng.integers(max(_MIN_SPEECH_STEPS, steps // 3), steps)) if is_isolated else steps
        clip = self._draw_clip(int(wanted * speed) + 2, rng)
        spoken = min(wanted, int((len(clip.targets) - 2) / speed))
        taken = int(spoken * speed) + 2
        first, lead = rng.integers(len(clip.targets) - taken + 1), rng.integers(steps - spoken + 1)

        source = clip.samples[first * STEP_SAMPLES : (first + taken) * STEP_SAMPLES].astype(np.float32)
        samples = np.zeros(steps * STEP_SAMPLES + WINDOW_SAMPLES - BANDS.shift, np.float32)
        played = resample(source, RATE * speed, RATE)[: spoken * STEP_SAMPLES + WINDOW_SAMPLES - BANDS.shift]
        samples[lead * STEP_SAMPLES :][: len(played)] = played

        centre = WINDOW_SAMPLES / 2 / STEP_SAMPLES
        places = np.maximum((np.arange(spoken) + centre) * speed - centre, 0)
        targets = np.full((steps, 2, len(self._silence)), self._silence)
        shares, weights = np.zeros(steps, np.float32), np.full(steps, _SILENCE_WEIGHT, np.float32)
        speech = slice(lead, lead + spoken)
        targets[speech] = clip.targets[first + places.astype(int)[:, None] + [0, 1]]
        shares[speech], weights[speech] = places % 1, 1
        return samples, targets, shares, weights

    def _draw_clip(self, steps: int, rng: np.random.Generator) -> Clip:
        """One of those that last `steps`, or else of the longest tenth, with a chance in proportion to its length."""
        count = max(int(np.count_nonzero(self._lengths >= steps)), len(self._clips) // 10, 1)
        return self._clips[int(self._ends.searchsorted(int(rng.integers(self._ends[count - 1])), "right"))]


def _quietest_target(clip: Clip) -> np.ndarray:
    return clip.targets[clip.samples.reshape(-1, STEP_SAMPLES).var(axis=1).argmin()]
