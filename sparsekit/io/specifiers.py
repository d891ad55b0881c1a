"""The grammar of Kaldi's rspecifiers, wspecifiers and ranges."""

import re
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import LongArray, Rows, lazily, map_rows

_READ_OPTIONS = {"ark", "scp", "b", "t", "s", "ns", "cs", "ncs", "o", "no", "p", "np", "bg"}
_WRITE_OPTIONS = {"ark", "scp", "b", "t", "f", "nf", "p"}
_INTERVAL = r"(?:([0-9]{1,10}):([0-9]{1,10})|:)"
_RANGE = re.compile(rf"{_INTERVAL}(?:,{_INTERVAL})?")
_SPARE_ROWS = 3  # Kaldi lets a range overshoot by this much, for rounding in segment times


class ReadSpecifier(NamedTuple):
    kind: str
    target: str
    permissive: bool
    sorted_keys: bool
    sorted_lookups: bool
    once: bool


class WriteSpecifier(NamedTuple):
    archive: str | None
    script: str | None
    binary: bool
    flush: bool
    permissive: bool


def is_table(name: str) -> bool:
    """Whether an argument is a table specifier rather than the name of one object."""
    options, colon, _ = name.partition(":")
    return bool(colon) and not {"ark", "scp"}.isdisjoint(options.split(","))


def _split(specifier: str, allowed: set[str]) -> tuple[list[str], str]:
    if not is_table(specifier):
        raise SparsekitError(f"'{specifier}' is not a table; put 'ark:' or 'scp:' before it")
    if specifier != specifier.rstrip():
        raise SparsekitError(f"'{specifier}' ends in white space; remove it")
    prefix, _, target = specifier.partition(":")
    options = prefix.split(",")
    if unknown := set(options) - allowed:
        raise SparsekitError(f"'{specifier}': '{min(unknown)}' is no option here; use {', '.join(sorted(allowed))}")
    return options, target


def _switch(options: list[str], on: str, off: str) -> bool:
    return [off, *(option for option in options if option in (on, off))][-1] == on


def parse_rspecifier(rspecifier: str) -> ReadSpecifier:
    options, target = _split(rspecifier, _READ_OPTIONS)
    kinds = [option for option in options if option in ("ark", "scp")]
    if len(kinds) > 1:
        raise SparsekitError(f"'{rspecifier}': reading takes one of 'ark' and 'scp'")
    return ReadSpecifier(kinds[0], target, *(_switch(options, name, f"n{name}") for name in ("p", "s", "cs", "o")))


def parse_wspecifier(wspecifier: str) -> WriteSpecifier:
    options, target = _split(wspecifier, _WRITE_OPTIONS)
    kinds = [option for option in options if option in ("ark", "scp")]
    targets = target.split(",", len(kinds) - 1)
    if kinds not in (["ark"], ["scp"], ["ark", "scp"]) or len(targets) != len(kinds):
        raise SparsekitError(f"'{wspecifier}': write to 'ark:FILE', 'scp:FILE' or 'ark,scp:A.ark,A.scp'")
    named = dict(zip(kinds, targets, strict=True))
    text, flush = _switch(options, "t", "b"), _switch(options, "f", "nf")
    return WriteSpecifier(named.get("ark"), named.get("scp"), not text, flush, "p" in options)


def split_range(value: str) -> tuple[str, str | None]:
    """Cut `a.ark:2[0:9]` into the object's name and the text between the brackets."""
    name, bracket, inside = value.rpartition("[")
    return (name, inside[:-1]) if bracket and value.endswith("]") else (value, None)


def apply_range(matrix: object, text: str) -> Rows:
    """Cut rows and columns out of a matrix. Both ends are included."""
    match = _RANGE.fullmatch(text)
    if not match or not isinstance(matrix, Rows) or matrix.ndim != 2:
        raise SparsekitError(f"[{text}] is not a range of a matrix; write [first:last] or [rows,columns]")
    cuts = []
    for axis, spare in enumerate((_SPARE_ROWS, 0)):
        first, last, size = match[2 * axis + 1], match[2 * axis + 2], matrix.shape[axis]
        if first is not None and not (int(first) <= int(last) < size + spare and int(first) < size):
            raise SparsekitError(f"[{text}] lies outside a matrix of {matrix.shape[0]} x {matrix.shape[1]}; mend it")
        cuts.append((0, size) if first is None else (int(first), min(int(last) + 1, size)))
    (top, bottom), (left, right) = cuts
    rows = lazily(bottom - top, lambda start, stop: matrix[top + start : top + stop])
    return map_rows(lambda block: block[:, left:right].copy(), rows if isinstance(matrix, LongArray) else rows[:])
