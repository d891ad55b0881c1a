"""A data directory's compressed copy, which Kaldi reads through decode pipes."""

import os
from collections.abc import Iterable
from pathlib import Path

from sparsekit.codec.stream import stored_ratio
from sparsekit.corpora.decode_pipe import decode_pipe
from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.datadir import DataDir
from sparsekit.io.streams import PathLike, atomic_directory, atomic_file
from sparsekit.io.text import write_map

ARCHIVE, INDEX, RATIOS = "audio.ark", "audio.scp", "reco2ratio"
_FEATURE_FILES = {"feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames", "frame_shift"}  # of the original audio


def key_bytes(key: str) -> int:
    """What a key adds to an archive."""
    return len(key.encode()) + 1


def write_compressed_dir(
    source: DataDir, recordings: Iterable[tuple[str, CompressedAudio]], target: PathLike, command: str
) -> None:
    """Write `source` with these recordings in place of its own. `command` is the `sparsekit` that decodes them."""
    folder = Path(target).resolve()
    _check_target(source, folder)
    places, ratios = {}, {}
    with atomic_directory(folder) as partial:
        with atomic_file(partial / ARCHIVE) as archive:
            for key, stored in recordings:
                archive.write(f"{key} ".encode())
                places[key] = f"{folder / ARCHIVE}:{archive.tell()}"
                ratios[key] = f"{stored_ratio(stored, key_bytes(key)):.6g}"
                stored.write(archive)
        tables = source.tables | {"wav.scp": {key: decode_pipe(command, place) for key, place in places.items()}}
        tables = {name: table for name, table in tables.items() if name not in _FEATURE_FILES}
        notes = {name: note for name, note in source.notes.items() if name not in _FEATURE_FILES}
        DataDir(tables | {RATIOS: ratios}, notes).write(partial)
        write_map(partial / INDEX, places)


def _check_target(source: DataDir, folder: Path) -> None:
    """The target is replaced whole, so it must hold nothing that matters."""
    if "|" in str(folder) or not str(folder).isprintable():
        raise SparsekitError(f"{folder}: a wav.scp cannot name a path with '|' or control characters; choose another")
    if not folder.exists():
        return
    if source.path.resolve().is_relative_to(folder) or any(
        f"{folder}{os.sep}" in value or Path(os.path.realpath(value)).is_relative_to(folder)
        for value in source.table("wav.scp").values()
    ):
        raise SparsekitError(f"{folder}: holds the data that is to be compressed; name a new directory")
    if not folder.is_dir() or (
        any(folder.iterdir()) and not all((folder / name).is_file() for name in (ARCHIVE, RATIOS))
    ):
        raise SparsekitError(f"{folder}: exists and is not an earlier compressed copy; name a new directory")
