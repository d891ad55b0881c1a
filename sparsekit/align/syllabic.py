"""Syllabic consonants: inside a word, speakers often drop a schwa before a sonorant, as in "seasoning"."""

from collections.abc import Iterator, Sequence

from sparsekit.align.pronunciations import Phone
from sparsekit.encoder.phones import PHONES

_SYLLABIC = {(PHONES.index("ə"), PHONES.index(sonorant)) for sonorant in "lmnɹ"}


def spoken_forms(phones: Sequence[Phone]) -> Iterator[list[tuple[int, ...]]]:
    """For each phone of a word, the sequences of the encoder's phones that it may be said as. One may be empty."""
    for place, phone in enumerate(phones):
        ahead = tuple(number for each in phones[place : place + 2] for number in each.numbers)
        yield [phone.numbers, phone.numbers[1:]] if place and ahead[:2] in _SYLLABIC else [phone.numbers]
