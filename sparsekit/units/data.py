"""Speech units as stretches of recordings, whose features are cut from their recording's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.transforms import mean_frame
from sparsekit.io.long_arrays import Rows
from sparsekit.units.streams import Stream

HELD_OUT_FOLDS = 4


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

    def __getitem__(self, chosen: Any) -> Units:
        names = ("recordings", "starts", "ends", "labels", "speakers")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    @property
    def num_classes(self) -> int:
        return int(self.labels.max()) + 1

    def of_class(self, label: int) -> Units:
        return self[self.labels == label]

    def unlabelled(self) -> Units:
        """Test units lose their labels, so that no system can see them."""
        return replace(self, labels=np.zeros_like(self.labels))

    def held_out_folds(self) -> np.ndarray:
        """Each unit's fold, from 0, for fitting thresholds: by speaker, or with none known, by turns in a class."""
        groups = np.unique(self.speakers, return_inverse=True)[1]
        if groups.max() + 1 in (1, len(self)):
            groups = np.argsort(np.argsort(self.labels, kind="stable"))
        return groups % HELD_OUT_FOLDS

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

    def sample(self, seconds: float, rng: np.random.Generator) -> Units:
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


def units_of_clips(clips: Sequence[np.ndarray], rate: int) -> Units:
    """Each clip is one unlabelled unit."""
    spans = [(number, 0, max(len(clip), 1) / rate) for number, clip in enumerate(clips)]
    return units_of_samples(clips, rate, np.array(spans))


def class_numbers(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of these labels, and each label's number among them."""
    for position, label in enumerate(y.tolist() if isinstance(y, np.ndarray) else y):
        if label is None or label != label:
            raise SparsekitError(f"y[{position}] is {label}; give every waveform a label, or leave it out")
    return np.unique(y, return_inverse=True)
