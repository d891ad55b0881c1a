"""A user's own clips: a folder with a subfolder for each class, or a spreadsheet of paths and labels."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sparsekit.corpora.corpus import Corpus, Utterance, corpus_name, data_from
from sparsekit.data.datadir import DataDir, Segment, format_segment, parse_segment
from sparsekit.data.datadir_checks import speaker_id
from sparsekit.data.timing import TIMING, UNTIMED
from sparsekit.errors import SparsekitError, some_of
from sparsekit.io.labels import class_name
from sparsekit.io.spreadsheets import read_sheet
from sparsekit.io.streams import walk_files
from sparsekit.io.text import check_is_utf8, parse_number

log = logging.getLogger(__name__)

SHEET_SUFFIXES = (".csv", ".tsv")
AUDIO_SUFFIXES = """.aac .aif .aifc .aiff .amr .au .caf .drt .flac .m4a .m4b .m4v .mka .mkv .mov .mp3 .mp4 .oga .ogg
    .ogv .opus .rf64 .sph .w64 .wav .wave .webm .wma .wv .3gp""".split()  # noqa: SIM905
_TIMES = {
    "start": ("start", "begin", "onset"),
    "end": ("end", "stop"),
    "duration": ("duration", "dur"),
    "offset": ("offset",),
}
_TIME_UNITS = {"": ("", "s", "sec", "secs", "seconds"), "_ms": ("ms", "msec", "millis", "milliseconds")}
# Each column's names, in letters only. The first that the header has is taken.
_COLUMNS = {
    "path": (
        "path",
        "filepath",
        "audiopath",
        "audiofilepath",
        "file",
        "filename",
        "audiofile",
        "audio",
        "wav",
        "recording",
        "clip",
    ),
    "label": ("label", "class", "category", "word", "classname"),
    "text": ("text", "transcript", "transcription", "sentence"),
    "speaker": ("speaker", "speakerid", "spk", "talker", "speakername", "spkid", "clientid"),
    "fold": ("fold",),
} | {
    column + scale: tuple(name + time + unit for name in names for time in ("", "time") for unit in units)
    for column, names in _TIMES.items()
    for scale, units in _TIME_UNITS.items()
}


def is_audio_file(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def recording_keys(files: Sequence[Path]) -> dict[Path, str]:
    """Each file's name without its suffix. Where two are alike, all get the folders that tell them apart."""
    paths = {file: Path(os.path.abspath(file)) for file in files}
    for path in paths.values():
        check_is_utf8(path)
    root = os.path.commonpath([path.parent for path in paths.values()])
    for name_of in (
        lambda path: path.stem,
        lambda path: "-".join(path.relative_to(root).with_suffix("").parts),
        lambda path: "-".join(path.relative_to(root).parts),
    ):
        keys = {path: class_name(name_of(path)) for path in paths.values()}
        key, count = Counter(keys.values()).most_common(1)[0]
        if count == 1:
            return {file: keys[path] for file, path in paths.items()}
    raise SparsekitError(f"{some_of([path for path in keys if keys[path] == key])}: would all be {key}; rename one")


def background_files(root: Path) -> list[Path]:
    """The audio that is none of the classes: in `_background` beside them, or Speech Commands' `_background_noise_`."""
    files = walk_files(root) if root.is_dir() else []
    return [
        file
        for file in files
        if is_audio_file(file)
        and any(part.lower().startswith("_background") for part in file.relative_to(root).parts[:-1])
    ]


def read_class_folders(root: Path, files: list[Path]) -> Corpus | None:
    """Each clip's label is its folder's name. A folder whose name starts with `_` is no class."""
    clips = [file for file in files if is_audio_file(file)]
    apart = {file for file in clips if any(part.startswith("_") for part in file.relative_to(root).parts[:-1])}
    folders = {file.parent for file in clips if file not in apart}
    if not folders - {root}:
        return None
    top = Path(os.path.commonpath(folders)) if len(folders) > 1 else min(folders).parent
    if nested := sorted(folder for folder in folders if top not in (folder, folder.parent)):
        raise SparsekitError(
            f"{nested[0]}: lies two folders or more below {top}, so its class is unclear; give the folder that holds "
            "the class folders, or a CSV with path, label and speaker"
        )
    apart |= {file for file in clips if file.parent == top}
    if unused := apart - set(background_files(root)):
        names = [file.relative_to(root) for file in sorted(unused)]
        log.warning("%s: left out, as they lie in no class folder: %s", root, some_of(names))
    keys = recording_keys([file for file in clips if file not in apart])
    utterances = (Utterance(key, key, file, key, class_name(file.parent.name)) for file, key in keys.items())
    return Corpus(data_from(corpus_name(root), root, utterances))


def read_clip_sheet(path: Path, *, texts: Sequence[str] = ("label", "text")) -> DataDir:
    """Read a CSV or TSV with a row a clip: its path, its label or transcript, and perhaps its speaker, times and fold.

    The first of the columns `texts` that the sheet has becomes `text`. With none asked for, none is needed.
    """
    rows = read_sheet(path, _COLUMNS, ["path"])
    text = next((column for column in texts if column in rows[0][1]), "")
    if texts and not text:
        raise SparsekitError(f"{path}: has no column named {texts[0]}; name it in the header")
    for place, row in rows:
        for column in ("path", text, "speaker", "fold") if texts else ("path",):
            if row.get(column) == "":
                raise SparsekitError(f"{place}: its {column} is empty; fill it in, or remove the row")
    files = [_audio_file(row["path"], path.parent, place) for place, row in rows]
    recordings = recording_keys(files)
    speakers = _speaker_ids(path, {row["speaker"] for _, row in rows if row.get("speaker")})
    uses, seen, places = Counter(files), Counter[Path](), dict[Segment, str]()
    tables: dict[str, dict[str, str]] = {name: {} for name in ("utt2spk", "text", "segments", TIMING, "utt2fold")}
    for (place, row), file in zip(rows, files, strict=True):
        segment, speaker = _segment(recordings[file], row, place), speakers.get(row.get("speaker", ""))
        if places.setdefault(segment, place) != place:
            raise SparsekitError(f"{place}: repeats the audio of {places[segment]}; keep one row")
        seen[file] += 1
        owner = speaker or (speaker_id(segment.recording) if len(uses) < len(files) else segment.recording)
        key = f"{owner}-{segment.recording}" if speaker else owner
        key += f"-{seen[file]:04d}" if uses[file] > 1 else ""
        if key in tables["text"]:
            raise SparsekitError(f"{place}: would be {key}, as an earlier row is; rename {file.name}")
        tables["utt2spk"][key], tables["text"][key] = (
            owner,
            class_name(row[text]) if text == "label" else " ".join(row.get(text, "").split()),
        )
        tables["segments"][key] = format_segment(segment)
        if segment == Segment(segment.recording):
            tables[TIMING][key] = UNTIMED
        if "fold" in row:
            tables["utt2fold"][key] = row["fold"]
    if len(tables[TIMING]) == len(rows):
        tables |= {"wav.scp": dict(zip(tables["text"], map(str, files), strict=True)), "segments": {}, TIMING: {}}
        tables["utt2name"] = dict(zip(tables["text"], map(recordings.__getitem__, files), strict=True))
    else:
        tables["wav.scp"] = {key: str(file) for file, key in recordings.items()}
    return DataDir({name: table for name, table in tables.items() if table}, {"corpus": corpus_name(path)}, path)


def _audio_file(cell: str, folder: Path, place: str) -> Path:
    """A relative path starts at the sheet, where the command runs, or as in Common Voice. It may have backslashes."""
    starts = (folder, Path(), folder / "clips", folder / "audios")
    spellings = (unicodedata.normalize(form, cell.replace("\\", "/")) for form in ("NFC", "NFD"))
    names = [os.path.expanduser(name) for name in (cell, *spellings)]
    for file in (Path(os.path.abspath(start / name)) for start in starts for name in names):
        if os.path.isfile(file):
            return file
    raise SparsekitError(f"{place}: there is no file {cell}; give its path from {folder}/, or from the root")


def _speaker_ids(path: Path, names: set[str]) -> dict[str, str]:
    ids = {name: speaker_id(class_name(name)) for name in sorted(names)}
    firsts: dict[str, str] = {}
    for name, key in ids.items():
        if (first := firsts.setdefault(key.casefold(), name)) != name:
            raise SparsekitError(
                f"{path}: the speakers '{first}' and '{name}' look like one; spell them alike or apart"
            )
    return ids


def _seconds(row: dict[str, str], column: str, place: str) -> float | None:
    for name, per_second in ((column, 1), (f"{column}_ms", 1000)):
        if per_second > 1 and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", row.get(name, "")):
            raise SparsekitError(f"{place}: '{row[name]}' ms may be thousands or a fraction; write a whole number")
        if row.get(name):
            return parse_number(row[name].replace(",", "."), place) / per_second
    return None


def _segment(recording: str, row: dict[str, str], place: str) -> Segment:
    """A duration counts only beside a start, since many sheets list each whole file's.

    An offset is the end beside a start, as in `onset,offset`, and otherwise the start, as in `offset,duration`.
    """
    start, end, duration, offset = (_seconds(row, column, place) for column in _TIMES)
    if offset is not None:
        if start is not None and end is not None:
            raise SparsekitError(f"{place}: has an offset beside a start and an end; rename one of the columns")
        start, end = (offset, end) if start is None else (start, offset)
    if start is None and end is None:
        return Segment(recording)
    if start is not None and end is None and duration is not None:
        end = start + duration
    if start is None or end is None:
        raise SparsekitError(f"{place}: has a start or an end alone; give both in seconds, or neither")
    return parse_segment(f"{recording} {start} {end}", place)
