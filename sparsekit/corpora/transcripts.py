"""From ordinary punctuated text to the words that were spoken."""

import re
import unicodedata
from collections.abc import Callable, Iterator

_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")
_NOT_PUNCTUATION = "#%&@[]{}"  # they are read aloud, or mark an event such as [noise]
# Where words meet with no space between: dashes, an ellipsis, and commas and the like unless between digits.
_BREAK = re.compile(r"--+|\.\.+|[\u2012-\u2015\u2026\u0964;!?()|`\"\u201c\u201d]|(?<!\d)[,:/]|[,:/](?!\d)")


def plain_spelling(text: str) -> str:
    """In NFC, with one kind of apostrophe."""
    return unicodedata.normalize("NFC", text).translate(_APOSTROPHES)


def words_of(sentence: str) -> list[str]:
    """Words in NFC, with punctuation (the danda too) as a space and the joiners dropped."""
    characters = plain_spelling(sentence.replace("\u200c", "").replace("\u200d", ""))
    spaced = (" " if unicodedata.category(each)[0] in "PSC" and each != "'" else each for each in characters)
    return [word for word in (word.strip("'") for word in "".join(spaced).split()) if word]


def spoken_words(text: str, is_listed: Callable[[str], bool]) -> list[str]:
    """The words without their punctuation, except where a lexicon lists them with it (`Mr.`, `'em`, `<unk>`).

    A compound that is not listed becomes its parts, if they are.
    """
    return [word for token in plain_spelling(text).split() for word in _words(token, is_listed)]


def _words(token: str, is_listed: Callable[[str], bool]) -> Iterator[str]:
    for piece in [token] if is_listed(token) else _BREAK.split(token):
        marks = "".join(each for each in piece if unicodedata.category(each)[0] == "P" and each not in _NOT_PUNCTUATION)
        bare = piece.strip(marks)
        forms = (piece, piece.strip(marks.replace("'", "")), piece.lstrip(marks).rstrip(marks.replace(".", "")), bare)
        if listed := next(filter(is_listed, forms), ""):
            yield listed
        elif bare:
            parts = [part for part in re.split(r"[-\u2010\u2011.]", bare) if part]
            yield from parts if all(map(is_listed, parts)) else [bare]
