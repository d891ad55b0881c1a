"""A data directory of units as arrays, and the audio of its recordings."""

from functools import cached_property

import numpy as np

from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import mono_samples, open_recording
from sparsekit.errors import SparsekitError, located
from sparsekit.io.long_arrays import Rows
from sparsekit.units.data import Load, Units


class Dataset:
    """Units are in byte order, classes and speakers are numbered in byte order, and recordings as they first occur."""

    def __init__(self, data: DataDir) -> None:
        if "sample_rate" not in data.notes or any(segment.end == -1 for segment in data.segments.values()):
            raise SparsekitError(
                f"{data.path}: is not a directory of units; make one with prepare-data and prepare-units"
            )
        self.data, self.rate = data, int(data.notes["sample_rate"])
        self.keys, segments = list(data.segments), list(data.segments.values())
        self.sources = list(dict.fromkeys((segment.recording, segment.channel) for segment in segments))
        numbers = {source: number for number, source in enumerate(self.sources)}
        self.recordings = np.array([numbers[segment.recording, segment.channel] for segment in segments])
        self.times = np.array([(segment.start, segment.end) for segment in segments])
        classes, self.labels = np.unique([data.table("text")[key] for key in self.keys], return_inverse=True)
        self.classes: list[str] = classes.tolist()
        self.speakers = np.unique([data.utt2spk[key] for key in self.keys], return_inverse=True)[1]

    @cached_property
    def folds(self) -> np.ndarray:
        """The fold that tests each unit, from 1; 0 for a unit that only trains."""
        return np.array([int(self.data.table("utt2fold")[key]) for key in self.keys])

    @property
    def fold_numbers(self) -> list[int]:
        return np.unique(self.folds[self.folds > 0]).tolist()

    def units(self, load: Load) -> Units:
        return Units(load, self.rate, self.recordings, self.times[:, 0], self.times[:, 1], self.labels, self.speakers)

    def recording_key(self, recording: int) -> str:
        name, channel = self.sources[recording]
        return name if channel is None else f"{name}-channel{channel}"

    def samples(self, recording: int) -> Rows:
        name, channel = self.sources[recording]
        with located(f"{self.data.path}/wav.scp: {name}"):
            return mono_samples(open_recording(self.data.tables["wav.scp"][name]), self.rate, channel)
