"""Kaldi data directories in memory: read, subset, split and write, always in byte order."""

import functools
import itertools
import logging
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from sparsekit.data.annotations import ANNOTATION_FILES, Annotations
from sparsekit.data.moved_archives import ArchiveFinder
from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import Guard, current_guard, expect_audio, guarded_by
from sparsekit.io.streams import (
    PathLike,
    atomic_directory,
    atomic_file,
    files_named,
    files_of_source,
    note_script,
    partial_beside,
)
from sparsekit.io.text import format_seconds, parse_number, read_lines, read_map, write_lines, write_map

log = logging.getLogger(__name__)

# Those that Kaldi's validator checks. Any other table may have gaps.
KALDI_TABLES = frozenset(
    """utt2spk spk2utt text segments wav.scp feats.scp cmvn.scp vad.scp reco2file_and_channel reco2dur spk2gender
    spk2warp utt2warp utt2lang utt2uniq utt2dur utt2num_frames""".split()  # noqa: SIM905
)
# Our own, which the code that reads them needs for every key.
OWN_TABLES = frozenset({"utt2part", "utt2fold", "utt2source", "reco2ratio"})
_TABLE_PATTERNS = ("utt2*", "spk2*", "reco2*", "segments", "text", "wav.scp", "feats.scp", "vad.scp", "cmvn.scp")
_VERBATIM_TABLES = ("wav.scp", "feats.scp", "vad.scp", "cmvn.scp")
_UNKEYED_FILES = ("frame_shift", "corpus", "sample_rate")
_FEATURE_FILES = ("feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames", "frame_shift")


class Segment(NamedTuple):
    """A stretch of a recording, in seconds. An end of -1 is the recording's end."""

    recording: str
    start: float = 0.0
    end: float = -1.0
    channel: int | None = None


def parse_segment(value: str, place: str) -> Segment:
    """Parse what follows the key on a line of `segments`."""
    fields = value.split()
    if len(fields) not in (3, 4) or not all(word.isdecimal() for word in fields[3:]):
        raise SparsekitError(f"{place}: expected 'utterance recording start end', found '{value}' after the key")
    start, end = (parse_number(word, place) for word in fields[1:3])
    if start < 0 or (end <= start and end != -1):
        raise SparsekitError(f"{place}: runs from {start} to {end} s; the end must follow the start, or be -1")
    return Segment(fields[0], start, end, int(fields[3]) if fields[3:] else None)


def format_segment(segment: Segment) -> str:
    channel = "" if segment.channel is None else f" {segment.channel}"
    return f"{segment.recording} {format_seconds(segment.start)} {format_seconds(segment.end)}{channel}"


def read_segments(path: PathLike) -> dict[str, Segment]:
    return {key: parse_segment(value, f"{path}: {key}") for key, value in read_map(path).items()}


def table_paths(path: PathLike) -> list[Path]:
    """The keyed files that a data directory holds."""
    if not Path(path, "utt2spk").is_file():
        raise SparsekitError(f"{path}: has no utt2spk, so it is not a Kaldi data directory; check the path")
    found = (file for pattern in _TABLE_PATTERNS for file in Path(path).glob(pattern))
    return sorted(file for file in found if file.is_file() and (file.suffix in ("", ".scp")) and file.name[-1] != "~")


@dataclass
class DataDir:
    """`tables` maps a file's name to its entries; `spk2utt` is always derived. `notes` holds one-line files.

    `opened` keeps the latest recording's samples for all subsets, as one long recording may hold many speakers.
    """

    tables: dict[str, dict[str, str]]
    notes: dict[str, str] = field(default_factory=dict)
    path: Path = Path("data")
    opened: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)
    annotations: Annotations | None = field(default=None, repr=False, compare=False)

    @classmethod
    def read(cls, path: PathLike, *, without: Iterable[str] = ()) -> Self:
        """Read without judging; `sparsekit.data.datadir_checks.load_data_dir` also checks.

        If compressed audio has moved with the directory, `wav.scp` is read as naming its present place.
        """
        tables, unread = {}, {"spk2utt", *without}
        for file in (file for file in table_paths(path) if file.name not in unread):
            try:
                # A binary may make the features of the directory that it reads, and make them again.
                with guarded_by(None) if file.name in _FEATURE_FILES else nullcontext():
                    tables[file.name] = read_map(file)
            except SparsekitError as error:
                if file.name in KALDI_TABLES | OWN_TABLES | {"utt2name", "spk2region"}:
                    raise
                log.warning("%s; until then that file is passed over", error)
        note_script(Path(path, "wav.scp"))
        if "wav.scp" in tables:
            finder = ArchiveFinder(path)
            tables["wav.scp"] = {key: finder(value) for key, value in tables["wav.scp"].items()}
        for name in tables.keys() - _VERBATIM_TABLES:
            tables[name] = {key: " ".join(value.split()) for key, value in tables[name].items()}
        if "spk2gender" in tables:
            tables["spk2gender"] = {key: value.lower() for key, value in tables["spk2gender"].items()}
        files = (Path(path, name) for name in _UNKEYED_FILES)
        notes = {file.name: line.strip() for file in files if file.is_file() for _, line in read_lines(file)}
        return cls(tables, notes, Path(path), annotations=Annotations(Path(path), len(tables["utt2spk"])))

    def table(self, name: str) -> dict[str, str]:
        """A table that the caller cannot do without."""
        if name not in self.tables:
            raise SparsekitError(f"{self.path}: has no {name}, which is needed here; add it")
        return self.tables[name]

    @property
    def utt2spk(self) -> dict[str, str]:
        return self.tables["utt2spk"]

    @property
    def spk2utt(self) -> dict[str, list[str]]:
        """Speakers in byte order, each with their utterances in byte order."""
        speakers: dict[str, list[str]] = {speaker: [] for speaker in sorted(set(self.utt2spk.values()))}
        for utterance in sorted(self.utt2spk):
            speakers[self.utt2spk[utterance]].append(utterance)
        return speakers

    @property
    def segments(self) -> dict[str, Segment]:
        """Where each utterance lies, in byte order. Without a `segments` file, each is a whole recording."""
        if "segments" not in self.tables:
            return {key: Segment(key) for key in sorted(self.utt2spk)}
        entries = sorted(self.tables["segments"].items())
        return {key: parse_segment(value, f"{self.path}/segments: {key}") for key, value in entries}

    def files(self) -> set[str]:
        """The audio files and archives that the scp tables name."""
        scripts = (table for name, table in self.tables.items() if name.endswith(".scp"))
        return {file for table in scripts for file in files_named(table.values())}

    def without_features(self) -> DataDir:
        """Without what was computed from the audio."""
        tables = {name: table for name, table in self.tables.items() if name not in _FEATURE_FILES}
        notes = {name: note for name, note in self.notes.items() if name not in _FEATURE_FILES}
        return replace(self, tables=tables, notes=notes)

    def key_kind(self, name: str) -> str:
        """What a table's keys are: 'speaker', 'recording' or 'utterance'."""
        if name.startswith("spk2") or name == "cmvn.scp":
            return "speaker"
        is_recording = name.startswith("reco2") or name == "wav.scp"
        return "recording" if is_recording and "segments" in self.tables else "utterance"

    def keys_of(self, utterances: Iterable[str]) -> dict[str, set[str]]:
        """The keys of each kind that these utterances use."""
        chosen, segments = set(utterances), self.tables.get("segments", {})
        return {
            "utterance": chosen,
            "speaker": {self.utt2spk[key] for key in chosen},
            "recording": {segments[key].partition(" ")[0] for key in chosen if key in segments},
        }

    def subset(self, utterances: Iterable[str]) -> DataDir:
        keys = self.keys_of(utterances)
        tables = {
            name: {key: table[key] for key in sorted(keys[self.key_kind(name)]) if key in table}
            for name, table in self.tables.items()
        }
        tables = {name: table for name, table in tables.items() if table or name in KALDI_TABLES}
        return replace(self, tables=tables, notes=dict(self.notes))

    def split(self, parts: int, *, per_utterance: bool = False, together: int = 1) -> list[DataDir]:
        """Cut into `parts` runs of about equal size, keeping speakers whole. With fewer speakers, fewer parts.

        Every part but the last holds a multiple of `together` speakers, or of utterances.
        """
        groups = [[key] for key in sorted(self.utt2spk)] if per_utterance else list(self.spk2utt.values())
        groups = [list(itertools.chain(*groups[at : at + together])) for at in range(0, len(groups), together)]
        return [self.subset(keys) for keys in _balanced_runs(groups, parts)]

    def write(self, path: PathLike) -> None:
        """Write the files into a folder, which may hold other things. Its tables that this data lacks are removed."""
        folder = Path(path)
        if not folder.exists():
            with atomic_directory(folder) as partial:
                self.write(partial)
            return
        stale = table_paths(folder) if (folder / "utt2spk").is_file() else []
        self.write_tables(folder, self.tables)
        for name, note in self.notes.items():
            write_lines(folder / name, [note])
        write_annotations(folder, self.annotations.contents(self.tables) if self.annotations else {})
        for file in stale:
            if file.name not in (*self.tables, "spk2utt"):
                file.unlink(missing_ok=True)

    def write_tables(self, folder: Path, names: Iterable[str]) -> None:
        """Write these tables, and `spk2utt`."""
        spk2utt = {speaker: " ".join(keys) for speaker, keys in self.spk2utt.items()}
        for name, table in ({name: self.tables[name] for name in names} | {"spk2utt": spk2utt}).items():
            write_map(_unlinked(folder / name), table)


def write_annotations(folder: Path, contents: dict[str, bytes]) -> None:
    for name, data in contents.items():
        with atomic_file(_unlinked(folder / name)) as stream:
            stream.write(data)


def _unlinked(file: Path) -> Path:
    """What a link points to belongs to another directory, so the link itself gives way."""
    if file.is_symlink():
        file.unlink()
    return file


def _is_table(file: Path) -> bool:
    """Whether a file describes a directory's utterances, and so would be wrong for others."""
    return any(map(file.match, (*_TABLE_PATTERNS, *_UNKEYED_FILES, *ANNOTATION_FILES)))


@contextmanager
def replace_data_dir(
    path: PathLike, *, sources: Iterable[PathLike] = (), stores_audio: bool = False, is_cache: bool = False
) -> Iterator[Path]:
    """Fill a folder that then replaces `path`, which may only be new, empty, or what an earlier call made.

    `sources` are inputs, and so is what their tables point to. A cache, such as `split4`, may also be Kaldi's.
    """
    target, guard = Path(path).resolve(), current_guard() or Guard("python")
    for source in sources:
        if Path(source).resolve().is_relative_to(target):
            raise SparsekitError(f"{path}: would overwrite its own input, {source}; name a new directory")
        guard.note_inputs(functools.partial(files_of_source, source))
    guard.check_directory(target, _is_table, is_cache=is_cache)
    with guarded_by(guard), partial_beside(target) as folder:
        if stores_audio:
            expect_audio(str(target))
        folder.mkdir()
        yield folder
        guard.replace_directory(folder, target, _is_table)


def _balanced_runs(groups: list[list[str]], parts: int) -> Iterator[list[str]]:
    """Join consecutive groups into runs, none empty."""
    remaining, position = sum(map(len, groups)), 0
    for parts_left in range(min(parts, len(groups)), 0, -1):
        run = list(groups[position])
        position += 1
        while position <= len(groups) - parts_left and len(run) + len(groups[position]) / 2 <= remaining / parts_left:
            run += groups[position]
            position += 1
        remaining -= len(run)
        yield run
