"""An experiment's feature archives: for each audio condition and stream, one entry a recording."""

import functools
import logging
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.features.noise import add_noise, at_unit_power, babble, excerpt
from sparsekit.io.long_arrays import Rows
from sparsekit.io.objects import read_matrix
from sparsekit.io.tables import read_object, read_script
from sparsekit.io.writer import TableWriter
from sparsekit.units.data import Recording, Units
from sparsekit.units.dataset import Dataset
from sparsekit.units.own_features import own_feature_reader
from sparsekit.units.plan import Plan
from sparsekit.units.streams import Stream

log = logging.getLogger(__name__)

FOLDER = "unit_feats"
TALKERS = 8
_KEPT_BYTES = 200_000_000
_OPEN_FILE_BYTES = 1_000_000  # what features that stay on disk count for, so that few files are open
_POOL_RECORDINGS, _POOL_SECONDS = 256, 3600  # the most that is held in memory to mix babble from


def _noise_maker(
    dataset: Dataset, fold: int, seed: int, noise: np.ndarray | None
) -> Callable[[int, np.random.Generator], Rows]:
    """Noise of any length: from the user's file, or mixed from recordings that the fold does not test."""
    if noise is not None:
        return functools.partial(excerpt, noise)
    training, tested = (dataset.recordings[side] for side in (dataset.folds != fold, dataset.folds == fold))
    untested = np.setdiff1d(training, tested)
    if not len(untested):
        raise SparsekitError(
            f"every recording has test units of fold {fold}, so none can make babble; pass --noise FILE"
        )
    pool = np.random.default_rng([seed, fold]).permutation(untested)[:_POOL_RECORDINGS]
    lengths = np.zeros(len(dataset.sources))
    np.maximum.at(lengths, dataset.recordings, dataset.times[:, 1])
    pool = pool[: max(2 * TALKERS, int(np.searchsorted(lengths[pool].cumsum(), _POOL_SECONDS)))]
    speakers = dataset.speakers[np.unique(dataset.recordings, return_index=True)[1]][pool]
    talker = functools.cache(lambda recording: at_unit_power(dataset.samples(recording)))

    def mix(length: int, rng: np.random.Generator) -> Rows:
        chosen = np.resize(rng.permutation(np.unique(speakers)), TALKERS)
        return babble([talker(int(rng.choice(pool[speakers == speaker]))) for speaker in chosen], length, rng)

    return mix


def write_features(
    dataset: Dataset, plan: Plan, exp: Path, job: int, num_jobs: int, *, noise: np.ndarray | None, snr: float
) -> None:
    """Write one job's share: a run of recordings, which follow their speakers' order."""
    share = np.array_split(np.arange(len(dataset.sources)), num_jobs)[job - 1]
    readers = {f"own_{name}": own_feature_reader(dataset, *own) for name, own in plan.own_features.items()}

    def noisy(fold: int) -> Iterator[tuple[int, Rows]]:
        make_noise = _noise_maker(dataset, fold, plan.seed, noise)
        needed = dataset.recordings if "train" in plan.noisy_sides() else dataset.recordings[dataset.folds == fold]
        for recording in np.intersect1d(share, needed).tolist():
            speech = dataset.samples(recording)
            rng = np.random.default_rng([plan.seed, fold, zlib.crc32(dataset.recording_key(recording).encode())])
            yield recording, add_noise(speech, make_noise(len(speech), rng), snr)

    audios: dict[str, Iterator[tuple[int, Rows]]] = {"clean": ((r, dataset.samples(r)) for r in share.tolist())}
    audios |= {f"noisy_fold{fold}": noisy(fold) for fold in (dataset.fold_numbers if plan.noisy_sides() else [])}
    for audio, recordings in audios.items():
        log.info("Computing %s features", audio)
        with ExitStack() as outputs:
            stems = (exp / FOLDER / audio / f"{stream.name}.{job}" for stream in plan.streams)
            writers = [outputs.enter_context(TableWriter.indexed(f"{stem}.ark", f"{stem}.scp")) for stem in stems]
            for recording, samples in recordings:
                for stream, writer in zip(plan.streams, writers, strict=True):
                    read_own = readers.get(stream.name)
                    features = read_own(recording, len(samples)) if read_own else stream.compute(samples, dataset.rate)
                    writer[dataset.recording_key(recording)] = features


class StoredFeatures:
    """Reads a recording's features when they are needed, and keeps the latest."""

    def __init__(self, dataset: Dataset, exp: Path) -> None:
        self._dataset, self._folder = dataset, exp / FOLDER
        self._scripts: dict[tuple[str, str], dict[str, str]] = {}
        self._kept: dict[tuple[str, str, int], Recording] = {}
        self._held: deque[tuple[tuple[str, str, int], int]] = deque()
        self._held_bytes = 0

    def units(self, fold: int) -> Units:
        """All units, clean. Adding the number of recordings to a unit's recording gives this fold's noisy copy."""
        count, noisy = len(self._dataset.sources), f"noisy_fold{fold}"
        return self._dataset.units(lambda stream, r: self._load("clean" if r < count else noisy, stream, r % count))

    def _load(self, audio: str, stream: Stream, recording: int) -> Recording:
        if (name := (audio, stream.name, recording)) not in self._kept:
            while self._held_bytes > _KEPT_BYTES:
                oldest, size = self._held.popleft()
                del self._kept[oldest]
                self._held_bytes -= size
            stored = self._read(audio, stream, self._dataset.recording_key(recording))
            self._kept[name] = Recording(stream.unpack(stored, self._dataset.rate))
            size = stored.nbytes if isinstance(stored, np.ndarray) else _OPEN_FILE_BYTES
            self._held.append((name, size))
            self._held_bytes += size
        return self._kept[name]

    def _read(self, audio: str, stream: Stream, key: str) -> Rows:
        if (audio, stream.name) not in self._scripts:
            files = (self._folder / audio).glob(f"{stream.name}.*.scp")
            self._scripts[audio, stream.name] = {key: value for f in files for _, key, value in read_script(str(f))}
        if key not in self._scripts[audio, stream.name]:
            raise SparsekitError(
                f"{self._folder / audio}: has no {stream.name} features of {key}; rerun with --stage 2"
            )
        return read_object(self._scripts[audio, stream.name][key], read_matrix)
