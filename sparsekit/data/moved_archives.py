"""Finding compressed audio after its directory was moved or copied. Kaldi's tables can hold only absolute paths."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from sparsekit.data.decode_pipe import parse_pipe
from sparsekit.io.compressed_audio import declared_checksum
from sparsekit.io.specifiers import parse_rspecifier
from sparsekit.io.streams import PathLike, file_of, is_plain_file, split_offset
from sparsekit.io.text import read_lines, split_key

ARCHIVE, INDEX = "audio.ark", "audio.scp"
_SPLIT_DEPTH = 2  # as in DIR/split4/1


class ArchiveFinder:
    """Rewrites the values of a table in `folder`, so that they name their archive where it is now.

    A directory's own archive comes first, whatever lies at its old path. Any other is known by its checksums.
    """

    def __init__(self, folder: PathLike | None) -> None:
        path = None if folder is None else Path(folder).resolve()
        self._folders = [path, *path.parents] if path else []
        self._found: dict[str, str] = {}

    @classmethod
    def for_table(cls, rspecifier: str) -> Self:
        """For a wave table. One that comes through a pipe lies in no folder, so its values stay as they are."""
        name = parse_rspecifier(rspecifier).target
        return cls(Path(name).parent if is_plain_file(name) else None)

    def __call__(self, value: str) -> str:
        pipe = parse_pipe(value)
        archive, offset = split_offset(pipe.place if pipe else value)
        if offset is None:
            return value
        if archive not in self._found:
            self._found[archive] = self._own(archive) or self._search(archive, offset, pipe.checksum if pipe else "")
        if self._found[archive] == archive:
            return value
        place = f"{self._found[archive]}:{offset}"
        return str(pipe._replace(place=place)) if pipe else place

    def _own(self, archive: str) -> str | None:
        """The index beside an archive tells what path it had when the tables were written."""
        for folder in self._folders[: 1 + _SPLIT_DEPTH] if os.path.basename(archive) == ARCHIVE else ():
            if (folder / ARCHIVE).is_file() and _indexed_archive(folder) == archive:
                is_unmoved = os.path.exists(archive) and os.path.samefile(archive, folder / ARCHIVE)
                return archive if is_unmoved else str(folder / ARCHIVE)
        return None

    def _search(self, archive: str, offset: int, checksum: str) -> str:
        candidates = self._candidates(archive) if checksum else ()
        return next((path for path in candidates if declared_checksum(path, offset) == checksum), archive)

    def _candidates(self, archive: str) -> Iterator[str]:
        """Where it was, and where it would be if a folder above both it and the table had moved."""
        yield archive
        parts = Path(archive).parts
        for folder in self._folders:
            yield from (str(folder.joinpath(*parts[start:])) for start in range(len(parts) - 1, 0, -1))


def moved_script(script: Path, old: Path, new: Path) -> list[str]:
    """An scp's lines, with each path under the folder `old` that now lies under `new`."""

    def moved(place: str) -> str:
        now = f"{new}/{place.removeprefix(f'{old}/')}"
        return now if place.startswith(f"{old}/") and os.path.exists(file_of(now)) else place

    entries = ((key, value, parse_pipe(value)) for key, value in (split_key(line) for _, line in read_lines(script)))
    return [f"{key} {pipe._replace(place=moved(pipe.place)) if pipe else moved(value)}" for key, value, pipe in entries]


def _indexed_archive(folder: Path) -> str | None:
    try:
        with open(folder / INDEX, encoding="utf-8", errors="replace") as index:
            return split_offset(split_key(index.readline())[1])[0]
    except OSError, ValueError:
        return None
