"""What every layout is read into: a data directory of utterances, and whatever else the corpus brings."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import Lexicon, TimedLabel, write_ctm, write_lexicon

LABELS_FILE = "labels.ctm"
LEXICON_FILE = "lexicon.txt"
SYNTHETIC = "synthetic-demo"


class Utterance(NamedTuple):
    """One audio file. `name` is what the corpus and its label files call it; `part` its side of an official split."""

    key: str
    name: str
    audio: Path
    speaker: str
    text: str = ""
    part: str = ""
    gender: str = ""
    region: str = ""


@dataclass
class Corpus:
    data: DataDir
    labels: list[TimedLabel] = field(default_factory=list)
    lexicon: Lexicon = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        self.data.write(folder)
        if self.labels:
            write_ctm(folder / LABELS_FILE, sorted(self.labels))
        if self.lexicon:
            write_lexicon(folder / LEXICON_FILE, self.lexicon)


def data_from(name: str, root: Path, utterances: Iterable[Utterance]) -> DataDir:
    """Make the tables. An optional one is kept only if it has a value for every entry."""
    found: dict[str, Utterance] = {}
    for utterance in utterances:
        earlier = found.setdefault(utterance.key, utterance)
        if earlier != utterance:
            raise SparsekitError(f"{earlier.audio} and {utterance.audio} are both {utterance.key}; keep one copy")
    optional = {
        "utt2part": {key: each.part for key, each in found.items()},
        "spk2gender": {each.speaker: each.gender for each in found.values()},
        "spk2region": {each.speaker: each.region for each in found.values()},
    }
    tables = {
        "wav.scp": {key: os.path.abspath(each.audio) for key, each in found.items()},
        "utt2spk": {key: each.speaker for key, each in found.items()},
        "utt2name": {key: each.name for key, each in found.items()},
        "text": {key: " ".join(each.text.split()) for key, each in found.items()},
    }
    return DataDir(
        tables | {name: table for name, table in optional.items() if all(table.values())}, {"corpus": name}, root
    )


def corpus_name(path: Path) -> str:
    """For a user's own data: one word, from its folder's or file's name."""
    return "_".join(path.resolve().name.split())


def gender_of(speaker: str) -> str:
    """For the corpora whose speaker ids start with m or f."""
    return speaker[0] if speaker[0] in "mf" else ""
