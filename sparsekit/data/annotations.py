"""The files of a data directory that are no tables: `stm`, `labels.ctm`, `glm` and `lexicon.txt`.

They are carried as bytes, whatever their encoding, and read only when a directory is written.
"""

import functools
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

_TIMED_FILES = ("stm", "labels.ctm")
ANNOTATION_FILES = (*_TIMED_FILES, "glm", "lexicon.txt")
_COMMENT = ";;"
_SIDES = {"1": "A", "2": "B"}

Tables = Mapping[str, Mapping[str, str]]


def _fields(line: bytes) -> list[str]:
    return line.decode("utf-8-sig", errors="replace").split()


def _side(channel: str) -> str:
    return _SIDES.get(channel, channel.upper())


class Annotations:
    """Those of one directory, shared by all of its subsets."""

    def __init__(self, folder: Path, utterances: int) -> None:
        self.paths = [folder / name for name in ANNOTATION_FILES if (folder / name).is_file()]
        self._utterances = utterances
        self._lines = functools.cache(_lines_by_name)

    def contents(self, tables: Tables) -> dict[str, bytes]:
        """Each file as it belongs beside these tables."""
        is_subset = len(tables["utt2spk"]) < self._utterances
        return {
            path.name: self._filtered(path, tables) if is_subset and path.name in _TIMED_FILES else path.read_bytes()
            for path in self.paths
        }

    def _filtered(self, path: Path, tables: Tables) -> bytes:
        """An stm keeps whole recordings, as in Kaldi. A CTM keeps the labels whose middle is in an utterance."""
        lines, places = self._lines(path), _places(tables)
        kept = list(lines.get(_COMMENT, []))
        for name in places.keys() & lines.keys():
            belongs = _membership(places[name], by_time=path.suffix == ".ctm")
            kept += [entry for entry in lines[name] if belongs(entry[1])]
        return b"".join(line for _, line in sorted(kept))


def _lines_by_name(path: Path) -> dict[str, list[tuple[int, bytes]]]:
    groups: dict[str, list[tuple[int, bytes]]] = {}
    for number, line in enumerate(path.read_bytes().splitlines(keepends=True)):
        for name in _fields(line)[:1]:
            groups.setdefault(_COMMENT if name.startswith(_COMMENT) else name, []).append((number, line))
    return groups


Place = tuple[str, float, float]  # a side, or "" for any, then a start and an end
_ALL_TIMES = (-float("inf"), float("inf"))


def _places(tables: Tables) -> dict[str, list[Place]]:
    """What a line's first field may be (an utterance, its corpus's name, a recording or a file), and what of it."""
    places: dict[str, list[Place]] = {}
    files, names = tables.get("reco2file_and_channel", {}), tables.get("utt2name", {})
    for key in tables["utt2spk"]:
        recording, *times = tables.get("segments", {}).get(key, key).split()
        span = (float(times[0]), float(times[1]) if float(times[1]) > 0 else _ALL_TIMES[1]) if times else _ALL_TIMES
        for name in {key, names.get(key, key)}:
            places.setdefault(name, []).append(("", *_ALL_TIMES))
        file, _, channel = files.get(recording, recording).partition(" ")
        places.setdefault(file, []).append((_side(channel), *span))
        if file != recording:
            places.setdefault(recording, []).append(("", *span))
    return places


def _membership(places: list[Place], *, by_time: bool) -> Callable[[bytes], bool]:
    if ("", *_ALL_TIMES) in places:
        return lambda line: True
    # By the second, since one long recording may have thousands of utterances and many more labels.
    by_second: dict[int | None, list[Place]] = {}
    for place in places:
        is_short = by_time and place[2] - place[1] < 3600
        for second in range(int(place[1]), int(place[2]) + 1) if is_short else [None]:
            by_second.setdefault(second, []).append(place)
    sides = {side for side, _, _ in places}

    def belongs(line: bytes) -> bool:
        fields = _fields(line)
        wanted = ("", _side("".join(fields[1:2])))
        try:
            middle = float(fields[2]) + float(fields[3]) / 2 if by_time else None
            near = by_second.get(int(middle), []) + by_second.get(None, []) if middle is not None else []
        except IndexError, ValueError, OverflowError:  # kept, for the reader of labels to judge
            middle = None
        if middle is None:
            return not sides.isdisjoint(wanted)
        return any(side in wanted and start <= middle < end for side, start, end in near)

    return belongs


def renamed(contents: Mapping[str, bytes], names: Mapping[str, str], fixed: Iterable[str]) -> dict[str, bytes]:
    """Give lines their utterance's new name, unless the old one is among `fixed`, the names of recordings or files."""
    swaps = {old.encode(): names[old].encode() for old in names.keys() - set(fixed)}

    def rename(line: bytes) -> bytes:
        old = b"".join(line.split()[:1])
        return line.replace(old, swaps.get(old, old), 1)

    return {
        name: b"".join(map(rename, data.splitlines(keepends=True))) if name in _TIMED_FILES else data
        for name, data in contents.items()
    }
