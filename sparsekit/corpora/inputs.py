"""The one parser of audio arguments: files, folders, a data directory, a spreadsheet or a Kaldi table."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sparsekit.data.datadir import DataDir, Segment, read_segments
from sparsekit.data.recordings import Excerpt, open_recording, read_waves, recording_channel
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import Audio, read_wave
from sparsekit.io.specifiers import is_table, parse_rspecifier
from sparsekit.io.streams import is_plain_file, open_input, walk_files
from sparsekit.io.tables import read_script, read_table
from sparsekit.io.text import read_map
lazy from sparsekit.corpora.clips import SHEET_SUFFIXES, is_audio_file, read_clip_sheet, recording_keys
lazy from sparsekit.corpora.layouts import is_data_dir, recognise_layout
lazy from sparsekit.data.datadir_checks import load_data_dir
lazy from sparsekit.data.moved_archives import ArchiveFinder
lazy from sparsekit.data.splits import names_no_speakers
lazy from sparsekit.data.timing import GIVEN, UNTIMED, timing_of
lazy from sparsekit.io.labels import class_name

AUDIO_HELP = "Audio files, folders of them, a data directory, a CSV or TSV with a path column, or scp:wav.scp"
ONE_AUDIO_HELP = "The audio: a table such as scp:wav.scp, or a data directory, folder, CSV or file"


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


def list_audio(*words: str, by_path: bool = False) -> DataDir:
    """The utterances that the words name, for a job that reads them more than once or out of order.

    A loose file's key is its name, or `by_path` its path as given. Where no speakers are named, each is its own.
    """
    data = _listing(words, by_path=by_path)
    return data if isinstance(data, DataDir) else _of_recordings(_indexed(data), Path(parse_rspecifier(data).target))


def list_speakers(*words: str, remedy: str = "") -> DataDir:
    """As `list_audio`, with each utterance's speaker: the listing's, a named corpus's, or else its folder's name.

    The speakers' folders are the words themselves, or those directly inside the one word.
    """
    root, data = Path(words[0]), list_audio(*words, by_path=True)
    if len(words) == 1 and is_data_dir(root):
        if (root / "utt2spk").exists():
            return data
    elif len(words) == 1 and root.is_dir() and (corpus := recognise_layout(root, walk_files(root))):
        return corpus.data
    elif all(map(os.path.isdir, words)):
        for folder in map(Path, words) if len(words) > 1 else filter(Path.is_dir, root.iterdir()):
            name = class_name(Path(os.path.abspath(folder)).name)
            data.utt2spk.update({key: name for file in walk_files(folder) if (key := _path_key(file)) in data.utt2spk})
        if len(words) > 1 or not any(is_audio_file(file) and file.parent == root for file in walk_files(root)):
            return data
    elif not names_no_speakers(data):
        return data
    raise SparsekitError(
        f"{words[0]}: does not name every recording's speaker; give a data directory, a CSV with a speaker column, "
        f"or a folder with a subfolder for each speaker{remedy}"
    )


def read_clips(word: str) -> Iterator[tuple[str, Audio]]:
    """Stream each utterance as a recording of its own, as a Kaldi table of waves holds them."""
    listing = word if is_table(word) else _listing([word])
    if isinstance(listing, str):
        return read_waves(listing)
    return (
        (key, source.audio if segment == Segment(source.key) else Excerpt(source.audio, segment, key))
        for source in _sources(listing)
        for key, (segment, _) in source.units.items()
    )


def open_one(word: str) -> Audio:
    """One recording, for an output that is one file: a file, `command |`, `-` or an offset into an archive."""
    if is_table(word) or os.path.isdir(word):
        raise SparsekitError(f"'{word}' may hold many recordings; write them to a table, with 'ark:' or 'scp:'")
    return open_recording(word)


def _listing(words: Sequence[str], *, by_path: bool = False) -> DataDir | str:
    """The utterances that the words name, or else the rspecifier to stream them from."""
    for word in words:
        if not (is_table(word) or os.path.exists(word)):
            raise SparsekitError(f"{word}: there is no such file or folder; check the path")
        if is_table(word) or is_data_dir(Path(word)) or Path(word).suffix.lower() in (*SHEET_SUFFIXES, ".scp", ".ark"):
            if len(words) > 1:
                raise SparsekitError(
                    f"{word}: lists audio by its own keys, so it cannot be mixed with more; give it alone"
                )
            return _one_listing(word)
    files = [file for word in words for file in _audio_files(word)]
    names, waves = {} if by_path else recording_keys(list(map(Path, files))), dict[str, str]()
    for file in files:
        key = _path_key(file) if by_path else names[Path(file)]
        if not is_plain_file(path := os.path.abspath(file)):
            raise SparsekitError(f"{file}: Kaldi's tables would take that name for a command or an offset; rename it")
        if waves.setdefault(key, path) != path:
            raise SparsekitError(f"'{waves[key]}' and '{file}' would both be called {key}; rename one")
    return _of_recordings(waves, Path(words[0] if len(words) == 1 else "the files given"))


def _path_key(file: str | Path) -> str:
    return "_".join(os.fsencode(file).decode(errors="replace").split())


def _one_listing(word: str) -> DataDir | str:
    path = Path(word)
    if is_table(word):
        return word
    if not path.is_dir():
        kind = path.suffix.lower()
        return read_clip_sheet(path, texts=()) if kind in SHEET_SUFFIXES else f"{kind[1:]}:{word}"
    if (path / "utt2spk").exists():
        return load_data_dir(path, speaker_order=False)
    tables = {name: read_map(path / name) for name in ("wav.scp", "segments", "text") if (path / name).exists()}
    return DataDir(tables | {"utt2spk": {key: key for key in tables.get("segments", tables["wav.scp"])}}, path=path)


def _audio_files(word: str) -> Sequence[str | Path]:
    files = [file for file in walk_files(word) if is_audio_file(file)] if os.path.isdir(word) else (word,)
    if not files:
        raise SparsekitError(f"{word}: holds no file with a suffix such as .wav or .mp3; name the files themselves")
    return files


def read_sources(words: Sequence[str], segments_path: str = "") -> Iterator[Source]:
    """Stream the recordings. Their units are those of `segments_path` or of the listing, or else each is one."""
    return _sources(_listing(words), segments_path)


def _sources(listing: DataDir | str, segments_path: str = "") -> Iterator[Source]:
    waiting = dict[str, dict[str, tuple[Segment, str]]]()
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


def _indexed(rspecifier: str) -> dict[str, str]:
    """A wave table as a `wav.scp`. An archive that comes through a pipe is kept in a temporary file."""
    specifier, waves = parse_rspecifier(rspecifier), dict[str, str]()
    if specifier.kind == "scp":
        finder = ArchiveFinder.for_table(rspecifier)
        entries = [(key, finder(value)) for _, key, value in read_script(specifier.target)]
        if specifier.permissive:
            readable = dict(read_table(rspecifier, load=lambda value: open_recording(finder(value)).length))
            entries = [(key, value) for key, value in entries if key in readable]
    else:
        archive = specifier.target if is_plain_file(specifier.target) else _kept(specifier.target)
        offsets = read_table(f"ark{',p' * specifier.permissive}:{archive}", lambda at: (at.tell(), read_wave(at)))
        entries = [(key, f"{archive}:{offset}") for key, (offset, _) in offsets]
    for key, value in entries:
        if waves.setdefault(key, value) != value:
            raise SparsekitError(f"{rspecifier}: {key} is listed twice; keep one entry")
    if not waves:
        raise SparsekitError(f"{rspecifier}: has no entries; check what made it")
    return waves


def _kept(rxfilename: str) -> str:
    with open_input(rxfilename) as stream, tempfile.NamedTemporaryFile(suffix=".ark", delete=False) as copy:
        atexit.register(os.unlink, copy.name)
        shutil.copyfileobj(stream, copy)
    return copy.name


def _of_recordings(waves: dict[str, str], path: Path) -> DataDir:
    return DataDir({"wav.scp": waves, "utt2spk": {key: key for key in waves}}, path=path)
