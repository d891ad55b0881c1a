"""A data directory's compressed copy, which Kaldi reads through decode pipes."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from sparsekit.codec.stream import stored_ratio
from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.data.decode_pipe import decode_pipe
from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.made_dirs import StoredAudio
from sparsekit.io.streams import PathLike
from sparsekit.io.text import read_map
from sparsekit.io.writer import TableWriter

ARCHIVE, INDEX, RATIOS = "audio.ark", "audio.scp", "reco2ratio"


def key_bytes(key: str) -> int:
    """What a key adds to an archive."""
    return len(key.encode()) + 1


def write_compressed_dir(
    source: DataDir, recordings: Iterable[tuple[str, CompressedAudio]], target: PathLike, command: str
) -> None:
    """Write `source` with these recordings in place of its own. `command` is the `sparsekit` that decodes them."""
    folder = Path(target).resolve()
    if "|" in str(folder) or not str(folder).isprintable():
        raise SparsekitError(f"{folder}: a wav.scp cannot name a path with '|' or control characters; choose another")
    copy, ratios = source.without_features(), {}
    audio = StoredAudio(str(source.path.resolve()), source.table("wav.scp"))
    with replace_data_dir(folder, sources=[source.path], audio=audio) as partial:
        with TableWriter.indexed(partial / ARCHIVE, partial / INDEX, _write_stored, final_folder=folder) as writer:
            for key, stored in recordings:
                writer[key] = stored
                ratios[key] = f"{stored_ratio(stored, key_bytes(key)):.6g}"
        pipes = {key: decode_pipe(command, place) for key, place in read_map(partial / INDEX).items()}
        copy.tables |= {"wav.scp": pipes, RATIOS: ratios}
        copy.write(partial)


def _write_stored(stream: BinaryIO, stored: CompressedAudio, binary: bool) -> None:
    stored.write(stream)
