"""The `wav.scp` value that decodes compressed audio: written for Kaldi, and recognised so that we can skip it."""

import os
import re
import shlex
import sysconfig

_BINARY = "decompress-audio"
# A word as shlex.quote writes it, so that the shell would take it literally too.
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""
_PIPE = re.compile(rf"({_WORD})[ \t]+{_BINARY}[ \t]+({_WORD})[ \t]+-[ \t]*\|")


def installed_command() -> str:
    """The full path of `sparsekit` where it is installed, so that Kaldi needs nothing on its PATH."""
    path = os.path.join(sysconfig.get_path("scripts"), "sparsekit")
    return path if os.access(path, os.X_OK) else "sparsekit"


def decode_pipe(command: str, rxfilename: str) -> str:
    return f"{shlex.quote(command)} {_BINARY} {shlex.quote(rxfilename)} - |"


def decoded_file(value: str) -> str | None:
    """The compressed audio that a `wav.scp` value decodes, if that is all it does."""
    match = _PIPE.fullmatch(value)
    if not match or os.path.basename(shlex.split(match[1])[0]) != "sparsekit":
        return None
    return shlex.split(match[2])[0]
