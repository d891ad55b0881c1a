"""The espeak-ng library: speech for the demo corpora, and pronunciations."""

import ctypes
import functools
import os
import tempfile
import unicodedata
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import espeakng_loader
import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.labels import Lexicon

_SYNCHRONOUS, _UTF8, _BY_CHARACTER = 2, 1, 1
_PHONEME_EVENTS_IN_IPA, _DO_NOT_EXIT = 0x3, 0x8000
_IPA_WITH_SPACES = 0x2 | ord(" ") << 8
_RATE, _PITCH = 1, 3
_LAST_EVENT, _PHONEME_EVENT = 0, 7


class _Event(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_int),
        ("unused", ctypes.c_int * 4),
        ("sample", ctypes.c_int),
        ("user_data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    )


class _Voice(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("languages", ctypes.c_char_p), ("unused", ctypes.c_void_p * 4))


_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event))


class Speech(NamedTuple):
    """Samples, and each phone's start in seconds. A pause has the empty name."""

    samples: np.ndarray
    phones: list[tuple[float, str]]


class Espeak:
    """The library has one global state, so get the one instance from `espeak()`."""

    def __init__(self) -> None:
        self._data = Path(espeakng_loader.get_data_path())
        # The library cuts long paths short, so it gets its data through a link with a short one.
        folder = tempfile.TemporaryDirectory()
        weakref.finalize(self, folder.cleanup)
        Path(folder.name, self._data.name).symlink_to(self._data)
        self._library = ctypes.CDLL(espeakng_loader.get_library_path())
        self._library.espeak_TextToPhonemes.restype = ctypes.c_char_p
        options = _PHONEME_EVENTS_IN_IPA | _DO_NOT_EXIT
        self.rate: int = self._library.espeak_Initialize(_SYNCHRONOUS, 0, os.fsencode(folder.name), options)

    def variants(self) -> list[str]:
        return sorted(file.name for file in (self._data / "voices" / "!v").iterdir())

    def _select(self, voice: str) -> None:
        """By name, or else by language, as espeak-ng's own -v does: the voice of `en-gb` is named `en`."""
        if self._library.espeak_SetVoiceByName(voice.encode()) and self._library.espeak_SetVoiceByProperties(
            ctypes.byref(_Voice(languages=voice.lower().encode()))
        ):
            raise SparsekitError(f"espeak-ng has no language '{voice}'; give one of its codes, such as en-gb or fr-fr")

    def speak(self, text: str, voice: str, *, words_per_minute: int, pitch: int) -> Speech:
        blocks, phones = [np.zeros(0, np.float32)], []

        def receive(samples: Any, count: int, events: Any) -> int:
            if count > 0:
                blocks.append(np.ctypeslib.as_array(samples, (count,)).astype(np.float32))
            index = 0
            while (event := events[index]).type != _LAST_EVENT:
                if event.type == _PHONEME_EVENT:
                    phones.append((event.sample / self.rate, event.name.decode(errors="ignore")))
                index += 1
            return 0

        callback = _Callback(receive)
        self._library.espeak_SetSynthCallback(callback)
        self._select(voice)
        self._library.espeak_ng_SetRandSeed(ctypes.c_long(1))
        for parameter, value in ((_RATE, words_per_minute), (_PITCH, pitch)):
            self._library.espeak_SetParameter(parameter, value, 0)
        encoded = text.encode()
        self._library.espeak_Synth(encoded, ctypes.c_size_t(len(encoded) + 1), 0, _BY_CHARACTER, 0, _UTF8, None, None)
        return Speech(np.concatenate(blocks), phones)

    def pronounce(self, words: list[str], language: str) -> list[tuple[str, ...]]:
        """Each word's phones in IPA, without stress marks."""
        self._select(language)
        pronunciations = []
        for word in words:
            cursor, text = ctypes.c_char_p(word.encode()), b""
            while cursor.value:
                text += b" " + self._library.espeak_TextToPhonemes(ctypes.byref(cursor), _UTF8, _IPA_WITH_SPACES)
            phones = text.decode().translate(dict.fromkeys(map(ord, "\u02c8\u02cc"))).split()
            pronunciations.append(tuple(phone for phone in phones if not phone.startswith("(")))
        return pronunciations


@functools.cache
def espeak() -> Espeak:
    return Espeak()


def espeak_lexicon(words: Iterable[str], language: str) -> Lexicon:
    """Pronunciations in IPA. Words are read in lower case, or capitals would be spelled out."""
    words = sorted({unicodedata.normalize("NFC", word) for word in words})
    pronunciations = espeak().pronounce([word.lower() for word in words], language)
    return {word: [phones] for word, phones in zip(words, pronunciations, strict=True) if phones}
