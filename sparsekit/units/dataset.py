"""A data directory of units as arrays, and the audio of its recordings."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from sparsekit.corpora.recordings import mono_blocks, open_recording
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import join_blocks
from sparsekit.io.datadir import DataDir
from sparsekit.units.data import Units
from sparsekit.units.streams import Stream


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
        self._times = np.array([(segment.start, segment.end) for segment in segments])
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

    def units(self, load: Callable[[Stream, int], np.ndarray]) -> Units:
        return Units(load, self.rate, self.recordings, self._times[:, 0], self._times[:, 1], self.labels, self.speakers)

    def recording_key(self, recording: int) -> str:
        name, channel = self.sources[recording]
        return name if channel is None else f"{name}-channel{channel}"

    def samples(self, recording: int) -> np.ndarray:
        name, channel = self.sources[recording]
        with located(f"{self.data.path}/wav.scp: {name}"):
            return join_blocks(mono_blocks(open_recording(self.data.tables["wav.scp"][name]), self.rate, channel))
