"""What a running binary may replace: never an input, and otherwise only an earlier output.

`io.streams` reports each file that it opens, so no binary has to. In a Python program the guard is off.
"""

import filecmp
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sparsekit.errors import SparsekitError
from sparsekit.io import file_kinds

# A WAV file or a text table has no room for its writer's name, and extended attributes are not portable. So we sign
# an output in its modification time: these are the nanoseconds after the last whole millisecond. Any edit ends that.
_SIGNATURE_NS = 535_351
_MILLISECOND_NS = 1_000_000


def sign(path: Path) -> None:
    with suppress(OSError):  # an unsigned output is only treated with more care
        status = path.stat()
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns // _MILLISECOND_NS * _MILLISECOND_NS + _SIGNATURE_NS))


def is_signed(path: Path) -> bool:
    """Whether one of our binaries wrote the file, and nothing has changed it since."""
    return path.lstat().st_mtime_ns % _MILLISECOND_NS == _SIGNATURE_NS


def identity(file: str | Path | int) -> int | None:
    """The same number under any name or link, or None for no file. The time tells a reused inode apart."""
    try:
        status = os.stat(file)
    except OSError, ValueError:
        return None
    return hash((status.st_dev, status.st_ino, status.st_mtime_ns))


class Guard:
    """The inputs and the unfinished outputs of one run of a binary."""

    def __init__(self, command: str) -> None:
        self.command = command
        self._inputs: set[int | None] = set()
        self._unlisted: list[Callable[[], Iterable[str]]] = []
        self._outputs: dict[Path, int | None] = {}

    def note_input(self, file: str | int) -> None:
        self._inputs.add(identity(file))
        self.check_outputs()

    def note_inputs(self, list_files: Callable[[], Iterable[str]]) -> None:
        """Listing what a long table points to takes time, so it waits until a file is to be replaced."""
        self._unlisted.append(list_files)
        self.check_outputs()

    def is_input(self, found: int | None) -> bool:
        while found is not None and self._unlisted:
            self._inputs.update(map(identity, self._unlisted.pop()()))
        return found is not None and found in self._inputs

    def check_outputs(self) -> None:
        for path, found in self._outputs.items():
            if self.is_input(found):
                raise SparsekitError(f"{path}: is an input too, and would be replaced; name a new file")

    @contextmanager
    def writing(self, target: Path) -> Iterator[None]:
        if target in self._outputs:
            raise SparsekitError(f"{target}: is named for two outputs; give each its own file")
        self._outputs[target] = identity(target)
        try:
            self.check_outputs()
            yield
        finally:
            del self._outputs[target]

    def approve(self, new: Path, target: Path) -> None:
        """Sign a finished output, unless giving it the name `target` would lose something."""
        self.check_outputs()
        try:
            self.check_kind(target, file_kinds.kind_of(new) if target.exists() else "")
        except SparsekitError:
            if not filecmp.cmp(new, target, shallow=False):
                raise
        sign(new)

    def check_kind(self, target: Path, offered: str) -> None:
        """Raise unless a file of this kind may replace the target. A writer that knows its kind can ask early."""
        if target.is_file() and (loss := self._loss(target, offered)):
            raise SparsekitError(f"{target}: {loss}; name a new file, or remove this one first")

    def _loss(self, target: Path, offered: str) -> str | None:
        held = file_kinds.kind_of(target)
        is_precious = held in file_kinds.STORED_AUDIO or held.startswith(file_kinds.MODEL)
        if held == file_kinds.NOTHING or (is_signed(target) and not is_precious):
            return None
        if held != offered and not (offered == file_kinds.NOTHING and held.startswith(file_kinds.TEXT)):
            return f"holds {held}, and would be replaced by {offered}"
        if held == file_kinds.AUDIO and not is_signed(target):
            return "holds a recording that is not known to be an earlier output"
        index = target.with_name("wav.scp")
        is_indexed = held in file_kinds.STORED_AUDIO and index.is_file() and index not in self._outputs
        if is_indexed and re.search(rb"[\s/']%b:[0-9]" % re.escape(os.fsencode(target.name)), index.read_bytes()):
            return f"holds the audio of {index}"
        return None


_current: Guard | None = None


def current_guard() -> Guard | None:
    return _current


@contextmanager
def guarded_by(guard: Guard | None) -> Iterator[None]:
    """With None, what is read meanwhile is no input and anything may be replaced: that is for changes in place."""
    global _current
    earlier, _current = _current, guard
    try:
        yield
    finally:
        _current = earlier
