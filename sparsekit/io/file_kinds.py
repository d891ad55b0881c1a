"""What a file holds, told from its first bytes, so that an output replaces only an earlier output of its kind."""

import os
import re

AUDIO, COMPRESSED_AUDIO = "audio", "compressed audio"
WAVE_ARCHIVE, COMPRESSED_ARCHIVE = "an archive of audio", "an archive of compressed audio"
STORED_AUDIO = (AUDIO, COMPRESSED_AUDIO, WAVE_ARCHIVE, COMPRESSED_ARCHIVE)
MODEL, SCRIPT, TEXT, NOTHING = "a model", "an scp of an archive", "text", "nothing"

_HEAD_BYTES = 8192
_KEY = rb"[^\0- ]+[ \t]+"
# The first that matches counts. A pattern's group fills the gap in the name.
_KINDS = (
    (
        rb"(?:RIFF|RIFX|RF64)....WAVE|FORM....AIF|NIST_1A\n|fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]|\0...ftyp|\xff[\xe0-\xfd]",
        AUDIO,
    ),
    (rb"\0DRT", COMPRESSED_AUDIO),
    (_KEY + rb"RIFF....WAVE", WAVE_ARCHIVE),
    (_KEY + rb"\0DRT", COMPRESSED_ARCHIVE),
    (rb'PK\x03\x04.{26}header\.json.*?"kind": "([^"]*)"', MODEL + " of kind '{}'"),
    (rb"(?:\0B)?\s*(<[A-Za-z]+>) ", "a Kaldi {}"),
    (rb"(?:" + _KEY + rb"|\s*)(?:\0B|\[\s)", "Kaldi matrices or vectors"),
    (_KEY + rb"[^\n|]+:[0-9]+(?:\[[0-9:,]*\])?\r?\n", SCRIPT),
    (rb"(?i)<!doctype html", "a web page"),
    (rb"[^\n]*[\0-\x08]", "binary data"),
)
_NUMBER = re.compile(rb"[-+]?(?:inf|nan|[0-9.]+(?:e[-+]?[0-9]+)?)")
_MOST_COLUMNS = 6  # longer lines are prose, or vectors of any length


def kind_of(path: str | os.PathLike[str]) -> str:
    """A phrase for messages, which is the same for two files of one format."""
    with open(path, "rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if not head.strip():
        return NOTHING
    for pattern, kind in _KINDS:
        if match := re.match(pattern, head, re.DOTALL):
            return kind.format(*(group.decode(errors="replace") for group in match.groups()))
    words = head.lstrip().partition(b"\n")[0].split()
    count = len(words) if len(words) < _MOST_COLUMNS else "many"
    return f"{TEXT} in {count} columns" + (" with a number last" if _NUMBER.fullmatch(words[-1]) else "")
