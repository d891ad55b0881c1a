"""The `wav.scp` value that decodes compressed audio: written for Kaldi, and recognised so that we can skip it."""

import os
import re
import shlex
import sysconfig
from typing import NamedTuple

from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.tables import read_object

_BINARY = "decompress-audio"
# A word as shlex.quote writes it, so that the shell would take it literally too.
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""
_PIPE = re.compile(rf"({_WORD})[ \t]+{_BINARY}[ \t]+(?:--checksum=([0-9a-f]{{8}})[ \t]+)?({_WORD})[ \t]+-[ \t]*\|")


class DecodePipe(NamedTuple):
    """`command` is the `sparsekit` to run, and `place` a file or ARCHIVE:OFFSET.

    `checksum` tells the recording from any other that may come to lie there. Pipes of version 0.1 have none.
    """

    command: str
    place: str
    checksum: str = ""

    def __str__(self) -> str:
        option = f"--checksum={self.checksum} " if self.checksum else ""
        return f"{shlex.quote(self.command)} {_BINARY} {option}{shlex.quote(self.place)} - |"


def parse_pipe(value: str) -> DecodePipe | None:
    """The parts of a `wav.scp` value, if decoding is all that it does."""
    match = _PIPE.fullmatch(value) if _BINARY in value else None
    if not match or os.path.basename(command := _unquoted(match[1])) != "sparsekit":
        return None
    return DecodePipe(command, _unquoted(match[3]), match[2] or "")


def _unquoted(word: str) -> str:
    return shlex.split(word)[0] if "'" in word else word  # shlex is slow


def read_stored(value: str) -> CompressedAudio:
    """Read and check the compressed audio that a decode pipe, a file's name or an ARCHIVE:OFFSET stands for."""
    _, place, checksum = parse_pipe(value) or DecodePipe("", value)
    return read_object(place, lambda stream: CompressedAudio.read(stream, checksum))


def is_compressed(value: str) -> bool:
    """Whether a `wav.scp` value is a decode pipe or a `.drt` file."""
    return value.endswith(".drt") or parse_pipe(value) is not None


def installed_command() -> str:
    """The full path of `sparsekit` where it is installed, so that Kaldi needs nothing on its PATH."""
    path = os.path.join(sysconfig.get_path("scripts"), "sparsekit")
    return path if os.access(path, os.X_OK) else "sparsekit"
