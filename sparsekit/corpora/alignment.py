"""Times of words, phones and consonant-vowel units in a data directory, by forced alignment."""

import itertools
import logging
import unicodedata
from collections.abc import Iterator

import numpy as np

from sparsekit.corpora.frames import read_frames
from sparsekit.corpora.hindi import consonant_vowel_units
from sparsekit.corpora.monophones import Monophones
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import add_deltas, subtract_mean
from sparsekit.hmm.aligner import AlignedPhone, Graph, train_monophones
from sparsekit.io.datadir import DataDir
from sparsekit.io.labels import Lexicon, TimedLabel

log = logging.getLogger(__name__)

LEVELS = ("word", "phone", "cv")
MAX_UTTERANCE_SECONDS = 300
TRAINING_SECONDS = 3600  # more audio than this adds little to monophones


class Aligner:
    """Utterances that cannot be aligned are in `skipped`, each with the reason.

    The rate and the phones are those of `trained`, or else of the data and the lexicon.
    """

    def __init__(self, data: DataDir, lexicon: Lexicon, trained: Monophones | None = None) -> None:
        self._data, self._rate = data, trained.rate if trained else int(data.notes.get("sample_rate", 16000))
        self._front_end = Mfcc(sample_frequency=self._rate)
        in_lexicon = {phone for word in lexicon.values() for phones in word for phone in phones}
        self.phones = trained.phones if trained else ["", *sorted(in_lexicon)]
        numbers = {phone: number for number, phone in enumerate(self.phones)}
        known = {
            word: [[numbers[phone] for phone in phones] for phones in entry if all(map(numbers.__contains__, phones))]
            for word, entry in lexicon.items()
        }
        any_case = {word.casefold(): entry for word, entry in known.items()}
        self.words = {key: unicodedata.normalize("NFC", text).split() for key, text in data.table("text").items()}
        self.skipped: dict[str, str] = {}
        self._transcripts = {}
        for key, words in self.words.items():
            entries = [known.get(word) or any_case.get(word.casefold(), []) for word in words]
            if not words:
                self.skipped[key] = "has no transcript"
            elif float(data.table("utt2dur")[key]) > MAX_UTTERANCE_SECONDS:
                raise SparsekitError(
                    f"{data.path}: {key} is longer than the {MAX_UTTERANCE_SECONDS} s that the aligner takes; "
                    "cut it up with a segments file"
                )
            elif not all(entries):
                word = words[entries.index([])]
                lack = "the model lacks a phone of" if word.casefold() in any_case else "the lexicon lacks"
                self.skipped[key] = f"{lack} '{word}'"
            else:
                self._transcripts[key] = entries

    def _features(self, keys: list[str]) -> Iterator[tuple[str, np.ndarray]]:
        for key, cepstra in read_frames(self._data.subset(keys), self._front_end):
            yield key, add_deltas(subtract_mean(cepstra[:]))

    def train(self, seed: int) -> Monophones:
        rng = np.random.default_rng(seed)
        keys = rng.permutation(sorted(self._transcripts)).tolist()
        elapsed = np.cumsum([float(self._data.table("utt2dur")[key]) for key in keys])
        chosen = keys[: np.searchsorted(elapsed, TRAINING_SECONDS) + 1]
        features = {key: frames for key, frames in self._features(chosen) if len(frames)}
        if not features:
            reason = "".join(f" ({key}: {why})" for key, why in itertools.islice(self.skipped.items(), 1))
            raise SparsekitError(f"{self._data.path}: no utterance can be aligned{reason}; check text and the lexicon")
        graphs = [Graph(self._transcripts[key]) for key in features]
        states = train_monophones(list(features.values()), graphs, len(self.phones), rng)
        return Monophones(self.phones, self._rate, states)

    def align(self, model: Monophones, level: str) -> Iterator[list[TimedLabel]]:
        """Each utterance's units, in byte order."""
        for key, features in self._features(list(self._transcripts)):
            phones = Graph(self._transcripts[key]).align(model.states, features)
            if phones is None:
                self.skipped[key] = "is too short for its transcript"
            else:
                words = itertools.groupby(phones, lambda phone: phone.word)
                yield [unit for word, own in words for unit in self._units(key, word, list(own), level)]

    def _units(self, key: str, word: int, phones: list[AlignedPhone], level: str) -> list[TimedLabel]:
        front_end = self._front_end

        def seconds(frame: int) -> float:
            """Halfway between the centres of this frame and the one before."""
            return (frame * front_end.shift + (front_end.length - front_end.shift) / 2) / front_end.sample_frequency

        timed = [TimedLabel(key, seconds(each.start), seconds(each.end), self.phones[each.phone]) for each in phones]
        if level == "word":
            return [timed[0]._replace(end=timed[-1].end, label=self.words[key][word])]
        return timed if level == "phone" else list(consonant_vowel_units(timed))
