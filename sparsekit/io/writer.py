"""Writing Kaldi tables."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self

from sparsekit.errors import SparsekitError, located
from sparsekit.io.objects import write_array
from sparsekit.io.outputs import current_guard
from sparsekit.io.specifiers import parse_wspecifier
from sparsekit.io.streams import PathLike, is_plain_file, open_output
from sparsekit.io.tables import read_script

Write = Callable[[BinaryIO, Any, bool], None]


def write_object(wxfilename: str, value: Any, write: Write = write_array, *, binary: bool = True) -> None:
    """Write one object with no key."""
    with open_output(wxfilename) as stream:
        write(stream, value, binary)


class TableWriter(ExitStack):
    """Context that takes `writer[key] = value`. Files get their names only if it ends without an error."""

    def __init__(self, wspecifier: str, write: Write = write_array) -> None:
        super().__init__()
        self._specifier = parse_wspecifier(wspecifier)
        self._write = write
        self._listed_as = self._specifier.archive
        self._archive: BinaryIO | None = None
        self._script: BinaryIO | None = None
        self._destinations: dict[str, str] = {}

    @classmethod
    def indexed(
        cls, archive: PathLike, script: PathLike, write: Write = write_array, *, final_folder: PathLike | None = None
    ) -> Self:
        """A binary archive with an scp that names it by its absolute path, which may hold a comma.

        `final_folder` is where the archive will be once its folder is renamed.
        """
        writer = cls("ark:-", write)
        writer._specifier = writer._specifier._replace(archive=os.path.abspath(archive), script=os.fspath(script))
        writer._listed_as = os.path.join(
            os.path.abspath(final_folder or os.path.dirname(archive)), os.path.basename(archive)
        )
        return writer

    def __enter__(self) -> Self:
        archive, script = self._specifier.archive, self._specifier.script
        with ExitStack() as opened:
            if archive is None:
                self._destinations = {key: value for _, key, value in read_script(script or "-")}
            elif script is not None:
                if not is_plain_file(archive) or archive.startswith("|") or archive == script:
                    raise SparsekitError(f"an scp cannot point into '{archive}'; write the archive to its own file")
                # Opened first, so closed last: an scp never names an archive that is not there yet.
                self._script = opened.enter_context(open_output(script))
                if (guard := current_guard()) and script != "-" and not script.startswith(("/dev/", "/proc/")):
                    guard.expect_index(Path(script).resolve(), Path(archive))
            if archive is not None:
                self._archive = opened.enter_context(open_output(archive))
            self.push(opened.pop_all())
        return self

    def __setitem__(self, key: str, value: Any) -> None:
        if key.split() != [key]:
            raise SparsekitError(f"the key '{key}' is empty or holds white space; rename it")
        with located(key):
            if self._archive is not None:
                self._append(self._archive, key, value)
            elif key in self._destinations:
                write_object(self._destinations[key], value, self._write, binary=self._specifier.binary)
            elif not self._specifier.permissive:
                raise SparsekitError(f"is not listed in {self._specifier.script}; add it, or write to 'scp,p:'")

    def _append(self, archive: BinaryIO, key: str, value: Any) -> None:
        archive.write(f"{key} ".encode())
        if self._script is not None:
            self._script.write(f"{key} {self._listed_as}:{archive.tell()}\n".encode())
        self._write(archive, value, self._specifier.binary)
        if self._specifier.flush:
            archive.flush()
            if self._script is not None:
                self._script.flush()
