"""What makes a Kaldi data directory valid, and how to mend one."""

import itertools
import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from sparsekit.data.datadir import KALDI_TABLES, OWN_TABLES, DataDir, table_paths
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike, file_of, split_offset, words_of
from sparsekit.io.text import parse_number, read_lines, read_map, split_key

_RESERVED_WORD = re.compile(r"(?<!\w)(?:<s>|</s>|#0)(?!\w)", re.ASCII)  # as grep -w finds them
# Kaldi's fix_data_dir.sh filters by these, and also by spk2gender, utt2dur and utt2num_frames. Those only describe,
# so where they have gaps we keep the utterances and let the file go.
_FILTERS = ("segments", "wav.scp", "text", "feats.scp", "cmvn.scp", "utt2lang")
_LENGTHS = ("utt2dur", "utt2num_frames")


def _number(value: str) -> float:
    try:
        return parse_number(value, "")
    except SparsekitError:
        return 0


_WARP = (lambda value: 0.5 < _number(value) < 1.5, "a factor between 0.5 and 1.5")
# What Kaldi's validator asks of values that we can work without.
_KALDI_VALUES: dict[str, tuple[Callable[[str], object], str]] = {
    "reco2dur": (lambda value: _number(value) > 0, "a positive number of seconds"),
    "utt2num_frames": (lambda value: _number(value) % 1 == 0, "a whole number"),
    "reco2file_and_channel": (re.compile(r"\S+ [AB1]").fullmatch, "a file's name and then A or B"),
    "spk2warp": _WARP,
    "utt2warp": _WARP,
}


def fix_hint(path: PathLike, option: str = "") -> str:
    return f"run: sparsekit fix-data-dir {option}{shlex.quote(str(path))}"


def load_data_dir(path: PathLike, *, speaker_order: bool = True) -> DataDir:
    """Read a data directory, however its lines are ordered or ended, and check that its files agree."""
    data = DataDir.read(path)
    check_content(data, KALDI_TABLES | OWN_TABLES, speaker_order=speaker_order)
    keys = data.keys_of(data.utt2spk)
    for name in data.tables.keys() - KALDI_TABLES:  # Kaldi's scripts leave these as they are when they drop utterances
        data.tables[name] = {key: value for key, value in data.tables[name].items() if key in keys[data.key_kind(name)]}
    return data


def check_content(data: DataDir, complete: Iterable[str], *, speaker_order: bool = True) -> None:
    """Check the values, and that the tables named in `complete` have every key."""
    _check_values(data)
    path, expected = data.path, data.keys_of(data.utt2spk)
    for name in sorted(data.tables.keys() & set(complete)):
        kind, table = data.key_kind(name), data.tables[name]
        if missing := expected[kind] - table.keys():
            raise SparsekitError(
                f"{path}/{name}: lacks {min(missing)} ({len(missing)} in all); add it or {fix_hint(path)}"
            )
        if name in KALDI_TABLES and (extra := table.keys() - expected[kind]):
            raise SparsekitError(
                f"{path}/{name}: {min(extra)} is no {kind} here ({len(extra)} in all); {fix_hint(path)}"
            )
    if speaker_order:
        check_speaker_order(data)


def _check_values(data: DataDir) -> None:
    if not data.utt2spk:
        raise SparsekitError(f"{data.path}/utt2spk: is empty; list 'utterance speaker' on each line")
    for name in sorted(data.tables.keys() & (KALDI_TABLES | OWN_TABLES)):
        for key, value in data.tables[name].items():
            place = f"{data.path}/{name}: {key}"
            if not value and name != "text":
                raise SparsekitError(f"{place}: has no value; separate key and value with a space or a tab")
            if name == "utt2spk" and " " in value:
                raise SparsekitError(f"{place}: expected one speaker, found '{value}'; remove the spaces")
            if name == "spk2gender" and value not in ("m", "f"):
                raise SparsekitError(f"{place}: the gender is '{value}'; write m or f, or remove the file")
            if name in _LENGTHS and parse_number(value, place) <= 0:
                raise SparsekitError(f"{place}: is {value}, but must be positive; {fix_hint(data.path)}")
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
                + fix_hint(data.path, "--prefix-speakers ")
            )


def check_kaldi_values(data: DataDir) -> None:
    if "segments" in data.tables and "wav.scp" not in data.tables:
        raise SparsekitError(f"{data.path}: has segments but no wav.scp; add that, or remove segments")
    for name, (is_valid, expected) in _KALDI_VALUES.items():
        for key, value in data.tables.get(name, {}).items():
            if not is_valid(value):
                raise SparsekitError(f"{data.path}/{name}: {key}: is '{value}'; write {expected}, or remove the file")


def check_kaldi_form(path: PathLike, data: DataDir, *, non_print: bool = False) -> None:
    """Check what Kaldi's scripts need beyond the content: order, line ends, letter case and `spk2utt`."""
    for file in table_paths(path):
        if file.name not in KALDI_TABLES & {*data.tables, "spk2utt"}:
            continue
        raw = file.read_bytes()
        faults = {
            "has Windows line ends": b"\r" in raw,
            "starts with a byte-order mark": raw.startswith(b"\xef\xbb\xbf"),
            "has a blank or indented line": bool(re.search(rb"(?:^|\n)\s", raw)),
            "has a capital M or F": file.name == "spk2gender" and bool(re.search(rb"(?m)[ \t][MF]\s*$", raw)),
            "has a space that is not ASCII": file.name != "text" and not file.suffix and _has_odd_space(raw),
            "lacks its last line end": not raw.endswith(b"\n"),
        }
        for fault in itertools.compress(faults, faults.values()):
            raise SparsekitError(f"{file}: {fault}; {fix_hint(path)}")
        keys = ((place, split_key(line)[0]) for place, line in read_lines(file))
        for (_, earlier), (place, key) in itertools.pairwise(keys):
            if key <= earlier:
                raise SparsekitError(
                    f"{place}: {key} after {earlier} is repeated or not in byte order; {fix_hint(path)}"
                )
    spk2utt = Path(path, "spk2utt")
    if not spk2utt.is_file() or {key: value.split() for key, value in read_map(spk2utt).items()} != data.spk2utt:
        raise SparsekitError(f"{spk2utt}: is missing or does not match utt2spk; {fix_hint(path)}")
    if "text" in data.tables:
        for place, line in read_lines(Path(path, "text")):
            _check_transcript(place, line, non_print)


def _has_odd_space(raw: bytes) -> bool:
    return not raw.isascii() and bool(re.search(r"[^\S \t\r\n]", raw.decode(errors="replace")))


def check_kaldi_sorting(path: PathLike) -> None:
    """Kaldi sorts `utt2spk` by all that follows the key, so uneven spaces can upset the order of speakers."""
    rests = ((place, line[len(split_key(line)[0]) :]) for place, line in read_lines(Path(path, "utt2spk")))
    for (_, earlier), (place, rest) in itertools.pairwise(rests):
        if rest < earlier:
            raise SparsekitError(f"{place}: is spaced unlike the line before it; {fix_hint(path)}")


def _check_transcript(place: str, line: str, non_print: bool) -> None:
    if reserved := _RESERVED_WORD.search(line):
        raise SparsekitError(f"{place}: holds {reserved[0]}, which Kaldi reserves; remove it")
    for character in set(line) - {" ", "\t"}:
        is_unprintable = unicodedata.category(character) == "Cc" or ord(character) & 0xFFFE == 0xFFFE
        if character.isspace() or (is_unprintable and not non_print):
            raise SparsekitError(f"{place}: holds the character {character!a}; replace it with a plain space")


def beyond_kaldi(data: DataDir) -> Iterator[str]:
    """What we accept, as Kaldi's extract-segments does, but its validator does not."""
    segments = data.segments if "segments" in data.tables else {}
    features = {
        "ends at -1": [key for key, segment in segments.items() if segment.end == -1],
        "names a channel in a fifth field": [key for key, segment in segments.items() if segment.channel is not None],
    }
    for feature, keys in features.items():
        if keys:
            yield f"{data.path}/segments: {keys[0]} {feature} ({len(keys)} in all)"


def lost_files(data: DataDir) -> Iterator[str]:
    """For each scp, a message if audio or archives that it points to are gone or cut short."""
    sizes: dict[str, int] = {}

    def fault(name: str) -> str | None:
        file = file_of(name)
        if file not in sizes:
            sizes[file] = os.path.getsize(file) if os.path.exists(file) else -1
        offset = split_offset(name.partition("[")[0])[1]
        if sizes[file] < 0:
            return f"{file} is not there"
        return f"{file} ends before byte {offset}" if offset and offset >= sizes[file] else None

    for name, table in data.tables.items():
        entries = table.items() if name.endswith(".scp") else ()
        lost = {key: found for key, value in entries for found in map(fault, _paths_in(value)) if found}
        if lost:
            yield f"{data.path}/{name}: {min(lost)}: {lost[min(lost)]} ({len(lost)} of {len(table)} entries)"


def _paths_in(value: str) -> list[str]:
    """Of a command, only the words that are plainly files: an absolute path, or a name like that of audio."""
    if not value.endswith("|"):
        return [value]
    pattern = r"/[^$*?=]*|[^$*?=:]+\.(?:wav|flac|sph|mp3|m4a|ogg|opus|drt|ark)(?::[0-9]+)?"
    return [word for word in words_of(value) if re.fullmatch(pattern, word, re.IGNORECASE)]


def causes_to_drop(data: DataDir) -> dict[str, str]:
    """The utterances that cannot stay, each with the reason."""
    segments, causes = data.tables.get("segments", {}), dict[str, str]()
    for name in filter(data.tables.__contains__, _FILTERS):
        kind, table = data.key_kind(name), data.tables[name]
        if kind == "utterance":
            causes |= dict.fromkeys(table.keys() - data.utt2spk.keys(), "is not in utt2spk")
        for key, speaker in data.utt2spk.items():
            recording = segments.get(key, "").partition(" ")[0]
            if (wanted := {"utterance": key, "speaker": speaker, "recording": recording}[kind]) not in table:
                lack = name if wanted == key else f"{name} has no {kind} {wanted}"
                causes.setdefault(key, f"is not in every file: {lack}" + (" lacks it" if wanted == key else ""))
    for name in _LENGTHS:
        for key, value in data.tables.get(name, {}).items():
            if key in data.utt2spk and _number(value) <= 0:
                causes.setdefault(key, f"has the length '{value}' in {name}")
    return causes


def without_utterances(data: DataDir, dropped: Iterable[str]) -> DataDir:
    """The rest of the data. A table that must have every key goes if it has gaps; any other loses only these."""
    fixed = data.subset(data.utt2spk.keys() - set(dropped))
    if not fixed.utt2spk:
        raise SparsekitError(f"{data.path}: no utterance is in every file; check that they use the same ids")
    before, after = data.keys_of(data.utt2spk), fixed.keys_of(fixed.utt2spk)
    for name, table in data.tables.items():
        kind = data.key_kind(name)
        if name not in KALDI_TABLES | OWN_TABLES:
            gone = before[kind] - after[kind]
            fixed.tables[name] = {key: value for key, value in table.items() if key not in gone}
        elif fixed.tables.get(name, {}).keys() != after[kind] or (
            name == "reco2dur" and min(map(_number, fixed.tables[name].values())) <= 0
        ):
            fixed.tables.pop(name, None)
    _check_values(fixed)
    check_kaldi_values(fixed)
    return fixed


def speaker_id(name: str) -> str:
    """A speaker's name without the characters that sort at or before `-`, so that `speaker-rest` ids sort well."""
    return re.sub(r"[\x00-\x2d\s]", "_", name)


def prefixed_names(data: DataDir) -> dict[str, str]:
    """Each utterance's name as `speaker-utterance`, which meets the prefix rule."""
    return {key: f"{speaker_id(speaker)}-{key}" for key, speaker in data.utt2spk.items()}


def prefix_speakers(data: DataDir) -> DataDir:
    """Give the utterances their `prefixed_names`."""
    speakers = {speaker: speaker_id(speaker) for speaker in data.spk2utt}
    if len(set(speakers.values())) < len(speakers):
        raise SparsekitError(f"{data.path}/utt2spk: two speakers differ only in punctuation; rename one")
    renamed = {"speaker": speakers, "utterance": prefixed_names(data)}
    tables = {
        name: {renamed.get(data.key_kind(name), {}).get(key, key): value for key, value in table.items()}
        for name, table in data.tables.items()
    }
    tables["utt2spk"] = {key: speakers[speaker] for key, speaker in tables["utt2spk"].items()}
    return replace(data, tables=tables)
