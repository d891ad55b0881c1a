"""ISOLET and TI46: one spoken letter a file, named in the file's name."""

import re
from pathlib import Path

from sparsekit.corpora.corpus import Corpus, Utterance, data_from, gender_of

_ISOLET_NAME = re.compile(r"([mf]\w+)-([a-z])([12])\b.*\.(?:wav|sph|flac)")
_TI46_NAME = re.compile(r"0([a-z])([mf][1-8])s[e1-8]t\d\.(?:wav|sph|flac)")


def read_isolet(root: Path, files: list[Path]) -> Corpus | None:
    """Sets 1 to 4 train and set 5 tests."""
    utterances = []
    for file in files:
        if match := _ISOLET_NAME.fullmatch(file.name.lower()):
            speaker, letter, take = match.groups()
            sets = re.findall(r"isolet([1-5])", "/".join(file.absolute().parts[-3:-1]).lower())
            part = ("test" if sets[-1] == "5" else "train") if sets else ""
            key = f"{speaker}-{letter}{take}"
            utterances.append(Utterance(key, file.stem, file, speaker, letter.upper(), part, gender_of(speaker)))
    return Corpus(data_from("isolet", root, utterances)) if utterances else None


def read_ti46(root: Path, files: list[Path]) -> Corpus | None:
    """The letters only. Its own split has the same speakers on both sides."""
    utterances = []
    for file in files:
        if match := _TI46_NAME.fullmatch(file.name.lower()):
            letter, speaker = match.groups()
            half = file.absolute().parent.parent.name.lower()
            key, part = f"{speaker}-{file.stem.lower()}", half if half in ("train", "test") else ""
            utterances.append(Utterance(key, file.stem, file, speaker, letter.upper(), part, gender_of(speaker)))
    return Corpus(data_from("ti46", root, utterances)) if utterances else None
