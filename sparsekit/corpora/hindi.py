"""Hindi pronunciations and consonant-vowel units, in Devanagari. espeak-ng decides which schwas are silent."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from sparsekit.corpora.espeak import espeak_lexicon
from sparsekit.io.labels import Lexicon, TimedLabel

# ruff: noqa: RUF001 (IPA letters are meant)
_CONSONANTS = dict(
    pair.split("=")
    for pair in (  # noqa: SIM905
        "k=क kʰ=ख ɡ=ग ɡʰ=घ ŋ=ङ c=च cʰ=छ ɟ=ज ɟʰ=झ ɲ=ञ ʈ=ट ʈʰ=ठ ɖ=ड ɖʰ=ढ ɳ=ण t=त tʰ=थ d=द dʰ=ध n=न p=प pʰ=फ b=ब bʰ=भ m=म "
        "j=य ɾ=र r=र l=ल ɭ=ळ ʋ=व w=व v=व ʃ=श ʂ=ष s=स h=ह q=क़ x=ख़ ɣ=ग़ z=ज़ r.=ड़ f=फ़"
    ).split()
)
_VOWELS = {"ʌ": "अ", "ə": "अ", "a": "आ", "ɪ": "इ", "i": "ई", "ʊ": "उ", "u": "ऊ", "e": "ए", "ɛ": "ऐ", "o": "ओ", "ɔ": "औ"}
_VOWEL_SIGNS = dict(zip("अआइईउऊएऐओऔ", ["", *"ािीुूेैोौ"], strict=True))
_SOUNDS = {letter: phone for phone, letter in reversed((_CONSONANTS | _VOWELS).items())} | {"ढ़": "ɾ"}


def is_devanagari(word: str) -> bool:
    return any("\u0900" <= character <= "\u097f" for character in word)


def _letter(phone: str) -> str:
    """Length, nasality and doubling are dropped. A sound that Hindi lacks keeps its IPA name."""
    plain = unicodedata.normalize("NFD", phone).replace("\u0303", "").replace("ː", "")
    half = plain[: len(plain) // 2]
    plain = half if plain == 2 * half else plain
    return _CONSONANTS.get(plain) or _VOWELS.get(plain) or phone


def ipa_of_letter(letter: str) -> str:
    """The sound of one of `hindi_lexicon`'s phones. Any other phone is given back."""
    return _SOUNDS.get(letter, letter)


def hindi_lexicon(words: Iterable[str]) -> Lexicon:
    """Pronunciations whose phones are Devanagari letters."""
    lexicon: Lexicon = {}
    for word, (phones,) in espeak_lexicon(words, "hi").items():
        letters = " ".join(map(_letter, phones)).replace("ड़ ह", "ढ़").split()
        lexicon[word] = [tuple(letter for letter, _ in itertools.groupby(letters))]
    return lexicon


def consonant_vowel_units(phones: Sequence[TimedLabel]) -> Iterator[TimedLabel]:
    """Join each consonant of one word with the vowel straight after it."""
    for first, second in itertools.pairwise(phones):
        if second.label in _VOWEL_SIGNS and first.label not in _VOWEL_SIGNS and is_devanagari(first.label):
            yield first._replace(end=second.end, label=first.label + _VOWEL_SIGNS[second.label])


def romanised(label: str) -> str:
    """Devanagari spelled from its letters' Unicode names, for readers whose machine has no font for it."""
    spelling = ""
    for name in (unicodedata.name(character, "") for character in label):
        if "VOWEL SIGN" in name or "VIRAMA" in name:
            spelling = spelling.removesuffix("A")
        if "LETTER" in name or "VOWEL SIGN" in name:
            spelling += name.rpartition(" ")[2]
    return spelling.lower()
