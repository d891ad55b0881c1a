"""From text to words, each with its pronunciations in the encoder's phones."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sparsekit.align.weak_forms import with_weak_forms
from sparsekit.corpora.espeak import espeak, espeak_lexicon
from sparsekit.corpora.hindi import hindi_lexicon, ipa_of_letter
from sparsekit.corpora.transcripts import plain_spelling, spoken_words
from sparsekit.encoder.phones import arpabet_of, from_arpabet, nearest_phones
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import Lexicon, read_lexicon
from sparsekit.io.streams import PathLike

log = logging.getLogger(__name__)

_MARKED = re.compile(r"(\[[^\[\]]{1,40}\]|<[^<>]{1,40}>|\{[^{}]{1,40}\})")  # [laughter], <noise>
_CUT_OFF = re.compile(r"\W*(\w[\w']*-)[^\w-]*")  # th-
_NOISE_PHONES = re.compile(r"sil|sp|spn|nsn|lau|oov|unk|\+.*\+", re.IGNORECASE)
_HAN, _KANA, _THAI = (
    "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f",
    "\u3041-\u3096\u30a1-\u30fa",
    "\u0e01-\u0e5b",
)
_JOINING_KANA = "ぁぃぅぇぉゃゅょゎっァィゥェォャュョヮッー"
_CHARACTER = re.compile(f"([{_HAN}]|[{_KANA}][{_JOINING_KANA}]*)")
# What espeak-ng would read as the names of letters: a script, the voices that can say it, and the way out.
_SCRIPTS = (
    (re.compile(f"[{_HAN}]"), ("cmn", "yue", "zh"), "pass --language=cmn or yue for Chinese; Japanese kanji need kana"),
    (re.compile(f"[{_KANA}]"), ("ja",), "pass --language=ja"),
    (re.compile(f"[{_THAI}]"), (), "it finds no words in Thai, so put spaces between them and pass --lexicon"),
)
_MOST_UNREADABLE = 0.1  # of a text's words; so few are taken as unknown sounds


class Phone(NamedTuple):
    """A phone as the lexicon spells it, and the encoder's phones that stand for it."""

    label: str
    numbers: tuple[int, ...]


class Word(NamedTuple):
    """With no pronunciation, it is an unknown sound."""

    label: str
    pronunciations: list[list[Phone]]


def given_lexicon(lexicon: PathLike | Lexicon | None) -> Lexicon:
    """What a parameter or an option names; empty if it names nothing."""
    return lexicon if isinstance(lexicon, dict) else read_lexicon(lexicon) if lexicon else {}


def phone_notation(lexicon: Lexicon) -> str:
    """`arpabet`, `ipa`, or nothing if the lexicon's phones are of a set that we cannot read."""
    entries = [(word, phones) for word, own in lexicon.items() for phones in own if not _is_noise(phones)]
    phones = {phone for _, own in entries for phone in own}
    if sum(map(bool, map(from_arpabet, phones))) >= 0.9 * len(phones) and any(len(phone) > 1 for phone in phones):
        return "arpabet"
    is_spelled = len(entries) > 20 and all(word.lower() == "".join(own).lower() for word, own in entries)
    is_plain = all(len(phone) == 1 for phone in phones) and not is_spelled
    readable = sum(bool(nearest_phones(phone)) and not re.search(r"^\d|[A-Z@{}]", phone) for phone in phones)
    return "ipa" if readable >= 0.9 * len(phones) and (is_plain or not "".join(phones).isascii()) else ""


def _is_noise(phones: tuple[str, ...]) -> bool:
    return all(map(_NOISE_PHONES.fullmatch, phones))


class Pronouncer:
    """Takes each word from the lexicon, or else from espeak-ng.

    With `in_devanagari`, espeak-ng's phones are Hindi's letters.
    """

    def __init__(self, language: str, lexicon: Lexicon | None = None, *, in_devanagari: bool = False) -> None:
        self._language, self._in_devanagari = "hi" if in_devanagari else language, in_devanagari
        self._listed = {plain_spelling(word): entry for word, entry in (lexicon or {}).items()}
        self._any_case = {word.casefold(): entry for word, entry in self._listed.items()}
        self._notation = "ipa" if in_devanagari or not self._listed else phone_notation(self._listed)
        if not self._notation:
            raise SparsekitError("the lexicon's phones are neither IPA nor ARPAbet; convert them, or leave it out")
        espeak().pronounce([], self._language)  # an unknown language fails here, once
        self._known: dict[str, Word] = {}
        self._supplied: set[str] = set()

    def words(self, text: str) -> list[Word]:
        """Refuses a text that espeak-ng cannot read."""
        tokens = list(self._tokens(plain_spelling(text)))
        missing = {token for token, is_word in tokens if is_word and not self._entry(token)}
        faults = {token: remedy for token in missing if (remedy := self._script_fault(token))}
        if sum(token in faults for token, _ in tokens) > _MOST_UNREADABLE * len(tokens):
            raise SparsekitError(f"espeak-ng's {self._language} cannot read '{min(faults)}'; {faults[min(faults)]}")
        self._known |= {token: Word(token, []) for token in faults}
        self._supply(missing - self._known.keys())
        if self._listed:
            self._supplied |= missing
        for token in {token for token, is_word in tokens if is_word} - self._known.keys():
            self._known[token] = self._word(token, self._entry(token), self._ipa_of)
        return [self._known[token] if is_word else Word(token, []) for token, is_word in tokens]

    def log_supplied(self) -> None:
        if self._supplied:
            log.warning("The lexicon lacks these words, so espeak-ng says them: %s", " ".join(sorted(self._supplied)))

    def _entry(self, token: str) -> list[tuple[str, ...]]:
        return self._listed.get(token) or self._any_case.get(token.casefold(), [])

    def _tokens(self, text: str) -> Iterator[tuple[str, bool]]:
        """Each token, and whether it is a word rather than a marked or broken sound."""
        for number, part in enumerate(_MARKED.split(text)):
            for token in ["_".join(part.split())] if number % 2 else part.split():
                if self._entry(token):
                    yield token, True
                elif number % 2 or (cut := _CUT_OFF.fullmatch(token)):
                    yield token if number % 2 else cut[1], False  # type: ignore[index]
                else:
                    for word in spoken_words(token, lambda word: bool(self._entry(word))):
                        pieces = (
                            [word]
                            if self._entry(word)
                            else spoken_words(_CHARACTER.sub(r" \1 ", word), lambda _: False)
                        )
                        yield from ((piece, True) for piece in pieces if self._entry(piece) or _is_read(piece))

    def _script_fault(self, token: str) -> str:
        voice = self._language.lower().partition("-")[0]
        return next((remedy for script, voices, remedy in _SCRIPTS if script.search(token) and voice not in voices), "")

    def _supply(self, tokens: set[str]) -> None:
        if not tokens:
            return
        if self._in_devanagari:
            found = hindi_lexicon(tokens)
        else:
            found = with_weak_forms(espeak_lexicon(tokens, self._language), self._language)
        for token in tokens:
            word = self._word(token, found.get(token, []), ipa_of_letter if self._in_devanagari else str)
            if self._notation == "arpabet":  # so that all phones are in the lexicon's own notation
                entry = [
                    [Phone(arpabet_of(n), (n,)) for each in own for n in each.numbers] for own in word.pronunciations
                ]
                word = Word(token, entry)
            self._known[token] = word

    def _ipa_of(self, phone: str) -> str:
        return from_arpabet(phone) if self._notation == "arpabet" else ipa_of_letter(phone)

    @staticmethod
    def _word(token: str, entry: list[tuple[str, ...]], ipa_of: Callable[[str], str]) -> Word:
        spoken = ([Phone(phone, nearest_phones(ipa_of(phone))) for phone in own] for own in entry if not _is_noise(own))
        return Word(token, [known for own in spoken if (known := [phone for phone in own if phone.numbers])])


def _is_read(token: str) -> bool:
    """Whether it is more than ornament, such as a row of asterisks or a note of music."""
    return any(unicodedata.category(each)[0] in "LN" or each in "&%@+=$€£" for each in token)
