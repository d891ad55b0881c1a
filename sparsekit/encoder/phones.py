# ruff: noqa: RUF001 (IPA's letters look like others)
"""The encoder's phones, one inventory for all languages, and the nearest of them to any other phone."""

import functools
import re
import unicodedata

from sparsekit.hmm.topology import STATES_PER_PHONE

# Stored weights rely on this order. The first is silence, which includes all sound that is not speech.
PHONES = (
    "",
    *"i ɪ e ɛ æ a ɑ ɔ o ʊ u ʌ ə ɚ y ø ɨ aɪ aʊ eɪ oʊ ɔɪ".split(),  # noqa: SIM905
    *"p b t d k ɡ ʈ ɖ q ʔ pʰ tʰ kʰ tʃʰ tʃ dʒ ts f v θ ð s z ʃ ʒ ɕ x ɣ ʁ h m n ɲ ŋ l ɭ r ɾ ɹ j w".split(),  # noqa: SIM905
)
NUM_STATES = STATES_PER_PHONE * len(PHONES)
_NUMBERS = {phone: number for number, phone in enumerate(PHONES) if phone}

# IPA's chart. A cell holds the voiceless and the voiced consonant, or the unrounded and the rounded vowel.
_CONSONANT_ROWS = {
    0: "pb .. .. td .. ʈɖ cɟ kɡ qɢ ʡ. ʔ.",
    6: "ɸβ fv θð sz ʃʒ ʂʐ çʝ xɣ χʁ ħʕ hɦ",
    8: ".. .ʋ .. .ɹ .. .ɻ .j .ɰ .. .. ..",
    14: ".ʙ .. .. .r .. .. .. .. .ʀ .. ..",
    16: ".. .ⱱ .. .ɾ .. .ɽ .. .. .. .. ..",
    22: ".. .. .. .l .. .ɭ .ʎ .ʟ .. .. ..",
    30: ".m .ɱ .. .n .. .ɳ .ɲ .ŋ .ɴ .. ..",
}
_VOWEL_ROWS = {0: "iy ɨʉ ɯu", 1: "ɪʏ .. .ʊ", 2: "eø ɘɵ ɤo", 3: ".. ə. ..", 4: "ɛœ .ɞ ʌɔ", 5: "æ. .. ..", 6: ".ɶ a. ɑɒ"}
_CHART = {
    letter: (row, spacing * column, weight * side)
    for rows, spacing, weight in ((_CONSONANT_ROWS, 1, 2.5), ({100 + at: row for at, row in _VOWEL_ROWS.items()}, 2, 1))
    for row, cells in rows.items()
    for column, cell in enumerate(cells.split())
    for side, letter in enumerate(cell)
    if letter != "."
}


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


# What the chart cannot tell: letters outside it, affricates, diphthongs, and espeak-ng's own spellings.
_RESPELLINGS = _pairs("""
    g:ɡ ɫ:l ɺ:ɾ ɬ:ɕ ɮ:ʒ ʑ:ʒ ç:ɕ ʝ:j β:v ʋ:v ɦ:h ħ:h ʕ:ʔ χ:x ʀ:ʁ ʎ:l ʍ:w ɥ:w ɓ:b ɗ:d ʄ:dʒ ɠ:ɡ ɧ:x c:tʃ ɟ:dʒ ʧ:tʃ
    ʤ:dʒ ʦ:ts tɕ:tʃ dʑ:dʒ ʈʂ:tʃ tʂ:tʃ ts.:tʃ s.:ʃ ᵻ:ɪ ᵿ:ʊ ɐ:ə ɜː:ɚ ɜ:ə ɝ:ɚ ɯ:ɨ ɵ:ø œ:ø ʉ:u ɳ:n ɻ:ɹ ɤ:ʌ ai:aɪ
    ɑɪ:aɪ au:aʊ ɑu:aʊ ei:eɪ ɛɪ:eɪ ou:oʊ əʊ:oʊ oi:ɔɪ oɪ:ɔɪ nɡ:ŋ S:ʃ Z:ʒ N:ŋ A:ɑ ʰ:h ʱ:h
""")
_RESPELLING = re.compile("|".join(map(re.escape, sorted(_RESPELLINGS, key=len, reverse=True))))
_PHONE = re.compile("|".join([*sorted(_NUMBERS, key=len, reverse=True), "."]))
_ARPABET = _pairs("""
    aa:ɑ ae:æ ah:ʌ ah0:ə ao:ɔ aw:aʊ ax:ə axr:ɚ ay:aɪ b:b ch:tʃ d:d dh:ð dx:ɾ eh:ɛ el:l em:m en:n eng:ŋ er:ɚ
    ey:eɪ f:f g:ɡ hh:h hv:h ih:ɪ ix:ɪ iy:i jh:dʒ k:k l:l m:m n:n ng:ŋ nx:n ow:oʊ oy:ɔɪ p:p q:ʔ r:ɹ s:s sh:ʃ t:t
    td:t th:θ ts:ts uh:ʊ uw:u ux:u v:v w:w y:j z:z zh:ʒ
""")


def from_arpabet(phone: str) -> str:
    """A phone of CMUdict or TIMIT in IPA, or nothing if it is none of theirs."""
    return _ARPABET.get(phone.lower()) or _ARPABET.get(phone.lower().rstrip("012"), "")


@functools.cache
def arpabet_of(number: int) -> str:
    """CMUdict's name for one of our phones, without stress. One that English lacks keeps its name in IPA."""
    phone = {"ə": "ʌ", "ɾ": "t", "ʔ": "t"}.get(PHONES[number], PHONES[number])
    return min((name.upper() for name, ipa in _ARPABET.items() if ipa == phone), key=_is_only_timit_s, default=phone)


def _is_only_timit_s(name: str) -> bool:
    return name in ("AXR", "EL", "EM", "EN", "ENG")


@functools.cache
def nearest_phones(phone: str) -> tuple[int, ...]:
    """The numbers of the phones that stand for one in IPA: several for an unseen diphthong, none for a mere mark.

    Length, tone and secondary articulation are left out.
    """
    letters = "".join(each if each == "ç" else unicodedata.normalize("NFD", each)[0] for each in phone)
    letters = "".join(each for each in letters if not unicodedata.combining(each))
    letters = re.sub(r"(?<=.)ɜ$", "", letters)  # espeak-ng writes the third tone so
    letters = _RESPELLING.sub(lambda found: _RESPELLINGS[found[0]], letters)
    letters = re.sub(r"^(p|t|k|tʃ)h", r"\1ʰ", re.sub(r"(.)\1", r"\1", letters))
    return tuple(_nearest(part) for part in _PHONE.findall(letters) if part in _NUMBERS or part in _CHART)


def _nearest(letter: str) -> int:
    if letter in _NUMBERS:
        return _NUMBERS[letter]
    known = (phone for phone in _NUMBERS if phone in _CHART)
    return _NUMBERS[
        min(known, key=lambda phone: sum(abs(a - b) for a, b in zip(_CHART[phone], _CHART[letter], strict=True)))
    ]
