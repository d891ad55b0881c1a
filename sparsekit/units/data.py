"""Speech units as stretches of recordings, whose features are cut from their recording's."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample
from sparsekit.features.transforms import mean_frame
from sparsekit.io.audio import FULL_SCALE
from sparsekit.io.long_arrays import Rows
from sparsekit.units.streams import Stream

_LEAST_ROW_SAMPLES = 33  # a matrix with fewer columns holds channels, not a waveform a row


@dataclass(frozen=True)
class Recording:
    """A whole recording's features, a frame a row."""

    frames: Rows

    @cached_property
    def mean(self) -> np.ndarray:
        return mean_frame(self.frames)


Load = Callable[[Stream, int], Recording]


@dataclass(frozen=True)
class Units:
    """One entry of each array a unit. Times are in seconds; recordings, labels and speakers are numbers from 0."""

    load: Load
    rate: int
    recordings: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    speakers: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Any) -> "Units":
        names = ("recordings", "starts", "ends", "labels", "speakers")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    @property
    def num_classes(self) -> int:
        return int(self.labels.max()) + 1

    def of_class(self, label: int) -> "Units":
        return self[self.labels == label]

    def shards(self, seconds: float) -> list[np.ndarray]:
        """Runs of positions that each hold about this much speech, or less."""
        elapsed = np.cumsum(self.ends - self.starts)
        count = int(np.ceil(elapsed[-1] / seconds))
        cuts = np.searchsorted(elapsed, np.arange(1, count) * elapsed[-1] / count)
        return [run for run in np.split(np.arange(len(self)), cuts) if len(run)]

    def spans(self, stream: Stream) -> Iterator[tuple[Rows, int, int]]:
        """For each unit, its recording's features and its frames there: those centred in it, or else the nearest."""
        firsts, stops = (np.ceil(stream.position(times, self.rate) - 1e-6) for times in (self.starts, self.ends))
        nearest = np.rint(stream.position((self.starts + self.ends) / 2, self.rate))
        firsts, stops = np.where(stops > firsts, [firsts, stops], [nearest, nearest + 1]).astype(int).tolist()
        for recording, first, stop in zip(self.recordings.tolist(), firsts, stops, strict=True):
            features = self.load(stream, recording).frames
            first = min(max(first, 0), len(features) - 1)
            yield features, first, min(max(stop, first + 1), len(features))

    def frames(self, stream: Stream) -> list[np.ndarray]:
        """Each unit's frames."""
        return [features[first:stop] for features, first, stop in self.spans(stream)]

    def sample(self, seconds: float, rng: np.random.Generator) -> "Units":
        """A random choice of units that holds about this much speech; all of them if there is less."""
        order = rng.permutation(len(self))
        count = np.searchsorted(np.cumsum((self.ends - self.starts)[order]), seconds) + 1
        return self[np.sort(order[:count])]


def split_like(frames: np.ndarray, sequences: list[np.ndarray]) -> list[np.ndarray]:
    """Undo the joining of sequences, for frames computed from the joined ones."""
    return np.split(frames, np.cumsum([len(sequence) for sequence in sequences[:-1]], dtype=int))


def computing(samples_of: Callable[[int], Rows], rate: int) -> Load:
    """A `load` that computes a recording's features when they are first needed, and keeps them."""
    computed: dict[tuple[str, int], Recording] = {}

    def load(stream: Stream, recording: int) -> Recording:
        if (stream.name, recording) not in computed:
            stored = stream.compute(samples_of(recording), rate)
            computed[stream.name, recording] = Recording(stream.unpack(stored, rate))
        return computed[stream.name, recording]

    return load


def units_of_samples(recordings: Sequence[Rows], rate: int, spans: np.ndarray) -> Units:
    """Unlabelled units of these recordings. A row of `spans` is a recording's number, a start and an end."""
    load = computing(recordings.__getitem__, rate)
    numbers = spans[:, 0].astype(int)
    return Units(load, rate, numbers, spans[:, 1], spans[:, 2], np.zeros(len(spans), int), numbers)


def checked_waveform(waveform: Any, least: int = 1) -> np.ndarray:
    """On the 16-bit scale. Floats are taken to be on the scale of +-1, as soundfile gives them."""
    samples = np.asarray(waveform)
    if samples.ndim != 1 or len(samples) < least or samples.dtype.kind not in "if" or not np.isfinite(samples).all():
        raise SparsekitError(f"has the shape {samples.shape}; give one channel of {least} or more finite samples")
    return np.multiply(samples, FULL_SCALE if samples.dtype.kind == "f" else 1, dtype=np.float32)


def class_numbers(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of these labels, and each label's number among them."""
    for position, label in enumerate(y.tolist() if isinstance(y, np.ndarray) else y):
        if label is None or label != label:
            raise SparsekitError(f"y[{position}] is {label}; give every waveform a label, or leave it out")
    return np.unique(y, return_inverse=True)


def units_of_waveforms(waveforms: Any, source_rate: int, rate: int) -> Units:
    """Each waveform is one unit."""
    return next(waveform_batches(waveforms, source_rate, rate, size=None))


def waveform_batches(waveforms: Any, source_rate: int, rate: int, size: int | None = 512) -> Iterator[Units]:
    """As `units_of_waveforms`, a few at a time, so that the features of all are never held together."""

    def resampled(position: int, waveform: Any) -> np.ndarray:
        with located(f"X[{position}]"):
            return resample(checked_waveform(waveform), source_rate, rate)

    if isinstance(waveforms, np.ndarray) and waveforms.ndim == 2 and waveforms.shape[1] < _LEAST_ROW_SAMPLES:
        raise SparsekitError(
            f"X has the shape {waveforms.shape}, like one recording with a column a channel; "
            "give a list of one-channel waveforms, such as [X[:, 0]]"
        )
    unread = itertools.starmap(resampled, enumerate(waveforms))
    if not (recordings := list(itertools.islice(unread, size))):
        raise SparsekitError("X is empty; give a list of waveforms")
    while recordings:
        spans = [(number, 0, max(len(samples), 1) / rate) for number, samples in enumerate(recordings)]
        yield units_of_samples(recordings, rate, np.array(spans))
        recordings = list(itertools.islice(unread, size))
