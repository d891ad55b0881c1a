"""What makes a Kaldi data directory valid, and how to mend one."""

import itertools
import re
import shlex
import unicodedata
from pathlib import Path

from sparsekit.errors import SparsekitError
from sparsekit.io.datadir import DataDir, table_paths
from sparsekit.io.streams import PathLike
from sparsekit.io.text import parse_number, read_lines, read_map, split_key

_RESERVED_WORDS = {"<s>", "</s>", "#0"}
_OPTIONAL_ENTRIES = ("spk2gender", "utt2dur", "reco2dur", "utt2num_frames")


def _mend(path: PathLike, option: str = "") -> str:
    return f"run: sparsekit fix-data-dir {option}{shlex.quote(str(path))}"


def load_data_dir(path: PathLike, *, speaker_order: bool = True) -> DataDir:
    """Read a data directory, however its lines are ordered or ended, and check that its files agree."""
    data = DataDir.read(path)
    _check_values(data)
    expected = data.keys_of(data.utt2spk)
    for name, table in data.tables.items():
        kind = data.key_kind(name)
        if missing := expected[kind] - table.keys():
            raise SparsekitError(
                f"{path}/{name}: lacks {min(missing)} ({len(missing)} in all); add it or {_mend(path)}"
            )
        if extra := table.keys() - expected[kind]:
            raise SparsekitError(f"{path}/{name}: {min(extra)} is no {kind} here ({len(extra)} in all); {_mend(path)}")
    if speaker_order:
        check_speaker_order(data)
    return data


def _check_values(data: DataDir) -> None:
    if not data.utt2spk:
        raise SparsekitError(f"{data.path}/utt2spk: is empty; list 'utterance speaker' on each line")
    for name, table in data.tables.items():
        for key, value in table.items():
            place = f"{data.path}/{name}: {key}"
            if not value and name != "text":
                raise SparsekitError(f"{place}: has no value; separate key and value with a space or a tab")
            if name == "utt2spk" and " " in value:
                raise SparsekitError(f"{place}: expected one speaker, found '{value}'; remove the spaces")
            if name == "spk2gender" and value not in ("m", "f"):
                raise SparsekitError(f"{place}: the gender is '{value}'; write m or f, or remove the file")
            if name in ("utt2dur", "utt2num_frames") and parse_number(value, place) <= 0:
                raise SparsekitError(f"{place}: is {value}, but must be positive; remove the utterance")
            if name == "wav.scp" and value.startswith("~"):
                raise SparsekitError(f"{place}: starts with '~', which is not expanded; write the full path")
    data.segments  # noqa: B018 (parsing is the check)


def check_speaker_order(data: DataDir) -> None:
    """Kaldi's prefix rule: sorting by utterance must also sort by speaker."""
    for first, second in itertools.pairwise(sorted(data.utt2spk.items())):
        if first[1] > second[1]:
            raise SparsekitError(
                f"{data.path}/utt2spk: '{' '.join(first)}' and '{' '.join(second)}' sort one way by utterance and the "
                "other by speaker, so utterance ids need their speaker as a prefix; "
                + _mend(data.path, "--prefix-speakers ")
            )


def check_kaldi_form(path: PathLike, data: DataDir, *, non_print: bool = False) -> None:
    """Check what Kaldi's scripts need beyond the content: order, line ends and `spk2utt`."""
    for file in table_paths(path):
        raw = file.read_bytes()
        faults = {
            "has Windows line ends": b"\r" in raw,
            "starts with a byte-order mark": raw.startswith(b"\xef\xbb\xbf"),
            "has a blank or indented line": bool(re.search(rb"(?:^|\n)\s", raw)),
            "lacks its last line end": not raw.endswith(b"\n"),
        }
        for fault in itertools.compress(faults, faults.values()):
            raise SparsekitError(f"{file}: {fault}; {_mend(path)}")
        keys = ((place, split_key(line)[0]) for place, line in read_lines(file))
        for (_, earlier), (place, key) in itertools.pairwise(keys):
            if key <= earlier:
                raise SparsekitError(f"{place}: {key} after {earlier} is repeated or not in byte order; {_mend(path)}")
    spk2utt = Path(path, "spk2utt")
    if not spk2utt.is_file() or {key: value.split() for key, value in read_map(spk2utt).items()} != data.spk2utt:
        raise SparsekitError(f"{spk2utt}: is missing or does not match utt2spk; {_mend(path)}")
    if "text" in data.tables:
        for place, line in read_lines(Path(path, "text")):
            _check_transcript(place, line, non_print)


def _check_transcript(place: str, line: str, non_print: bool) -> None:
    if reserved := _RESERVED_WORDS.intersection(line.split()):
        raise SparsekitError(f"{place}: holds {min(reserved)}, which Kaldi reserves; remove it")
    for character in set(line) - {" ", "\t"}:
        if character.isspace() or (not non_print and unicodedata.category(character) == "Cc"):
            raise SparsekitError(f"{place}: holds the character {character!a}; replace it with a plain space")


def keep_complete(data: DataDir) -> DataDir:
    """The utterances that every file knows. Files that only describe, such as `utt2dur`, go if they have gaps."""
    segments = data.tables.get("segments", {})
    key_of = {
        "utterance": lambda utterance: utterance,
        "speaker": lambda utterance: data.utt2spk[utterance],
        "recording": lambda utterance: segments.get(utterance, "").partition(" ")[0],
    }
    required = [(key_of[data.key_kind(name)], data.tables[name]) for name in data.tables.keys() - _OPTIONAL_ENTRIES]
    fixed = data.subset(name for name in data.utt2spk if all(key(name) in table for key, table in required))
    if not fixed.utt2spk:
        raise SparsekitError(f"{data.path}: no utterance is in every file; check that they use the same ids")
    expected = fixed.keys_of(fixed.utt2spk)
    fixed.tables = {
        name: table for name, table in fixed.tables.items() if table.keys() == expected[fixed.key_kind(name)]
    }
    _check_values(fixed)
    return fixed


def speaker_id(name: str) -> str:
    """A speaker's name without the characters that sort at or before `-`, so that `speaker-rest` ids sort well."""
    return re.sub(r"[\x00-\x2d\s]", "_", name)


def prefix_speakers(data: DataDir) -> DataDir:
    """Rename utterances to `speaker-utterance`, which meets the prefix rule."""
    speakers = {speaker: speaker_id(speaker) for speaker in data.spk2utt}
    if len(set(speakers.values())) < len(speakers):
        raise SparsekitError(f"{data.path}/utt2spk: two speakers differ only in punctuation; rename one")
    renamed = {"speaker": speakers, "utterance": {key: f"{speakers[spk]}-{key}" for key, spk in data.utt2spk.items()}}
    tables = {
        name: {renamed.get(data.key_kind(name), {}).get(key, key): value for key, value in table.items()}
        for name, table in data.tables.items()
    }
    tables["utt2spk"] = {key: speakers[speaker] for key, speaker in tables["utt2spk"].items()}
    return DataDir(tables, data.notes, data.path)
