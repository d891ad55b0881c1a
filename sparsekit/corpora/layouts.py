"""Recognising a corpus by its files, and measuring its audio."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sparsekit.corpora.alphabets import read_isolet, read_ti46
from sparsekit.corpora.an4 import read_an4
from sparsekit.corpora.clips import read_class_folders, read_clip_sheet
from sparsekit.corpora.common_voice import read_common_voice, read_spontaneous_speech
from sparsekit.corpora.corpus import Corpus, corpus_name
from sparsekit.corpora.librispeech import read_librispeech
from sparsekit.corpora.timit import read_timit
from sparsekit.data.datadir import DataDir, format_segment
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.recordings import open_recording, segment_bounds
from sparsekit.errors import SparsekitError, located, some_of
from sparsekit.io.audio import Audio, PcmWave
from sparsekit.io.streams import is_plain_file, walk_files
from sparsekit.io.text import format_seconds

log = logging.getLogger(__name__)

# A reader returns None for a folder that is not in its layout.
LAYOUTS = {
    "TIMIT": read_timit,
    "Common Voice": read_common_voice,
    "Common Voice Spontaneous Speech": read_spontaneous_speech,
    "AN4": read_an4,
    "LibriSpeech": read_librispeech,
    "ISOLET": read_isolet,
    "TI46": read_ti46,
}
MAX_WORKING_RATE = 16000
MAX_DAMAGED_SHARE = 0.05


def is_data_dir(path: Path) -> bool:
    return (path / "utt2spk").is_file() or (path / "wav.scp").is_file()


def recognise_layout(root: Path, files: list[Path]) -> Corpus | None:
    """Read a folder that is laid out as one of the named corpora."""
    return next(filter(None, (read(root, files) for read in LAYOUTS.values())), None)


def read_corpus(root: Path) -> Corpus:
    """Read a named corpus, a Kaldi data directory, a folder of class folders, or a CSV or TSV file."""
    if root.is_file():
        return Corpus(read_clip_sheet(root))
    if not root.is_dir():
        raise SparsekitError(f"{root}: is not a folder or a file; check the path")
    if is_data_dir(root):
        return _read_data_dir(root)
    files = walk_files(root)
    if corpus := recognise_layout(root, files) or read_class_folders(root, files):
        return corpus
    raise SparsekitError(
        f"{root}: is not a Kaldi data directory, nor laid out as {', '.join(LAYOUTS)}; "
        "put each class's clips in a folder of its own there, or give a CSV with the columns path and label"
    )


def _read_data_dir(root: Path) -> Corpus:
    data = load_data_dir(root).without_features()
    data.notes.setdefault("corpus", corpus_name(root))
    waves = data.table("wav.scp")
    waves.update({key: os.path.abspath(value) for key, value in waves.items() if is_plain_file(value)})
    return Corpus(data)


def _checked_recording(value: str) -> Audio:
    """A compressed file may be damaged anywhere, and only decoding it shows that."""
    audio = open_recording(value)
    if is_plain_file(value) and not isinstance(audio, PcmWave):
        for _ in audio.blocks():
            pass
    return audio


def measure_audio(data: DataDir, sample_rate: int = 0, *, skip_damaged: bool = False) -> tuple[DataDir, dict[str, str]]:
    """Open every recording. Return the data with durations and a working rate, and why each other utterance is out.

    Without a `sample_rate`, the working rate is the commonest one, and at most 16 kHz. Empty audio is always left out.
    With `skip_damaged`, so are unreadable recordings and segments past their end: one of each, or up to 5%.
    """
    sizes, stereo, damaged, misplaced = {}, 0, dict[str, str](), dict[str, str]()

    @contextmanager
    def noting(faults: dict[str, str], key: str, place: str, total: int) -> Iterator[None]:
        try:
            with located(f"{place}: {key}"):
                yield
        except SparsekitError as error:
            faults[key] = str(error).removeprefix(f"{place}: {key}: ")
            if not skip_damaged or total == 1:
                raise
            if len(faults) > max(1, MAX_DAMAGED_SHARE * total):
                count = f"with {some_of(list(faults)[:-1])}, that is over {MAX_DAMAGED_SHARE:.0%} of {total}"
                raise SparsekitError(f"{error} ({count})") from None

    for key, value in data.tables["wav.scp"].items():
        if not (os.path.isfile(value) and os.path.getsize(value) == 0):
            with noting(damaged, key, str(data.path), len(data.tables["wav.scp"])):
                audio = _checked_recording(value) if skip_damaged else open_recording(value)
                if audio.length:
                    sizes[key], stereo = (audio.length, audio.rate), stereo + (audio.channels > 1)
    skipped, durations, clipped = {}, {}, {}
    for key, segment in data.segments.items():
        if segment.recording not in sizes:
            skipped[key] = damaged.get(segment.recording, "its audio is empty")
            continue
        length, rate = sizes[segment.recording]
        with noting(misplaced, key, f"{data.path}/segments", len(data.utt2spk)):
            start, end = segment_bounds(segment, length, rate)
            durations[key] = format_seconds(max(end - start, 1) / rate)
            if "segments" in data.tables and (segment.end == -1 or segment.end > length / rate):
                clipped[key] = format_segment(segment._replace(end=length / rate))
    if not durations:
        raise SparsekitError(f"{data.path}: has no audio that is whole and not empty; copy the corpus again")
    data = data.subset(durations)
    data.tables["utt2dur"] = durations
    data.tables.get("segments", {}).update(clipped)
    rates = Counter(rate for _, rate in sizes.values())
    working = sample_rate or min(max(rates, key=lambda rate: (rates[rate], rate)), MAX_WORKING_RATE)
    data.notes["sample_rate"] = str(working)
    if rates[working] < len(sizes):
        log.info("%d of %d recordings will be resampled to %d Hz", len(sizes) - rates[working], len(sizes), working)
    if stereo:
        log.warning("%d recordings have several channels; the first is used, unless segments names another", stereo)
    return data, skipped | misplaced
