"""Pretraining data on disk: clips of speech with the teacher's targets, in shards that are read in place."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.encoder.inputs import STEP_SAMPLES
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import atomic_file

_PARTS = ("samples", "targets", "lengths")  # the last one to be written marks a shard as whole


class Clip(NamedTuple):
    """16-bit `samples` at 16 kHz, and a row of `targets` for each 320 of them."""

    samples: np.ndarray
    targets: np.ndarray


def has_shard(folder: Path, number: int) -> bool:
    return (folder / f"{number}.{_PARTS[-1]}.npy").exists()


def write_shard(folder: Path, number: int, clips: Iterable[Clip]) -> None:
    pairs = [
        (np.rint(samples).clip(-32768, 32767).astype(np.int16), rows.astype(np.float16)) for samples, rows in clips
    ]
    if not pairs:
        raise SparsekitError(f"shard {number} has no utterance with half a second of sound; give longer ones")
    samples, targets = zip(*pairs, strict=True)
    arrays = np.concatenate(samples), np.concatenate(targets), np.array([len(rows) for rows in targets])
    for part, array in zip(_PARTS, arrays, strict=True):
        with atomic_file(folder / f"{number}.{part}.npy") as stream:
            np.save(stream, array, allow_pickle=False)


def read_shards(folder: Path) -> list[Clip]:
    """The clips of every shard, in order, mapped into memory."""
    clips: list[Clip] = []
    for number in sorted(int(path.name.split(".")[0]) for path in folder.glob(f"[0-9]*.{_PARTS[-1]}.npy")):
        samples, targets, lengths = (np.asarray(np.load(folder / f"{number}.{part}.npy", "r")) for part in _PARTS)
        cuts = np.cumsum(lengths[:-1])
        clips += map(Clip, np.split(samples, cuts * STEP_SAMPLES), np.split(targets, cuts), strict=True)
    if not clips:
        raise SparsekitError(f"{folder}: holds no shards; make them with compute-teacher-targets")
    return clips
