"""Pretraining data on disk: speech with the teacher's targets and its phone labels, in shards read in place."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.inputs import STEP_SAMPLES
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import atomic_file

UNLABELLED = -1
_PARTS = ("samples", "targets", "lengths")  # the last one to be written marks a shard as whole


class Transcript(NamedTuple):
    """Either may be empty."""

    text: str = ""
    language: str = ""


class Clip(NamedTuple):
    """16-bit `samples` at 16 kHz. Each 320 of them have a row of `targets`, and two phone states in `labels`."""

    samples: np.ndarray
    targets: np.ndarray
    transcript: Transcript = Transcript()
    labels: np.ndarray | None = None


def has_shard(folder: Path, number: int) -> bool:
    return (folder / f"{number}.{_PARTS[-1]}.npy").exists()


def shard_numbers(folder: Path) -> list[int]:
    numbers = sorted(int(path.name.split(".")[0]) for path in folder.glob(f"[0-9]*.{_PARTS[-1]}.npy"))
    if not numbers:
        raise SparsekitError(f"{folder}: holds no shards; make them with compute-teacher-targets")
    return numbers


def _save(path: Path, array: np.ndarray) -> None:
    with atomic_file(path) as stream:
        np.save(stream, array, allow_pickle=False)


def write_shard(folder: Path, number: int, clips: Iterable[Clip]) -> None:
    held = list(clips)
    if not held:
        raise SparsekitError(f"shard {number} has no utterance with half a second of sound; give longer ones")
    with atomic_file(folder / f"{number}.transcripts.json") as stream:
        stream.write(json.dumps([clip.transcript for clip in held]).encode())
    samples = np.rint(np.concatenate([clip.samples for clip in held])).clip(-32768, 32767).astype(np.int16)
    targets = np.concatenate([clip.targets for clip in held], dtype=np.float16)
    for part, array in zip(_PARTS, (samples, targets, np.array([len(clip.targets) for clip in held])), strict=True):
        _save(folder / f"{number}.{part}.npy", array)


def labels_path(folder: Path, number: int) -> Path:
    return folder / f"{number}.labels.npy"


def write_labels(folder: Path, number: int, labels: Sequence[np.ndarray]) -> None:
    """Store the labels of each clip of a shard."""
    _save(labels_path(folder, number), np.concatenate(labels, dtype=np.int16))


def read_shard(folder: Path, number: int, labels_folder: Path | None = None) -> list[Clip]:
    """A shard's clips, mapped into memory."""
    samples, targets, lengths = (np.asarray(np.load(folder / f"{number}.{part}.npy", "r")) for part in _PARTS)
    transcripts = (Transcript(*pair) for pair in json.loads((folder / f"{number}.transcripts.json").read_bytes()))
    cuts = np.cumsum(lengths[:-1])
    clips = list(map(Clip, np.split(samples, cuts * STEP_SAMPLES), np.split(targets, cuts), transcripts, strict=True))
    if labels_folder is None:
        return clips
    path = labels_path(labels_folder, number)
    if not path.exists() or len(labels := np.load(path)) != 2 * len(targets):
        raise SparsekitError(f"{path}: is missing, or is of other speech; make it with label-phones")
    return [
        clip._replace(labels=own if (own != UNLABELLED).any() else None)
        for clip, own in zip(clips, np.split(labels, 2 * cuts), strict=True)
    ]


def read_shards(folder: Path, labels_folder: Path | None = None) -> list[Clip]:
    """The clips of every shard, in order."""
    return [clip for number in shard_numbers(folder) for clip in read_shard(folder, number, labels_folder)]
