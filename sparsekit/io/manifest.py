"""The one record of what we wrote: a hidden file in each folder, which lists files by name and content.

A line is a JSON list of an `Entry`'s fields after the file's name, and a later line overrides an earlier one. The name
`.` stands for a directory that was made whole, whose manifest lists its subfolders' files too. Names are relative, so
the record holds in a moved or copied folder.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

MANIFEST, WHOLE = ".sparsekit-manifest", "."
_SPARE_LINES = 100
_MOST_DEPTH = 3  # as in fold1/train/text


class Entry(NamedTuple):
    """`digest` is the file's SHA-256. For audio, `recordings` has a short digest of each that it was made from."""

    digest: str
    command: str
    recordings: list[str] | None = None


def digest_of(file: Path) -> str:
    if file.is_symlink() or not file.is_file():
        return ""
    with open(file, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Manifests:
    """Reads each folder's manifest once. A record that is lost or cannot be written only makes us more careful."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Entry]] = {}

    def of(self, folder: Path) -> dict[str, Entry]:
        if folder not in self._folders:
            self._folders[folder] = _read(folder)
        return self._folders[folder]

    def listed(self, file: Path) -> Entry | None:
        entries = (self.of(folder).get(str(file.relative_to(folder))) for folder in file.parents[:_MOST_DEPTH])
        return next(filter(None, entries), None)

    def unchanged(self, file: Path) -> Entry | None:
        """The entry of a file that still holds what we wrote."""
        entry = self.listed(file)
        return entry if entry and entry.digest == digest_of(file) != "" else None

    def add(self, folder: Path, entries: Mapping[str, Entry]) -> None:
        self._folders.get(folder, {}).update(entries)
        with suppress(OSError), _locked(folder, os.O_CREAT) as stream:
            stream.write(_lines(entries))


def _read(folder: Path) -> dict[str, Entry]:
    """Lines that no longer count are dropped once there are many."""
    entries, lines = {}, []
    with suppress(OSError):
        lines = (folder / MANIFEST).read_bytes().splitlines()
    for line in lines:
        with suppress(ValueError, TypeError, LookupError):
            name, *fields = json.loads(line)
            entries[name] = Entry(*fields)
    if len(lines) > 2 * len(entries) + _SPARE_LINES:
        with suppress(OSError), _locked(folder, 0) as stream:
            if len(stream.read().splitlines()) == len(lines):  # no other job has added to it meanwhile
                stream.truncate(0)
                stream.write(_lines({name: entry for name, entry in entries.items() if (folder / name).exists()}))
    return entries


def _lines(entries: Mapping[str, Entry]) -> bytes:
    return "".join(f"{json.dumps([name, *entry])}\n" for name, entry in entries.items()).encode()


@contextmanager
def _locked(folder: Path, flags: int) -> Iterator[BinaryIO]:
    with open(os.open(folder / MANIFEST, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW | flags, 0o666), "r+b") as stream:
        with suppress(OSError):  # some file systems have no locks
            fcntl.flock(stream, fcntl.LOCK_EX)
        yield stream
