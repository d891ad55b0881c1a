"""Replacing a directory that we made. Its mark lists what we wrote, and nothing else is ever deleted."""

import itertools
import json
import logging
import os
import re
import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.guard import current_guard, guarded_by, identity
from sparsekit.io.streams import PathLike, files_in_script, files_named
from sparsekit.io.text import read_map

log = logging.getLogger(__name__)

MARK, BACKUP = ".made_by_sparsekit", ".backup"
_MOST_SUMMED_BYTES = 1 << 24

_AUDIO = r"audio\.ark|wav/synth[0-9]+-[0-9]+\.wav"
_TABLE = (
    r"(?:utt|spk|reco)2\w+|segments|text|(?:wav|feats|vad|cmvn|audio)\.scp|frame_shift|corpus|sample_rate"
    r"|labels\.ctm|lexicon\.txt|stm|glm|skipped"
)
# Version 0.1 left its mark empty, and Kaldi's splitN has none. These are the names that they write.
UNLISTED_NAMES = rf"(?:[0-9]+/|fold[0-9]/(?:train|test)/)?(?:{_TABLE}|(?:feats|cmvn)\.ark|{_AUDIO}|{re.escape(MARK)})"
_DISPOSABLE = rf"split[0-9]+(?:utt)?/{UNLISTED_NAMES}|(?:.*/)?(?:\.DS_Store|\.[^/]+\.[0-9]+\.partial(?:/.*)?)"
# What Kaldi's steps/ add. The tables would be wrong for new data, so they go to the backup; the rest stays.
_KALDI_TABLES = r"(?:.*/)?(?:(?:feats|cmvn|vad)\.scp|utt2dur|reco2dur|utt2num_frames|frame_shift)"
_KALDI_FILES = r"(?:.*/)?(?:\.backup/.*|conf/[^/]+\.conf|(?:log|q)/.*|data/[^/]+\.(?:ark|scp)|(?:feats|cmvn)\.ark)"


class StoredAudio(NamedTuple):
    """Where the audio that a command stores comes from: a directory, and its `wav.scp`. Empty for synthetic audio."""

    source: str = ""
    recordings: Mapping[str, str] = {}


class Replacement(NamedTuple):
    """The files of a directory by what becomes of them. Names are relative to it."""

    deleted: list[str]
    backed_up: list[str]
    foreign: list[str]


def all_files(root: Path) -> list[Path]:
    """What deleting a path would take: hidden files too, and links but not what they point to."""
    if root.is_symlink() or not root.is_dir():
        return [root] if os.path.lexists(root) else []
    return [file for entry in sorted(root.iterdir()) for file in all_files(entry)]


def checksum(file: Path) -> str:
    """Tells an edited file from the one that we wrote, also in a copy. For a large archive the size has to do."""
    size = file.lstat().st_size
    is_summed = size <= _MOST_SUMMED_BYTES and file.is_file() and not file.is_symlink()
    return f"{size} {zlib.crc32(file.read_bytes()) if is_summed else 0}"


def some_of(names: Collection[Any]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(str, itertools.islice(names, 5))) + more


def new_backup(folder: Path) -> Path:
    """Make `.backup`, or else `.backup/1` and so on: an earlier one may hold the only copy of something."""
    names = (folder / BACKUP / str(number or "") for number in itertools.count())
    backup = next(name for name in names if not name.exists())
    backup.mkdir()
    return backup


def check_no_input(place: PathLike, files: Iterable[Path], sources: Iterable[PathLike], remedy: str) -> None:
    """Refuse to replace `files` in `place` if the binary has read one, or a source or its tables point to one."""
    doomed = {identity(file): file for file in files}
    if not doomed:
        return
    named = set[str]()
    for source in map(Path, sources):
        scripts = source.glob("*.scp") if source.is_dir() else [source] if source.suffix == ".scp" else []
        # Its own entries stand for a folder. Its subfolders may be outputs, as a data directory's splits are.
        entries = source.iterdir() if source.is_dir() else [source]
        named |= set(map(str, entries)).union(*map(files_in_script, scripts))
    guard, inputs = current_guard(), set(map(identity, named)) - {None}
    if lost := [file for found, file in doomed.items() if found in inputs or (guard and guard.is_input(found))]:
        raise SparsekitError(f"{place}: would overwrite its own input, {some_of(lost)}; {remedy}")


def _read_mark(folder: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads((folder / MARK).read_bytes())
    return {}


def _command() -> str:
    return guard.command if (guard := current_guard()) else ""


def write_mark(folder: Path, audio: StoredAudio | None) -> None:
    files = {file.relative_to(folder).as_posix(): checksum(file) for file in all_files(folder)}
    mark = {"command": _command(), "files": files, "audio": audio}
    (folder / MARK).write_text(json.dumps(mark, indent=0) + "\n")


def sort_files(folder: Path) -> Replacement:
    """Decide about each file of a directory that we made."""
    written, sorted_out = _read_mark(folder).get("files"), Replacement([], [], [])
    for file in all_files(folder):
        name = file.relative_to(folder).as_posix()
        if written and name in written:
            (sorted_out.deleted if checksum(file) == written[name] else sorted_out.backed_up).append(name)
        elif name == MARK or re.fullmatch(_DISPOSABLE, name) or (not written and re.fullmatch(UNLISTED_NAMES, name)):
            sorted_out.deleted.append(name)
        elif not re.fullmatch(_KALDI_FILES, name):
            (sorted_out.backed_up if re.fullmatch(_KALDI_TABLES, name) else sorted_out.foreign).append(name)
    return sorted_out


def audio_among(names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(rf"(?:.*/)?(?:{_AUDIO}|wav/[^/]+\.wav)", name)]


def _is_made_again(folder: Path, audio: StoredAudio | None) -> bool:
    """Whether the same command stores the directory's recordings anew, but for any whose originals are still there."""
    mark = _read_mark(folder)
    if audio is None or mark.get("command", _command()) != _command():
        return False
    if not mark:
        with guarded_by(None):
            index = folder / "audio.scp"
            return not index.exists() or read_map(index).keys() <= audio.recordings.keys()
    earlier = StoredAudio(*mark["audio"] or ())
    return all(
        audio.recordings.get(key) == value or (audio.source == earlier.source and _is_there(value, key, audio))
        for key, value in earlier.recordings.items()
    )


def _is_there(value: str, key: str, audio: StoredAudio) -> bool:
    return key in audio.recordings or (not value.endswith("|") and bool(files_named([value])))


def plan_replacement(
    path: PathLike, sources: Collection[PathLike], audio: StoredAudio | None, *, is_cache: bool
) -> Replacement:
    """Raise unless the directory can be replaced with nothing lost."""
    folder, remedy = Path(path).resolve(), "name a new directory"
    if not folder.exists():
        return Replacement([], [], [])
    if not folder.is_dir():
        raise SparsekitError(f"{path}: is a file; {remedy}")
    if is_cache or (folder / MARK).exists():
        plan = sort_files(folder)
    else:
        plan = Replacement([], [], sorted(set(os.listdir(folder)) - {".DS_Store"}))
    for source in sources:
        if Path(source).resolve().is_relative_to(folder):
            raise SparsekitError(f"{path}: would overwrite its own input, {source}; {remedy}")
    check_no_input(path, (folder / name for name in itertools.chain(*plan)), sources, remedy)
    stored = audio_among(plan.deleted + plan.backed_up)
    faults = [f"files that sparsekit did not make ({some_of(plan.foreign)})"] if plan.foreign else []
    if stored and not _is_made_again(folder, audio):
        faults.append(f"stored audio that this command would not store again ({some_of(stored)})")
    if faults:
        raise SparsekitError(f"{path}: holds {', and '.join(faults)}; move that away, or {remedy}")
    return plan


def replace_files(folder: Path, new: Path, plan: Replacement) -> None:
    """Swap the files one by one, so that those which stay never move.

    `utt2spk` goes first and comes last, so a directory that is half done is no data directory.
    """
    backup = new_backup(folder) if plan.backed_up else folder
    for name in sorted({*plan.deleted, *plan.backed_up} - {MARK}, key=lambda name: not name.endswith("utt2spk")):
        if name in plan.backed_up:
            _move(folder / name, backup / name)
        else:
            (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it is not empty
                (folder / parent).rmdir()
    if plan.backed_up:
        log.warning("%s: moved to %s what was added or changed: %s", folder, backup, some_of(plan.backed_up))
    for file in sorted(all_files(new), key=lambda file: (file.name != MARK, file.name == "utt2spk")):
        _move(file, folder / file.relative_to(new))


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    file.replace(target)
