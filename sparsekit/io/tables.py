"""Reading Kaldi tables, in order or by key."""

import functools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from io import BufferedReader
from typing import Any

from sparsekit.errors import SparsekitError, located
from sparsekit.io.objects import read_array
from sparsekit.io.specifiers import apply_range, parse_rspecifier, split_range
from sparsekit.io.streams import InputsInTurn, note_script, open_input
from sparsekit.io.text import decode_lines, split_key

log = logging.getLogger(__name__)

MAX_KEY_BYTES = 4096
_SEPARATOR = re.compile(rb"\s")


def read_object(rxfilename: str, read: Callable[[BufferedReader], Any] = read_array) -> Any:
    """Read the one object that an scp value names, with its range if it has one."""
    return _object_reader(read)(rxfilename)


def _object_reader(
    read: Callable[[BufferedReader], Any], opener: Callable[[str], AbstractContextManager[BufferedReader]] = open_input
) -> Callable[[str], Any]:
    """For the values of one scp. Ranges of a matrix that follow each other share one reading of it."""

    def read_whole(name: str) -> Any:
        with opener(name) as stream, located(name):
            if not stream.peek(1):
                raise SparsekitError("nothing is there; the file is empty or was cut short, so make it again")
            return read(stream)

    read_shared = functools.lru_cache(1)(read_whole)

    def read_value(rxfilename: str) -> Any:
        name, cut = split_range(rxfilename)
        return read_whole(name) if cut is None else apply_range(read_shared(name), cut)

    return read_value


def read_script(rxfilename: str) -> Iterator[tuple[str, str, str]]:
    """Yield (`file:line`, key, value) for each line of an scp."""
    with open_input(rxfilename) as stream:
        for place, line in decode_lines(stream, rxfilename):
            key, value = split_key(line)
            if not value:
                raise SparsekitError(f"{place}: {key} has no file or command after it; add one")
            yield place, key, value


def read_table(
    rspecifier: str,
    read: Callable[[BufferedReader], Any] = read_array,
    *,
    load: Callable[[str], Any] | None = None,
) -> Iterator[tuple[str, Any]]:
    """Stream (key, object) pairs. An entry that cannot be read is an error, unless the specifier says `p`.

    `read` takes an object from a stream. `load`, if given, opens an scp value instead.
    """
    specifier = parse_rspecifier(rspecifier)
    if specifier.kind == "ark":
        try:
            yield from _read_archive(specifier.target, read)
        except SparsekitError as error:
            if not specifier.permissive:
                raise
            log.warning("%s; the rest of the archive is skipped", error)
        return
    note_script(specifier.target)
    with InputsInTurn() as inputs:
        load = load or _object_reader(read, inputs.open)
        for place, key, value in read_script(specifier.target):
            try:
                with located(f"{place}: {key}"):
                    entry = load(value)
            except SparsekitError as error:
                if not specifier.permissive:
                    raise
                log.warning("%s; skipped", error)
            else:
                yield key, entry


def _read_archive[T](rxfilename: str, read: Callable[[BufferedReader], T]) -> Iterator[tuple[str, T]]:
    with open_input(rxfilename) as stream, located(rxfilename if rxfilename.strip("-") else "standard input"):
        while (key := _read_key(stream)) is not None:
            with located(key):
                entry = read(stream)
            yield key, entry


def _read_key(stream: BufferedReader) -> str | None:
    """Read a key and the space after it. A line end is left in place: it is an empty text object."""
    key = b""
    while (ahead := stream.peek(1)[:256]) and len(key) <= MAX_KEY_BYTES:
        separator = _SEPARATOR.search(ahead)
        key = (key + stream.read(separator.start() if separator else len(ahead))).removeprefix(b"\xef\xbb\xbf")
        if separator and (not key or separator[0] in b" \t"):
            stream.read(1)
        if separator and key:
            break
    if not key:
        return None
    name = key.decode(errors="replace")
    if len(key) > MAX_KEY_BYTES or "\ufffd" in name or min(key) < 0x20:
        raise SparsekitError(f"found {key[:20]!r} where a key belongs; this is not a Kaldi archive, or it is damaged")
    if not ahead:
        raise SparsekitError(f"ends after the key {name}; the file was cut short, so make it again")
    return name


class RandomAccessTable[T]:
    """A table read by key. An scp loads entries when asked; an archive keeps those that may still be asked for.

    With the options `s,cs` or `o`, an archive in the order of the lookups takes constant memory.
    """

    def __init__(
        self, rspecifier: str, read: Callable[[BufferedReader], T], *, load: Callable[[str], T] | None = None
    ) -> None:
        self.name = rspecifier
        self._specifier = parse_rspecifier(rspecifier)
        self._open = load or _object_reader(read)
        is_script = self._specifier.kind == "scp"
        if is_script:
            note_script(self._specifier.target)
        self._script = {key: value for _, key, value in read_script(self._specifier.target)} if is_script else {}
        self._unread = iter(()) if is_script else read_table(rspecifier, read)
        self._kept: dict[str, T] = {}
        self._last_read = self._last_asked = ""

    def __getitem__(self, key: str) -> T:
        entry = self.get(key)
        if entry is None:
            raise SparsekitError(f"{self.name}: has no entry for {key}; make it from the same data")
        return entry

    def get(self, key: str) -> T | None:
        if key in self._script:
            return self._load(key)
        if self._specifier.sorted_lookups and self._specifier.kind == "ark":
            if key < self._last_asked:
                raise SparsekitError(f"{self.name}: {key} was asked for after {self._last_asked}; remove 'cs'")
            self._last_asked = key
            self._kept = {kept: entry for kept, entry in self._kept.items() if kept >= key}
        self._read_up_to(key)
        return self._kept.pop(key, None) if self._specifier.once else self._kept.get(key)

    def finish(self) -> None:
        """Read an archive to its end, so that late damage or a failed command is noticed."""
        for _ in self._unread:
            pass

    def _load(self, key: str) -> T | None:
        try:
            with located(f"{self.name}: {key}"):
                return self._open(self._script[key])
        except SparsekitError as error:
            if not self._specifier.permissive:
                raise
            log.warning("%s; skipped", error)
            return None

    def _read_up_to(self, wanted: str) -> None:
        is_sorted = self._specifier.sorted_keys
        while wanted not in self._kept and not (is_sorted and self._last_read > wanted):
            key, entry = next(self._unread, ("", None))
            if entry is None:
                return
            if is_sorted and key <= self._last_read:
                raise SparsekitError(f"{self.name}: {key} follows {self._last_read}; sort the archive or remove 's'")
            self._last_read = key
            if key >= self._last_asked:
                self._kept[key] = entry
