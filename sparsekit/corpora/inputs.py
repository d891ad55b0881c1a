"""Audio to label or align, however it is named: files, folders, data directories, spreadsheets or Kaldi tables."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sparsekit.corpora.clips import SHEET_SUFFIXES, is_audio_file, read_clip_sheet, recording_keys
from sparsekit.corpora.corpus import Corpus
from sparsekit.corpora.layouts import is_data_dir, read_corpus, recognise_layout
from sparsekit.data.datadir import DataDir, Segment, read_segments
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.recordings import open_recording, read_waves, recording_channel
from sparsekit.data.timing import GIVEN, UNTIMED, timing_of
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import Audio
from sparsekit.io.specifiers import is_table
from sparsekit.io.streams import walk_files
from sparsekit.io.tables import read_script
from sparsekit.io.text import read_lines, read_map

AUDIO_HELP = "Audio files, folders of them, a data directory, a CSV or TSV with a path column, or scp:wav.scp"
_TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".LAB", ".TXT")


class Source(NamedTuple):
    """A recording, and its units by key, each with its place and timing. `place` names it in messages."""

    key: str
    audio: Audio
    place: str
    units: dict[str, tuple[Segment, str]]


def names_audio(word: str) -> bool:
    """Whether an argument that may be either names input rather than an output file."""
    path = Path(word)
    return is_table(word) or path.is_dir() or is_audio_file(path)


def _listing(words: Sequence[str]) -> DataDir | str:
    """The utterances that the words name, or else the rspecifier to stream them from."""
    for word in words:
        if not (is_table(word) or os.path.exists(word)):
            raise SparsekitError(f"{word}: there is no such file or folder; check the path")
        if is_table(word) or is_data_dir(Path(word)) or Path(word).suffix.lower() in (*SHEET_SUFFIXES, ".scp"):
            if len(words) > 1:
                raise SparsekitError(
                    f"{word}: lists audio by its own keys, so it cannot be mixed with more; give it alone"
                )
            return _one_listing(word)
    files = [file for word in words for file in _audio_files(Path(word))]
    waves = {key: os.path.abspath(file) for file, key in recording_keys(files).items()}
    return _of_recordings(waves, Path(words[0]))


def _one_listing(word: str) -> DataDir | str:
    path = Path(word)
    if is_table(word):
        return word
    if not path.is_dir():
        return f"scp:{word}" if path.suffix.lower() == ".scp" else read_clip_sheet(path, texts=())
    if (path / "utt2spk").exists():
        return load_data_dir(path, speaker_order=False)
    tables = {name: read_map(path / name) for name in ("wav.scp", "segments", "text") if (path / name).exists()}
    return DataDir(tables | {"utt2spk": {key: key for key in tables.get("segments", tables["wav.scp"])}}, path=path)


def _audio_files(path: Path) -> list[Path]:
    files = [file for file in walk_files(path) if is_audio_file(file)] if path.is_dir() else [path]
    if not files:
        raise SparsekitError(f"{path}: holds no file with a suffix such as .wav or .mp3; name the files themselves")
    return files


def read_sources(words: Sequence[str], segments_path: str = "") -> Iterator[Source]:
    """Stream the recordings. Their units are those of `segments_path` or of the listing, or else each is one."""
    listing, waiting = _listing(words), dict[str, dict[str, tuple[Segment, str]]]()
    if segments_path:
        for key, segment in read_segments(segments_path).items():
            waiting.setdefault(segment.recording, {})[key] = segment, GIVEN
    elif isinstance(listing, DataDir):
        for key, segment in listing.segments.items():
            waiting.setdefault(segment.recording, {})[key] = segment, timing_of(listing, key)
    place, count = listing if isinstance(listing, str) else str(listing.path), 0
    for name, audio in read_waves(listing) if isinstance(listing, str) else _opened(listing):
        units = waiting.pop(name, {} if segments_path else {name: (Segment(name), UNTIMED)})
        if isinstance(listing, DataDir):
            units = {
                key: (segment._replace(channel=recording_channel(listing, segment, audio)), timing)
                for key, (segment, timing) in units.items()
            }
        if units:
            count += 1
            yield Source(name, audio, f"{place}: {name}", units)
    if waiting:
        raise SparsekitError(f"{segments_path or place}: {min(waiting)} is not among the recordings of {place}; add it")
    if not count:
        raise SparsekitError(f"{segments_path or place}: has no entries; check what made it")


def _opened(data: DataDir) -> Iterator[tuple[str, Audio]]:
    for key, value in data.table("wav.scp").items():
        with located(f"{data.path}: {key}"):
            audio = open_recording(value)
        yield key, audio


def list_audio(*words: str) -> DataDir:
    """The utterances that the words name, for a job that reads them more than once or out of order."""
    data = _listing(words)
    if isinstance(data, DataDir):
        return data
    options, _, script = data.partition(":")
    if "scp" not in options.split(","):
        raise SparsekitError(f"{data}: can only be streamed; index it first, with: sparsekit wav-copy ... ark,scp:")
    return _of_recordings({key: value for _, key, value in read_script(script)}, Path(script))


def _of_recordings(waves: dict[str, str], path: Path) -> DataDir:
    return DataDir({"wav.scp": waves, "utt2spk": {key: key for key in waves}}, path=path)


def read_transcribed(words: Sequence[str], text_path: str = "") -> Corpus:
    """Utterances with a `text`: that of `text_path`, the listing's own, or a `.lab` or `.txt` beside each file."""
    root = Path(words[0])
    if len(words) == 1 and not text_path and root.exists():
        if root.suffix.lower() in SHEET_SUFFIXES:
            return Corpus(read_clip_sheet(root, texts=("text", "label")))
        if (root / "utt2spk").exists():
            return read_corpus(root)
        if root.is_dir() and (corpus := recognise_layout(root, walk_files(root))):
            return corpus
    data = list_audio(*words)
    if text_path:
        given = read_map(text_path)
        data.tables["text"] = {key: given.get(key, "") for key in data.utt2spk}
    elif "text" not in data.tables:
        data.tables["text"] = {key: _transcript_beside(Path(value)) for key, value in data.table("wav.scp").items()}
    if not any(data.tables["text"].values()):
        raise SparsekitError(f"{data.path}: has no transcripts; put a .txt or .lab beside each file, or pass --text")
    return Corpus(data)


def _transcript_beside(audio: Path) -> str:
    found = next(filter(os.path.isfile, map(audio.with_suffix, _TRANSCRIPT_SUFFIXES)), None)
    return " ".join(line.strip() for _, line in read_lines(found)) if found else ""
