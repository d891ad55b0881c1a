"""LibriSpeech (Panayotov and others, 2015): SPEAKER/CHAPTER/SPEAKER-CHAPTER-NUMBER.flac, and their transcripts."""

import re
from pathlib import Path

from sparsekit.corpora.corpus import Corpus, Utterance, data_from
from sparsekit.io.text import read_map

CHAPTERS = "utt2chapter"


def _is_utterance(file: Path) -> bool:
    name = re.fullmatch(r"(\d+)-(\d+)-\d+\.(flac|wav)", file.name)
    return name is not None and name[2] == file.absolute().parent.name


def has_chapters(root: Path) -> bool:
    """Whether a corpus or a data directory says which recording session each utterance is from."""
    if (root / "utt2spk").is_file():
        return (root / CHAPTERS).is_file()
    return any(map(_is_utterance, root.rglob("*-*-*.*")))


def read_librispeech(root: Path, files: list[Path]) -> Corpus | None:
    recordings = {file.with_suffix(""): file for file in sorted(filter(_is_utterance, files), reverse=True)}
    if not recordings:
        return None
    texts = {key: text for file in files if file.name.endswith(".trans.txt") for key, text in read_map(file).items()}
    utterances = (
        Utterance(file.stem, file.stem, file, file.stem.split("-")[0], texts.get(file.stem, ""))
        for file in recordings.values()
    )
    data = data_from("librispeech", root, utterances)
    data.tables[CHAPTERS] = {key: key.split("-")[1] for key in data.utt2spk}
    return Corpus(data)
