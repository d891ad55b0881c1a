"""Line-based text files, read the same whatever their line ends, blank lines or byte-order mark."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from io import TextIOWrapper
from typing import BinaryIO

from sparsekit.errors import SparsekitError
from sparsekit.io.streams import PathLike, atomic_file, open_file

_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufeff\udc80-\udcff]")  # the last stand for bytes that do not decode


def decode_lines(stream: BinaryIO, name: PathLike) -> Iterator[tuple[str, str]]:
    """Yield (`name:number`, line) for each line that is not blank, with its line end removed."""
    wrapper = TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape")
    try:
        for number, line in enumerate(wrapper, 1):
            if found := _NOT_TEXT.search(line):
                code = ord(found[0])
                what = f"the byte {code & 0xFF:#x}" if code >> 8 == 0xDC else f"the character {found[0]!a}"
                raise SparsekitError(f"{name}:{number}: is not UTF-8 text, as it holds {what}; save it as UTF-8")
            if not line.isspace():
                yield f"{name}:{number}", line.rstrip("\n")
    finally:
        if not stream.closed:
            wrapper.detach()


def read_lines(path: PathLike) -> Iterator[tuple[str, str]]:
    """Yield (`path:number`, line) for each line of a file that is not blank."""
    with open_file(path) as stream:
        yield from decode_lines(stream, path)


def check_is_utf8(path: PathLike) -> None:
    """A table cannot hold any other name."""
    if re.search(r"[\udc80-\udcff]", os.fspath(path)):
        raise SparsekitError(f"{os.fsencode(path).decode(errors='backslashreplace')}: its name is not UTF-8; rename it")


def split_key(line: str) -> tuple[str, str]:
    """A line's first word, and the rest, which may be empty."""
    key, *rest = line.split(maxsplit=1)
    return key, rest[0].strip() if rest else ""


def read_map(path: PathLike) -> dict[str, str]:
    """Read `key value...` lines. A key may repeat only with the same value."""
    table: dict[str, str] = {}
    for place, line in read_lines(path):
        key, value = split_key(line)
        if table.setdefault(key, value) != value:
            raise SparsekitError(f"{place}: {key} is listed twice, as '{table[key]}' and '{value}'; keep one line")
    return table


def parse_number(word: str, place: str) -> float:
    """A finite number, with an error that names the place."""
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise SparsekitError(f"{place}: expected a number such as 1.25, found '{word}'")
    return value


def format_seconds(seconds: float) -> str:
    """A time to better than a sample, with no needless zeros."""
    return f"{seconds:.7f}".rstrip("0").rstrip(".")


def write_lines(path: PathLike, lines: Iterable[str]) -> None:
    with atomic_file(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def write_map(path: PathLike, table: Mapping[str, object]) -> None:
    """Write `key value` lines in byte order, which for UTF-8 is the order of Python's strings."""
    write_lines(path, (f"{key} {table[key]}".rstrip() for key in sorted(table)))
