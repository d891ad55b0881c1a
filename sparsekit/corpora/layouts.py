"""Recognising a corpus by its files, and measuring its audio."""

import logging
import os
from collections import Counter
from pathlib import Path

from sparsekit.corpora.alphabets import read_isolet, read_ti46
from sparsekit.corpora.an4 import read_an4
from sparsekit.corpora.common_voice import read_common_voice
from sparsekit.corpora.corpus import LABELS_FILE, LEXICON_FILE, Corpus
from sparsekit.corpora.recordings import open_recording, segment_bounds
from sparsekit.corpora.timit import read_timit
from sparsekit.errors import SparsekitError, located
from sparsekit.io.datadir import DataDir, format_segment
from sparsekit.io.datadir_checks import load_data_dir
from sparsekit.io.labels import read_ctm, read_lexicon
from sparsekit.io.streams import is_plain_file, walk_files
from sparsekit.io.text import format_seconds

log = logging.getLogger(__name__)

# A reader returns None for a folder that is not in its layout.
LAYOUTS = {
    "TIMIT": read_timit,
    "Common Voice": read_common_voice,
    "AN4": read_an4,
    "ISOLET": read_isolet,
    "TI46": read_ti46,
}
MAX_WORKING_RATE = 16000


def read_corpus(root: Path) -> Corpus:
    if not root.is_dir():
        raise SparsekitError(f"{root}: is not a folder; check the path")
    if (root / "utt2spk").is_file() or (root / "wav.scp").is_file():
        return _read_data_dir(root)
    files = walk_files(root)
    for read in LAYOUTS.values():
        if corpus := read(root, files):
            return corpus
    raise SparsekitError(f"{root}: is not a Kaldi data directory, nor laid out as {', '.join(LAYOUTS)}; check the path")


def _read_data_dir(root: Path) -> Corpus:
    data = load_data_dir(root).without_features()
    data.notes.setdefault("corpus", "_".join(root.resolve().name.split()))
    waves = data.table("wav.scp")
    waves.update({key: os.path.abspath(value) for key, value in waves.items() if is_plain_file(value)})
    labels, lexicon = root / LABELS_FILE, root / LEXICON_FILE
    return Corpus(data, read_ctm(labels) if labels.exists() else [], read_lexicon(lexicon) if lexicon.exists() else {})


def measure_audio(data: DataDir, sample_rate: int = 0) -> tuple[DataDir, list[str]]:
    """Open every recording, and return the data with durations and a working rate, and the empty utterances.

    Without a `sample_rate`, the working rate is the commonest one, and at most 16 kHz.
    """
    sizes, stereo = {}, 0
    for key, value in data.tables["wav.scp"].items():
        if not (os.path.isfile(value) and os.path.getsize(value) == 0):
            with located(f"{data.path}: {key}"):
                audio = open_recording(value)
            if audio.length:
                sizes[key], stereo = (audio.length, audio.rate), stereo + (audio.channels > 1)
    empty = [key for key, segment in data.segments.items() if segment.recording not in sizes]
    if len(empty) == len(data.utt2spk):
        raise SparsekitError(f"{data.path}: has no audio that is not empty; copy the corpus again")
    data = data.subset(data.utt2spk.keys() - empty)
    data.tables["utt2dur"] = {}
    for key, segment in data.segments.items():
        length, rate = sizes[segment.recording]
        with located(f"{data.path}/segments: {key}"):
            start, end = segment_bounds(segment, length, rate)
        data.tables["utt2dur"][key] = format_seconds(max(end - start, 1) / rate)
        if "segments" in data.tables and (segment.end == -1 or segment.end > length / rate):
            data.tables["segments"][key] = format_segment(segment._replace(end=length / rate))
    rates = Counter(rate for _, rate in sizes.values())
    working = sample_rate or min(max(rates, key=lambda rate: (rates[rate], rate)), MAX_WORKING_RATE)
    data.notes["sample_rate"] = str(working)
    if rates[working] < len(sizes):
        log.info("%d of %d recordings will be resampled to %d Hz", len(sizes) - rates[working], len(sizes), working)
    if stereo:
        log.warning("%d recordings have several channels; the first is used, unless segments names another", stereo)
    return data, empty
