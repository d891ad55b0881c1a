"""A data directory's compressed copy, which Kaldi reads through decode pipes, and the plain copy made from it again."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sparsekit.codec.stream import stored_ratio
from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.data.decode_pipe import DecodePipe
from sparsekit.data.moved_archives import ARCHIVE, INDEX
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import Audio, write_exact_wave
from sparsekit.io.compressed_audio import CompressedAudio, write_compressed
from sparsekit.io.streams import PathLike
from sparsekit.io.text import read_map
from sparsekit.io.writer import TableWriter

RATIOS = "reco2ratio"


def key_bytes(key: str) -> int:
    """What a key adds to an archive."""
    return len(key.encode()) + 1


def write_compressed_dir(
    source: DataDir, recordings: Iterable[tuple[str, CompressedAudio]], target: PathLike, command: str
) -> None:
    """Write `source` with these recordings in place of its own. `command` is the `sparsekit` that decodes them."""
    folder, copy = nameable_folder(target), source.without_features()
    ratios, checksums, seconds = {}, {}, {}
    with replace_data_dir(folder, sources=[source.path], stores_audio=True) as partial:
        with TableWriter.indexed(partial / ARCHIVE, partial / INDEX, write_compressed, final_folder=folder) as writer:
            for key, stored in recordings:
                writer[key] = stored
                ratios[key] = f"{stored_ratio(stored, key_bytes(key)):.6g}"
                checksums[key], seconds[key] = stored.checksum, stored.length / stored.rate
        places = read_map(partial / INDEX)
        pipes = {key: str(DecodePipe(command, place, checksums[key])) for key, place in places.items()}
        copy.tables |= {"wav.scp": pipes, RATIOS: ratios} | duration_tables(copy, seconds)
        copy.write(partial)


def write_plain_dir(source: DataDir, recordings: Iterable[tuple[str, Audio]], target: PathLike) -> None:
    """Write `source` with these recordings as `wav/KEY.wav`, each in its own sample format."""
    folder, copy = nameable_folder(target), source.without_features()
    files, seconds = {}, {}
    with replace_data_dir(folder, sources=[source.path], stores_audio=True) as partial:
        (partial / "wav").mkdir()
        for key, audio in recordings:
            name = Path("wav", re.sub(r"^\.|[/%|\\]", lambda match: f"%{ord(match[0]):02X}", key) + ".wav")
            # Exclusive, as two keys may be one name to a file system that ignores case.
            with open(partial / name, "xb") as stream, located(f"{source.path}/wav.scp: {key}"):
                write_exact_wave(stream, audio)
            files[key], seconds[key] = str(folder / name), audio.length / audio.rate
        copy.tables.pop(RATIOS, None)
        copy.tables |= {"wav.scp": files} | duration_tables(copy, seconds)
        copy.write(partial)


def duration_tables(data: DataDir, seconds: dict[str, float]) -> dict[str, dict[str, str]]:
    """`reco2dur`, and `utt2dur` where utterances are recordings, so that no client has to decode to learn a length."""
    if not all(seconds.values()):  # Kaldi refuses a duration of 0
        return {}
    table = {key: np.format_float_positional(value, trim="0") for key, value in seconds.items()}
    return {"reco2dur": table} | ({} if data.tables.keys() & {"segments", "utt2dur"} else {"utt2dur": dict(table)})


def nameable_folder(path: PathLike) -> Path:
    """The absolute path, if a `wav.scp` can hold it."""
    folder = Path(path).resolve()
    if "|" in str(folder) or not str(folder).isprintable():
        raise SparsekitError(f"{folder}: a wav.scp cannot name a path with '|' or control characters; choose another")
    return folder
