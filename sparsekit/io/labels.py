"""Timed labels (CTM, TextGrid, Audacity, TIMIT) and lexicons."""

import itertools
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike, walk_files
from sparsekit.io.text import format_seconds, parse_number, read_lines, read_map, write_lines
from sparsekit.io.textgrid import read_intervals

log = logging.getLogger(__name__)

Lexicon = dict[str, list[tuple[str, ...]]]

UNKNOWN = "<unknown>"  # the label of what is none of the classes
DEFAULT_MIN_CONFIDENCE = 0.5  # of what a search reports
_CHANNEL_LETTERS = "ABCDEFGH"
_POSITION = re.compile(r"(.+)_([A-Z])")
_NUMBER = re.compile(r"[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?")
_CONFIDENCE = re.compile(r" \([01]\.[0-9]{2}\)\s*$")  # as find-units puts it after an Audacity label
_CMU_COMMENT = re.compile(r"^(\s*\S+(?:\s+[A-Z]{1,2}[012]?)+)\s+#\s.*")


class TimedLabel(NamedTuple):
    """A label from `start` to `end` seconds of a recording. `place` says where it was read, for messages.

    `channel` counts from 0, and is None where the file does not tell channels apart.
    """

    recording: str
    start: float
    end: float
    label: str
    place: str = ""
    channel: int | None = None
    confidence: float | None = None


def class_name(label: str) -> str:
    """One spelling for labels that look the same."""
    return unicodedata.normalize("NFC", "_".join(label.split()))


def _timed(recording: str, start: float, end: float, label: str, place: str) -> TimedLabel:
    if start < 0 or end < start:
        raise SparsekitError(f"{place}: '{label}' runs from {start:g} to {end:g} s; it must end after it starts")
    return TimedLabel(recording, start, end, class_name(label), place)


def _with_length(labels: list[TimedLabel], path: PathLike) -> list[TimedLabel]:
    empty = [unit for unit in labels if unit.end == unit.start]
    for unit in empty:
        log.warning("%s: '%s' in %s has zero length; skipped", unit.place, unit.label, unit.recording)
    if empty:
        log.warning("%s: skipped %d of %d labels", path, len(empty), len(labels))
    return [unit for unit in labels if unit.end > unit.start]


def channel_number(name: str, first: int = 1) -> int | None:
    """A channel from 0, for NIST's `A`, `B`... or for numerals that count from `first`."""
    if name.isdecimal():
        return max(int(name) - first, 0)
    return _CHANNEL_LETTERS.index(name.upper()) if len(name) == 1 and name.upper() in _CHANNEL_LETTERS else None


def read_ctm(path: PathLike) -> list[TimedLabel]:
    """Read `recording channel start duration label [confidence]`. Kaldi's word positions are dropped."""
    labels, channels = [], []
    for place, line in read_lines(path):
        fields = line.split()
        if fields[0].startswith(";;") or fields[2:4] == ["*", "*"]:
            continue
        if len(fields) < 5:
            raise SparsekitError(f"{place}: expected 'recording channel start duration label', found '{line[:80]}'")
        confidence = [word for word in fields[5:6] if word != "NA"]  # if it is no number, the label has a space
        start, duration, *_ = (parse_number(word, place) for word in fields[2:4] + confidence)
        labels.append(_timed(fields[0], start, start + duration, fields[4], place))
        channels.append(fields[1])
    labels = _with_channels(labels, channels)
    if _has_word_positions(labels):
        log.info("%s: dropping Kaldi's word positions (_B _I _E _S) from the labels", path)
        labels = [unit._replace(label=re.sub(r"(?<=.)_[BIES]$", "", unit.label)) for unit in labels]
    return _with_length(labels, path)


def _with_channels(labels: list[TimedLabel], names: list[str]) -> list[TimedLabel]:
    """Numerals count from 1 unless there is a 0. A lone `1`, `0` or `NA` only fills the column."""
    first = int("0" not in names)
    numbers = {name: channel_number(name, first) for name in set(names)}
    if len(numbers) == 1 and names[0].upper() != "A" and not numbers[names[0]]:
        return labels
    for unit, name in zip(labels, names, strict=True):
        if numbers[name] is None:
            raise SparsekitError(f"{unit.place}: the channel is '{name}'; write A, B... or 1, 2...")
    return [unit._replace(channel=numbers[name]) for unit, name in zip(labels, names, strict=True)]


def _has_word_positions(labels: list[TimedLabel]) -> bool:
    """Whether suffixes mark where phones stand in their words, and are not part of names such as `letter_B`.

    They do if they spell out words, or if, as in a CTM of chosen phones, all labels have one and several phones vary.
    """
    parts = {
        label: match.groups() for label in {unit.label for unit in labels} if (match := _POSITION.fullmatch(label))
    }
    positions_of = Counter(phone for phone, _ in parts.values())
    if len(positions_of) < 2 or not {position for _, position in parts.values()} <= set("BIES"):
        return False
    in_order = sorted(labels, key=lambda unit: (unit.recording, unit.channel or 0, unit.start))
    marks = " ".join(
        "".join(parts.get(unit.label, "  ")[1] for unit in units)
        for _, units in itertools.groupby(in_order, lambda unit: (unit.recording, unit.channel))
    )
    marked, in_words = len(marks.replace(" ", "")), sum(map(len, re.findall("BI*E|S", marks)))
    return in_words >= 0.9 * marked or (marked == len(labels) and sum(count > 1 for count in positions_of.values()) > 2)


def ctm_line(unit: TimedLabel) -> str:
    channel = "1" if unit.channel is None else _CHANNEL_LETTERS[unit.channel : unit.channel + 1] or unit.channel + 1
    line = (
        f"{unit.recording} {channel} {format_seconds(unit.start)} {format_seconds(unit.end - unit.start)} {unit.label}"
    )
    return line if unit.confidence is None else f"{line} {unit.confidence:.3f}"


def write_ctm(path: PathLike, labels: Iterable[TimedLabel]) -> None:
    write_lines(path, map(ctm_line, labels))


def read_audacity(path: Path) -> Iterator[TimedLabel]:
    """Read `start end label` in seconds. Points, frequency ranges and regions with no label are not units."""
    for place, line in read_lines(path):
        fields = line.split(maxsplit=2)
        if fields[0] == "\\":
            continue
        if len(fields) < 2:
            raise SparsekitError(f"{place}: expected 'start end label' with tabs between, found '{line[:80]}'")
        start, end = (parse_number(word.replace(",", "."), place) for word in fields[:2])
        if start != end and len(fields) == 3:
            yield _timed(path.stem, start, end, _CONFIDENCE.sub("", fields[2]), place)
        elif start != end:
            log.warning("%s: the region has no label; skipped", place)


def read_textgrid(path: Path, tier: str = "") -> list[TimedLabel]:
    """Read the labelled intervals of the named tier, or of the only interval tier."""
    labels = [_timed(path.stem, *interval, str(path)) for interval in read_intervals(path, tier) if interval[2]]
    return _with_length(labels, path)


def read_label_folder(folder: Path, tier: str = "") -> list[TimedLabel]:
    """Read every TextGrid and Audacity `.txt` under a folder; each is named after its recording."""
    files = walk_files(folder)
    grids = [file for file in files if file.suffix.lower() == ".textgrid"]
    if grids:  # then any .txt files beside them are transcripts
        return [label for file in grids for label in read_textgrid(file, tier)]
    return [label for file in files if file.suffix.lower() == ".txt" for label in read_audacity(file)]


def read_timed_labels(path: Path, tier: str = "") -> list[TimedLabel]:
    """Read a CTM, a TextGrid, an Audacity `.txt`, or a folder of the last two."""
    if path.is_dir():
        return read_label_folder(path, tier)
    if path.suffix.lower() == ".textgrid":
        return read_textgrid(path, tier)
    return list(read_audacity(path)) if path.suffix.lower() == ".txt" else read_ctm(path)


def read_predictions(path: PathLike) -> dict[str, str]:
    """Read `key label [probability]`."""
    labels = {}
    for key, value in read_map(path).items():
        if len(fields := value.split()) not in (1, 2) or not all(map(_NUMBER.fullmatch, fields[1:])):
            raise SparsekitError(f"{path}: {key} has '{value}'; give one label, and perhaps its probability")
        labels[key] = class_name(fields[0])
    return labels


def read_timit_labels(path: Path, recording: str) -> list[TimedLabel]:
    """Read a `.phn` file: `start end phone`, in samples at 16 kHz."""
    labels = []
    for place, line in read_lines(path):
        fields = line.split()
        if len(fields) != 3:
            raise SparsekitError(f"{place}: expected 'start end phone', found '{line[:80]}'")
        start, end = (parse_number(word, place) / 16000 for word in fields[:2])
        labels.append(_timed(recording, start, end, fields[2].lower(), place))
    return _with_length(labels, path)


def read_lexicon(path: PathLike) -> Lexicon:
    """Read `word phone phone ...`. A word may repeat, or end in `(2)` as in CMU's dictionaries.

    Probabilities before the phones are dropped: one in Kaldi's `lexiconp.txt`, and up to four in Montreal's.
    """
    lines = ((place, _CMU_COMMENT.sub(r"\1", unicodedata.normalize("NFC", line))) for place, line in read_lines(path))
    entries = [(place, line.split()) for place, line in lines if not line.lstrip().startswith(";;")]
    firsts = {fields[1] for _, fields in entries if fields[1:]}
    is_weighted = firsts == {"1"} or any(map(_is_decimal, firsts))
    lexicon: Lexicon = {}
    for place, (word, *fields) in entries:
        phones = tuple(fields[_count_probabilities(fields) :] if is_weighted else fields)
        if not phones:
            raise SparsekitError(f"{place}: '{word}' has no phones; separate word and phones with spaces or tabs")
        pronunciations = lexicon.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", word), [])
        if phones not in pronunciations:
            pronunciations.append(phones)
    return lexicon


def _is_decimal(field: str) -> bool:
    return not field.isdecimal() and bool(_NUMBER.fullmatch(field))


def _count_probabilities(fields: list[str]) -> int:
    """Whole numbers may be phones, as in SAMPA, so only a leading 1, or those among decimals, are probabilities."""
    numbers = list(itertools.takewhile(_NUMBER.fullmatch, fields[:4]))
    if any(map(_is_decimal, numbers[1:])):
        return len(numbers)
    return int(bool(numbers) and (numbers[0] == "1" or _is_decimal(numbers[0])))


def write_lexicon(path: PathLike, lexicon: Lexicon) -> None:
    write_lines(path, (f"{word} {' '.join(phones)}" for word in sorted(lexicon) for phones in lexicon[word]))
