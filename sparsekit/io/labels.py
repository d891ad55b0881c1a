"""Timed labels (CTM, TextGrid, Audacity, TIMIT) and lexicons."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike, walk_files
from sparsekit.io.text import format_seconds, parse_number, read_lines, write_lines

log = logging.getLogger(__name__)

Lexicon = dict[str, list[tuple[str, ...]]]


class TimedLabel(NamedTuple):
    """A label from `start` to `end` seconds of a recording. `place` says where it was read, for messages."""

    recording: str
    start: float
    end: float
    label: str
    place: str = ""


def _timed(recording: str, start: float, end: float, label: str, place: str) -> TimedLabel:
    if start < 0 or end <= start:
        raise SparsekitError(f"{place}: '{label}' runs from {start:g} to {end:g} s; it must end after it starts")
    return TimedLabel(recording, start, end, unicodedata.normalize("NFC", "_".join(label.split())), place)


def read_ctm(path: PathLike) -> list[TimedLabel]:
    """Read `recording channel start duration label [confidence]`, dropping Kaldi's `_B _I _E _S` suffixes."""
    labels = []
    for place, line in read_lines(path):
        fields = line.split()
        if fields[0].startswith(";;") or fields[2:4] == ["*", "*"]:
            continue
        if len(fields) < 5:
            raise SparsekitError(f"{place}: expected 'recording channel start duration label', found '{line[:80]}'")
        confidence = [word for word in fields[5:6] if word != "NA"]  # if it is no number, the label has a space
        start, duration, *_ = (parse_number(word, place) for word in fields[2:4] + confidence)
        labels.append(_timed(fields[0], start, start + duration, re.sub(r"(?<=.)_[BIES]$", "", fields[4]), place))
    return labels


def write_ctm(path: PathLike, labels: Iterable[TimedLabel]) -> None:
    lines = (
        f"{recording} 1 {format_seconds(start)} {format_seconds(end - start)} {label}"
        for recording, start, end, label, _ in labels
    )
    write_lines(path, lines)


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
            yield _timed(path.stem, start, end, fields[2], place)
        elif start != end:
            log.warning("%s: the region has no label; skipped", place)


def read_textgrid(path: Path, tier: str = "") -> Iterator[TimedLabel]:
    """Read the labelled intervals of the named tier, or of the only interval tier."""
    from praatio import textgrid

    try:
        grid = textgrid.openTextgrid(str(path), False, reportingMode="silence", duplicateNamesMode="rename")
    except Exception as error:  # praatio lets its parser's own errors through
        raise SparsekitError(f"{path}: is not a TextGrid in text form ({error}); save it again from Praat") from None
    tiers = [each for each in grid.tiers if isinstance(each, textgrid.IntervalTier)]
    chosen = [each for each in tiers if not tier or each.name.casefold() == tier.casefold()]
    if len(chosen) != 1:
        names = ", ".join(each.name for each in tiers) or "none"
        raise SparsekitError(f"{path}: its interval tiers are: {names}; name one with --tier")
    for start, end, label in chosen[0].entries:
        yield _timed(path.stem, start, end, label, str(path))


def read_label_folder(folder: Path, tier: str = "") -> list[TimedLabel]:
    """Read every TextGrid and Audacity `.txt` under a folder; each is named after its recording."""
    files = walk_files(folder)
    grids = [file for file in files if file.suffix.lower() == ".textgrid"]
    if grids:  # then any .txt files beside them are transcripts
        return [label for file in grids for label in read_textgrid(file, tier)]
    return [label for file in files if file.suffix.lower() == ".txt" for label in read_audacity(file)]


def read_timit_labels(path: Path, recording: str) -> Iterator[TimedLabel]:
    """Read a `.phn` file: `start end phone`, in samples at 16 kHz."""
    for place, line in read_lines(path):
        fields = line.split()
        if len(fields) != 3:
            raise SparsekitError(f"{place}: expected 'start end phone', found '{line[:80]}'")
        start, end = (parse_number(word, place) / 16000 for word in fields[:2])
        yield _timed(recording, start, end, fields[2].lower(), place)


def read_lexicon(path: PathLike) -> Lexicon:
    """Read `word phone phone ...`. A word may repeat, or end in `(2)` as in CMU's dictionaries."""
    lexicon: Lexicon = {}
    for place, line in read_lines(path):
        word, *phones = unicodedata.normalize("NFC", line).split()
        if word.startswith(";;"):
            continue
        if not phones:
            raise SparsekitError(f"{place}: '{word}' has no phones; separate word and phones with spaces or tabs")
        pronunciations = lexicon.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", word), [])
        if tuple(phones) not in pronunciations:
            pronunciations.append(tuple(phones))
    return lexicon


def write_lexicon(path: PathLike, lexicon: Lexicon) -> None:
    write_lines(path, (f"{word} {' '.join(phones)}" for word in sorted(lexicon) for phones in lexicon[word]))
