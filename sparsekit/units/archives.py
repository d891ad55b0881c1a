"""Folders of features: for each stream, archives STREAM.JOB.ark and scp files, with one entry a recording."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows
from sparsekit.io.manifest import digest_of
from sparsekit.io.objects import read_matrix
from sparsekit.io.tables import read_object, read_script
from sparsekit.io.writer import TableWriter
from sparsekit.units.data import Recording, Units
from sparsekit.units.dataset import Dataset
from sparsekit.units.own_features import OwnFeatures, own_feature_reader
from sparsekit.units.streams import Stream, outside_stream

_KEPT_BYTES = 200_000_000
_OPEN_FILE_BYTES = 1_000_000  # what features that stay on disk count for, so that few files are open


def write_features(
    dataset: Dataset,
    samples_of: Callable[[int], Rows],
    streams: Sequence[Stream],
    folder: Path,
    *,
    own_features: Mapping[str, OwnFeatures],
    job: int = 1,
    num_jobs: int = 1,
) -> None:
    """Write one job's share: a run of recordings, which follow their speakers' order."""
    readers = {
        outside_stream(name, own.shift).name: own_feature_reader(dataset, *own) for name, own in own_features.items()
    }
    with ExitStack() as outputs:
        stems = (folder / f"{stream.name}.{job}" for stream in streams)
        writers = [outputs.enter_context(TableWriter.indexed(f"{stem}.ark", f"{stem}.scp")) for stem in stems]
        for recording in np.array_split(np.arange(len(dataset.sources)), num_jobs)[job - 1].tolist():
            samples = samples_of(recording)
            for stream, writer in zip(streams, writers, strict=True):
                read_own = readers.get(stream.name)
                features = read_own(recording, len(samples)) if read_own else stream.compute(samples, dataset.rate)
                writer[dataset.recording_key(recording)] = features


class StoredFeatures:
    """Reads a recording's features when they are needed, and keeps the latest. Each folder is of one copy."""

    def __init__(self, dataset: Dataset, folders: Sequence[Path]) -> None:
        self._dataset, self._folders = dataset, folders
        self._scripts: dict[tuple[int, str], dict[str, str]] = {}
        self._kept: dict[tuple[str, int], Recording] = {}
        self._held: deque[tuple[tuple[str, int], int]] = deque()
        self._held_bytes = 0

    def units(self) -> Units:
        """The units as the first folder has them."""
        return self._dataset.units(self._load)

    def every_copy(self, units: Units) -> Units:
        """Each of these units once for each folder."""
        copies = np.arange(len(self._folders))
        repeated = units[np.repeat(np.arange(len(units)), len(copies))]
        return replace(
            repeated, recordings=repeated.recordings + np.tile(copies, len(units)) * len(self._dataset.sources)
        )

    def fingerprint(self, streams: Sequence[Stream]) -> str:
        """Of the content of these streams' archives, so it is the same in a moved or copied folder."""
        archives = (sorted(folder.glob(f"{stream.name}.*.ark")) for folder in self._folders for stream in streams)
        return "".join(digest_of(file) for files in archives for file in files)

    def _load(self, stream: Stream, recording: int) -> Recording:
        if (name := (stream.name, recording)) not in self._kept:
            while self._held_bytes > _KEPT_BYTES:
                oldest, size = self._held.popleft()
                del self._kept[oldest]
                self._held_bytes -= size
            copy, source = divmod(recording, len(self._dataset.sources))
            stored = self._read(copy, stream, self._dataset.recording_key(source))
            self._kept[name] = Recording(stream.unpack(stored, self._dataset.rate))
            size = stored.nbytes if isinstance(stored, np.ndarray) else _OPEN_FILE_BYTES
            self._held.append((name, size))
            self._held_bytes += size
        return self._kept[name]

    def _read(self, copy: int, stream: Stream, key: str) -> Rows:
        folder = self._folders[copy]
        if (copy, stream.name) not in self._scripts:
            script = self._scripts[copy, stream.name] = {}
            for file in sorted(folder.glob(f"{stream.name}.*.scp")):
                for place, found, value in read_script(str(file)):
                    if script.setdefault(found, value) != value:
                        raise SparsekitError(f"{place}: {found} is in another scp too; compute into an empty folder")
        if key not in self._scripts[copy, stream.name]:
            raise SparsekitError(f"{folder}: has no {stream.name} features of {key}; make them with compute-unit-feats")
        return read_object(self._scripts[copy, stream.name][key], read_matrix)
