# ruff: noqa: RUF001 (IPA's letters look like others)
import pytest

from sparsekit.align.pronunciations import Pronouncer, phone_notation
from sparsekit.encoder.phones import PHONES, nearest_phones


def test_each_known_phone_stands_for_itself():
    assert [nearest_phones(phone) for phone in PHONES[1:]] == [(number,) for number in range(1, len(PHONES))]


@pytest.mark.parametrize(
    ("unseen", "known"),
    [
        ("ɸ", "f"),
        ("ɴ", "ŋ"),
        ("ʂ", "ʃ"),
        ("ɒ", "ɑ"),
        ("ɛ̃", "ɛ"),
        ("tʲː", "t"),
        ("t͡s", "ts"),
        ("bʰ", "b h"),
        ("iɛ5", "i ɛ"),
    ],
)
def test_an_unseen_phone_maps_to_its_nearest(unseen, known):
    assert [PHONES[number] for number in nearest_phones(unseen)] == known.split()


@pytest.mark.parametrize(
    ("phones", "notation"),
    [
        ("K AE1 T", "arpabet"),
        ("k ae t", "arpabet"),
        ("k æ t", "ipa"),
        ("k { t", ""),
        ("p17 p3 p9", ""),
        ("zh ang1", ""),
    ],
)
def test_a_lexicon_s_notation_is_recognised(phones, notation):
    assert phone_notation({"cat": [tuple(phones.split())], "<unk>": [("spn",)]}) == notation


def test_text_becomes_words_and_unknown_sounds():
    words = Pronouncer("en-us").words("“Well—I th- think,” [she laughs] *** it's well-known <unk> 42%.")
    assert [word.label for word in words if word.pronunciations] == ["Well", "I", "think", "it's", "well-known", "42%"]
    assert [word.label for word in words if not word.pronunciations] == ["th-", "[she_laughs]", "<unk>"]
