"""A data directory of units as arrays, and the audio of its recordings."""

import functools
from pathlib import Path

import numpy as np

from sparsekit.data.datadir import DataDir, Segment
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.recordings import mono_samples, open_recording, segment_bounds
from sparsekit.data.timing import TRIMMED, timing_of
from sparsekit.errors import SparsekitError, located
from sparsekit.io.long_arrays import Rows
from sparsekit.io.streams import PathLike
from sparsekit.units.data import Load, Units, computing


def is_unit_dir(path: PathLike) -> bool:
    """Whether prepare-units made the directory, or it is a part of one that it made."""
    return all(Path(path, name).is_file() for name in ("utt2source", "segments", "sample_rate"))


class Dataset:
    """Units are in byte order, classes and speakers are numbered in byte order, and `sources` as they first occur.

    A source is what features are computed over: a whole recording, or for a trimmed clip its speech alone.
    """

    def __init__(self, data: DataDir) -> None:
        segments = data.segments
        if "sample_rate" not in data.notes or any(segment.end == -1 for segment in segments.values()):
            raise SparsekitError(
                f"{data.path}: is not a directory of units; make one with prepare-data and prepare-units"
            )
        self.data, self.rate, self.keys = data, int(data.notes["sample_rate"]), list(segments)
        heard = [
            place if timing_of(data, key) == TRIMMED else Segment(place.recording, channel=place.channel)
            for key, place in segments.items()
        ]
        self.sources = list(dict.fromkeys(heard))
        numbers = {source: number for number, source in enumerate(self.sources)}
        self.recordings = np.array([numbers[source] for source in heard])
        self.times = np.array([place[1:3] for place in segments.values()]) - [[source.start] for source in heard]
        classes, self.labels = np.unique([data.table("text")[key] for key in self.keys], return_inverse=True)
        self.classes: list[str] = classes.tolist()
        self.speakers = np.unique([data.utt2spk[key] for key in self.keys], return_inverse=True)[1]

    @classmethod
    def read(cls, path: PathLike) -> Dataset:
        return cls(load_data_dir(path))

    def units(self, load: Load | None = None) -> Units:
        """Their features come from `load`, or else from the audio."""
        load = load or computing(functools.lru_cache(1)(self.samples), self.rate)
        return Units(load, self.rate, self.recordings, self.times[:, 0], self.times[:, 1], self.labels, self.speakers)

    def recording_key(self, recording: int) -> str:
        name, _, end, channel = self.sources[recording]
        return name + ("" if channel is None else f"-channel{channel}") + ("" if end == -1 else "-trimmed")

    def samples(self, recording: int) -> Rows:
        source = self.sources[recording]
        with located(f"{self.data.path}/wav.scp: {source.recording}"):
            audio = open_recording(self.data.tables["wav.scp"][source.recording])
            samples = mono_samples(audio, self.rate, source.channel)
            return samples if source.end == -1 else samples[slice(*segment_bounds(source, len(samples), self.rate))]
