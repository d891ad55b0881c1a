"""What a file holds. A guess from its first bytes may protect it; only a whole reading may let us delete it."""

import mmap
import re
from pathlib import Path

RECORDINGS = WAVE, COMPRESSED = "audio", "compressed audio"
AUDIO = (*RECORDINGS, "an archive of audio", "an archive of compressed audio")
MODEL, SCRIPT, NOTHING = "a model", "an scp of an archive", "nothing"

_HEAD_BYTES = 8192
_KEY = rb"[^\0- ]+[ \t]+"
# The first that matches counts. A pattern's group fills the gap in the name.
_KINDS = (
    (rb"\Z", NOTHING),
    (
        rb"(?:RIFF|RIFX|RF64)....WAVE|FORM....AIF|NIST_1A\n|fLaC[\0\x80]|OggS\0|ID3[\x02-\x04]|\0...ftyp"
        rb"|\xff[\xe0-\xfd]|#!AMR|\x1aE\xdf\xa3|caff\0|\.snd\0|riff.\x91",
        WAVE,
    ),
    (rb"\xff\xfe|\xfe\xff", "text"),  # Praat saves a TextGrid as UTF-16 if it is not all ASCII
    (rb"\0DRT", COMPRESSED),
    (_KEY + rb"RIFF....WAVE", AUDIO[2]),
    (_KEY + rb"\0DRT", AUDIO[3]),
    (rb'PK\x03\x04.{26}header\.json.*?"kind": "([^"]*)"', MODEL + " of kind '{}'"),
    (rb"(?:\0B)?\s*(<[A-Z][A-Za-z]+>) ", "a Kaldi {}"),
    (rb"(?:" + _KEY + rb"|\s*)(?:\0B|\[\s)", "Kaldi matrices or vectors"),
    (_KEY + rb"[^\n|]+:[0-9]+(?:\[[0-9:,]*\])?\r?\n", SCRIPT),
    (rb"[^\n]*[\0-\x08]", "binary data"),
    (rb"", "text"),
)
_KALDI_BINARY = re.compile(rb"(?:" + _KEY + rb")?\0B")
_KALDI_ARRAY = re.compile(
    rb"(?:([^\0- ]+) )?\0B(?:([FD]M) \x04(.{4})\x04(.{4})|([FD]V |)\x04(.{4})|(CM[23]?) .{8}(.{4})(.{4}))", re.DOTALL
)
_VALUE_BYTES = {b"FM": 4, b"DM": 8, b"FV ": 4, b"DV ": 8, b"": 5, b"CM": 1, b"CM2": 2, b"CM3": 1}


def _head(file: Path) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(_HEAD_BYTES)


def kind_of(file: Path) -> str:
    """A phrase for messages, which is the same for two files of one format."""
    head = _head(file)
    match, kind = next((match, kind) for pattern, kind in _KINDS if (match := re.match(pattern, head, re.DOTALL)))
    return kind.format(*(group.decode(errors="replace") for group in match.groups()))


def starts_as_kaldi_binary(file: Path) -> bool:
    return bool(_KALDI_BINARY.match(_head(file)))


def kaldi_index(file: Path) -> list[tuple[bytes, int]] | None:
    """Each key and offset, if the whole file is Kaldi's binary matrices or vectors, or one of its binary models."""
    if not starts_as_kaldi_binary(file):
        return None
    with open(file, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:3] == b"\0B<":
            return [] if re.search(rb"</[A-Za-z]+> \Z", data[-40:]) else None
        index, position = [], 0
        while position < len(data) and (match := _KALDI_ARRAY.match(data, position)):
            tag, *sizes = (group for group in match.groups()[1:] if group is not None)
            rows, columns = (int.from_bytes(size, "little") for size in [b"\1", *sizes][-2:])
            index.append((match[1], match.end(1) + 1))
            position = match.end() + columns * (rows * _VALUE_BYTES[tag] + 8 * (tag == b"CM"))
        return index if position == len(data) else None


def is_index_of(script: Path, archive: Path) -> bool:
    """Whether an scp lists just what a Kaldi archive holds, so that nobody has sorted, cut or changed it."""
    index = kaldi_index(archive) if archive.is_file() else None
    line = rb"(\S+) (?:.*/)?%b:([0-9]+)" % re.escape(bytes(Path(archive.name)))
    entries = (re.fullmatch(line, text) for text in script.read_bytes().splitlines())
    return bool(index) and index == [entry and (entry[1], int(entry[2])) for entry in entries]
