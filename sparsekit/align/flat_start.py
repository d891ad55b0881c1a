"""Forced alignment by monophones, which train-aligner learns from the speech itself, in any set of phones."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sparsekit.align.digital_silence import sounding_spans
from sparsekit.align.monophones import Monophones
from sparsekit.align.transcribed import Aligned, Transcribed, units_of_word
from sparsekit.corpora.espeak import espeak_lexicon
from sparsekit.corpora.hindi import hindi_lexicon
from sparsekit.corpora.transcripts import plain_spelling, spoken_words
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import add_deltas, subtract_mean
from sparsekit.hmm.aligner import AlignedPhone, Graph, train_monophones
from sparsekit.io.labels import Lexicon, TimedLabel

MAX_UTTERANCE_SECONDS = 300
MIN_TRAINING_SECONDS = 30
TRAINING_SECONDS = 3600  # more audio than this adds little to monophones


def lexicon_for(texts: Iterable[str], language: str, level: str) -> Lexicon:
    """espeak-ng's pronunciations of the words. Consonant-vowel units are always Hindi's."""
    words = {word for text in texts for word in spoken_words(text, lambda word: False)}
    return hindi_lexicon(words) if level == "cv" else espeak_lexicon(words, language)


class MonophoneAligner:
    """Trains on transcribed speech at `rate`, unless it is given a `trained` model, and aligns it.

    The phones are those of `trained`, or else of the lexicon.
    """

    def __init__(self, speech: Transcribed, rate: int, lexicon: Lexicon, trained: Monophones | None = None) -> None:
        self._speech, self._rate, self._model = speech, trained.rate if trained else rate, trained
        self._front_end = Mfcc(sample_frequency=self._rate)
        in_lexicon = {phone for word in lexicon.values() for phones in word for phone in phones}
        self.phones = trained.phones if trained else ["", *sorted(in_lexicon)]
        numbers = {phone: number for number, phone in enumerate(self.phones)}
        known = {
            plain_spelling(word): [
                [numbers[phone] for phone in phones] for phones in entry if set(phones) <= numbers.keys()
            ]
            for word, entry in lexicon.items()
        }
        any_case = {word.casefold(): entry for word, entry in known.items()}
        self.words = {
            key: spoken_words(text, lambda word: word.casefold() in any_case) for key, text in speech.texts.items()
        }
        self.skipped: dict[str, str] = {}
        self._transcripts = {}
        for key, words in self.words.items():
            entries = [known.get(word) or any_case.get(word.casefold(), []) for word in words]
            if not words:
                self.skipped[key] = "has no transcript"
            elif speech.seconds[key] > MAX_UTTERANCE_SECONDS:
                raise SparsekitError(
                    f"{speech.name}: {key} is longer than the {MAX_UTTERANCE_SECONDS} s that monophones take; "
                    "cut it up with a segments file, or align it with the shipped model"
                )
            elif not all(entries):
                word = words[entries.index([])]
                lack = "the model lacks a phone of" if word.casefold() in any_case else "the lexicon lacks"
                self.skipped[key] = f"{lack} '{word}'"
            else:
                self._transcripts[key] = entries

    def _features(self, keys: list[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each utterance's features without its digital silence, and the first sample of each frame."""
        front_end = self._front_end
        for key, rows in self._speech.read(keys, self._rate):
            samples = rows[:]
            spans = sounding_spans(samples, self._rate) or [(0, 0)]
            cepstra = np.concatenate([front_end.compute(samples[start:end]) for start, end in spans])
            firsts = [start + front_end.shift * np.arange(front_end.whole_frames(end - start)) for start, end in spans]
            yield key, add_deltas(subtract_mean(cepstra)), np.concatenate(firsts)

    def train(self, seed: int) -> Monophones:
        rng = np.random.default_rng(seed)
        keys = rng.permutation(sorted(self._transcripts)).tolist()
        elapsed = np.cumsum([self._speech.seconds[key] for key in keys])
        chosen = keys[: np.searchsorted(elapsed, TRAINING_SECONDS) + 1]
        features = {key: frames for key, frames, _ in self._features(chosen) if len(frames)}
        if not features:
            reason = "".join(f" ({key}: {why})" for key, why in itertools.islice(self.skipped.items(), 1))
            raise SparsekitError(
                f"{self._speech.name}: no utterance can be aligned{reason}; check text and the lexicon"
            )
        if (seconds := sum(self._speech.seconds[key] for key in features)) < MIN_TRAINING_SECONDS:
            raise SparsekitError(
                f"{self._speech.name}: {seconds:.0f} s of speech are too few to train an aligner on; give "
                f"{MIN_TRAINING_SECONDS} s or more, or use the shipped model, with a lexicon in IPA or ARPAbet or none"
            )
        graphs = [Graph(self._transcripts[key]) for key in features]
        states = train_monophones(list(features.values()), graphs, len(self.phones), rng)
        self._model = Monophones(self.phones, self._rate, states)
        return self._model

    def align(self, levels: Sequence[str]) -> Iterator[Aligned]:
        model = self._model
        assert model, "train first"
        for key, features, firsts in self._features(list(self._transcripts)):
            phones = Graph(self._transcripts[key]).align(model.states, features)
            if phones is None:
                self.skipped[key] = "is too short for its transcript, or silent"
            else:
                words = [(word, list(own)) for word, own in itertools.groupby(phones, lambda phone: phone.word)]
                yield (
                    key,
                    {
                        level: [unit for each in words for unit in self._units(key, *each, firsts, level)]
                        for level in levels
                    },
                )

    def _units(
        self, key: str, word: int, phones: list[AlignedPhone], firsts: np.ndarray, level: str
    ) -> list[TimedLabel]:
        shift, length = self._front_end.shift, self._front_end.length
        # No word holds a pause, so one that reaches across digital silence keeps only its longest part.
        frames = np.arange(phones[0].start, phones[-1].end)
        part = max(np.split(frames, np.flatnonzero(np.diff(firsts[frames]) > shift) + 1), key=len)

        def seconds(frame: int) -> float:
            """Halfway between the centres of this frame and the one before."""
            frame = min(max(frame, part[0]), part[-1] + 1)
            return float(firsts[part[0]] + (frame - part[0]) * shift + (length - shift) / 2) / self._rate

        timed = [TimedLabel(key, seconds(each.start), seconds(each.end), self.phones[each.phone]) for each in phones]
        timed = [each for each in timed if each.end > each.start]
        return units_of_word(self.words[key][word], timed, level)
