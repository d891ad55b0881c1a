"""What either aligner takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from sparsekit.corpora.hindi import consonant_vowel_units
from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import read_utterances
from sparsekit.io.labels import TimedLabel
from sparsekit.io.long_arrays import Rows
from sparsekit.io.spool import gather

LEVELS = ("word", "phone", "cv")

Aligned = tuple[str, dict[str, list[TimedLabel]]]  # an utterance's key, and its units at each level


class Transcribed(NamedTuple):
    """Utterances by key. `read` streams the samples of some, at a rate. `name` stands for them all in messages."""

    name: str
    texts: Mapping[str, str]
    seconds: Mapping[str, float]
    read: Callable[[list[str], int], Iterable[tuple[str, Rows]]]

    @classmethod
    def of_data(cls, data: DataDir) -> Self:
        def read(keys: list[str], rate: int) -> Iterator[tuple[str, Rows]]:
            return ((key, gather(blocks)) for key, blocks in read_utterances(data.subset(keys), rate))

        seconds = {key: float(value) for key, value in data.table("utt2dur").items()}
        return cls(str(data.path), data.table("text"), seconds, read)


class Aligner(Protocol):
    """Utterances that cannot be aligned are in `skipped`, with the reason."""

    skipped: dict[str, str]

    def align(self, levels: Sequence[str]) -> Iterator[Aligned]: ...


def units_of_word(label: str, phones: list[TimedLabel], level: str) -> list[TimedLabel]:
    """One word's units. A unit of several phones has their mean confidence."""
    if level == "phone":
        return phones
    units = [phones[0]._replace(end=phones[-1].end, label=label)] if level == "word" else consonant_vowel_units(phones)
    if phones[0].confidence is None:
        return list(units)
    return [
        unit._replace(
            confidence=float(np.mean([each.confidence or 0 for each in phones if unit.start <= each.start < unit.end]))
        )
        for unit in units
    ]
