# ruff: noqa: RUF001 (IPA's letters look like others)
"""How English function words sound in running speech. espeak-ng gives a lone word's strong form."""

from sparsekit.io.labels import Lexicon

_ENGLISH = {
    "a": ["ə"],
    "am": ["ə m"],
    "an": ["ə n"],
    "and": ["ə n d", "ə n", "æ n"],
    "are": ["ɚ"],
    "as": ["ə z"],
    "at": ["ə t"],
    "but": ["b ə t"],
    "can": ["k ə n"],
    "for": ["f ɚ"],
    "from": ["f ɹ ə m"],
    "had": ["h ə d", "ə d"],
    "has": ["h ə z", "ə z"],
    "have": ["h ə v", "ə v"],
    "her": ["ɚ"],
    "him": ["ɪ m"],
    "his": ["ɪ z"],
    "of": ["ə v"],
    "or": ["ɚ"],
    "than": ["ð ə n"],
    "that": ["ð ə t"],
    "the": ["ð i"],
    "them": ["ð ə m"],
    "to": ["t ə", "ɾ ə"],
    "was": ["w ə z"],
    "you": ["j ə"],
    "your": ["j ɚ"],
}


def with_weak_forms(lexicon: Lexicon, language: str) -> Lexicon:
    if language.lower().partition("-")[0] != "en":
        return lexicon
    return {
        word: [*entry, *(tuple(form.split()) for form in _ENGLISH.get(word.lower(), []))]
        for word, entry in lexicon.items()
    }
