"""What becomes of the files that an output would replace. `docs/files.md` has the rules.

`io.streams` reports each file that it opens, so no binary has to. A Python program runs with no guard.
"""

import filecmp
import hashlib
import itertools
import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sparsekit.errors import SparsekitError, some_of
from sparsekit.io import file_kinds
from sparsekit.io.file_kinds import AUDIO, SCRIPT, kind_of
from sparsekit.io.manifest import MANIFEST, WHOLE, Entry, Manifests, digest_of

log = logging.getLogger(__name__)

BACKUP = ".backup"
_NO_CONTENT = (MANIFEST, BACKUP, ".DS_Store")


def identity(file: str | Path | int) -> int | None:
    """The same number under any name or link, or None for no file. The time tells a reused inode apart."""
    try:
        status = os.stat(file)
    except OSError, ValueError:
        return None
    return hash((status.st_dev, status.st_ino, status.st_mtime_ns))


def files_under(root: Path) -> list[Path]:
    """A file, or all that a folder holds but for manifests and backups. Links inside it are not followed."""
    if not root.is_dir():
        return [root] if os.path.lexists(root) else []
    entries = (entry for entry in sorted(root.iterdir()) if entry.name not in _NO_CONTENT)
    return [file for entry in entries for file in ([entry] if entry.is_symlink() else files_under(entry))]


def new_backup(folder: Path) -> Path:
    """Make `.backup`, or else `.backup/1` and so on: an earlier one may hold the only copy of something."""
    for number in itertools.count():
        with suppress(FileExistsError):
            (backup := folder / BACKUP / str(number or "")).mkdir(parents=bool(number) or not folder.exists())
            break
    return backup


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)


def prune(folder: Path) -> None:
    """Remove the folders, this one too, that hold nothing but a manifest."""
    for parent, _, _ in os.walk(folder, topdown=False):
        if set(os.listdir(parent)) <= {MANIFEST, ".DS_Store"} and not os.path.islink(parent):
            shutil.rmtree(parent)


def is_audio(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and kind_of(file) in AUDIO


def _is_read_only(file: Path) -> bool:
    return not file.lstat().st_mode & 0o222


class Guard:
    """The inputs and outputs of one run of a command."""

    def __init__(self, command: str) -> None:
        self.command, self.manifests = command, Manifests()
        self.recordings: set[str] | None = None
        self._inputs: set[int | None] = set()
        self._unlisted: list[Callable[[], Iterable[str]]] = []
        self._outputs: dict[Path, int | None] = {}
        self._indexes: set[Path] = set()
        self._backups: dict[Path, Path] = {}

    def note_input(self, file: str | int) -> None:
        self._inputs.add(identity(file))
        self._check_outputs()

    def note_inputs(self, list_files: Callable[[], Iterable[str]]) -> None:
        """Listing what a long table points to takes time, so it waits until a file is to be replaced."""
        self._unlisted.append(list_files)
        self._check_outputs()

    def _is_input(self, found: int | None) -> bool:
        while found is not None and self._unlisted:
            self._inputs.update(map(identity, self._unlisted.pop()()))
        return found is not None and found in self._inputs

    def _check_outputs(self) -> None:
        for path, found in self._outputs.items():
            if self._is_input(found):
                raise SparsekitError(f"{path}: is an input too, and would be replaced; name a new file")

    def check_no_input(self, place: object, files: Iterable[Path], remedy: str) -> None:
        if lost := [file for file in files if self._is_input(identity(file))]:
            raise SparsekitError(f"{place}: would overwrite its own input, {some_of(lost)}; {remedy}")

    def back_up(self, files: Collection[Path], root: Path, home: Path | None = None) -> None:
        """Move files under `root` to a backup in `home`, which is by default `root` too."""
        home, names = home or root, [file.relative_to(root) for file in files]
        if not files:
            return
        if home not in self._backups or any((self._backups[home] / name).exists() for name in names):
            self._backups[home] = new_backup(home)
        for name in names:
            _move(root / name, self._backups[home] / name)
        log.warning("Moved to %s what could not be made again: %s", self._backups[home], some_of(names))

    def _stores_again(self, entry: Entry) -> bool:
        """Whether this run stores every recording that some earlier audio was made from."""
        if entry.command != self.command or entry.recordings is None or self.recordings is None:
            return False
        return self.recordings.issuperset(entry.recordings)

    def _take_recordings(self) -> list[str] | None:
        """Those of the first audio that a run stores. We do not know which of them any later file holds."""
        recordings, self.recordings = self.recordings, None
        return None if recordings is None else sorted(recordings)

    # One file.

    @contextmanager
    def writing(self, target: Path) -> Iterator[None]:
        if target in self._outputs:
            raise SparsekitError(f"{target}: is named for two outputs; give each its own file")
        self._outputs[target] = identity(target)
        try:
            self._check_outputs()
            yield
        finally:
            del self._outputs[target]

    def expect_index(self, script: Path, archive: Path) -> None:
        """Judge an scp now, before its archive is replaced."""
        if script.is_file() and self._needs_backup(script, SCRIPT) and file_kinds.is_index_of(script, archive):
            self._indexes.add(script)

    def replace_file(self, new: Path, target: Path) -> None:
        self._check_outputs()
        kind = kind_of(new)
        is_other = target.is_file() and target not in self._indexes
        try:
            if is_other and self._needs_backup(target, kind) and not filecmp.cmp(new, target, shallow=False):
                self.back_up([target], target.parent)
        except SparsekitError:
            if not filecmp.cmp(new, target, shallow=False):
                raise
            new.unlink()  # and the file stays someone else's
            return
        if not file_kinds.starts_as_kaldi_binary(new):  # those need no record, which saves reading them again
            entry = Entry(digest_of(new), self.command, self._take_recordings() if kind in AUDIO else None)
            if not (is_other and (listed := self.manifests.listed(target)) and listed.digest == entry.digest):
                self.manifests.add(target.parent, {target.name: entry})
        new.replace(target)

    def _needs_backup(self, target: Path, kind: str) -> bool:
        """Raise if a new file of this kind may not take the target's name at all."""
        held, entry, fault = kind_of(target), self.manifests.unchanged(target), ""
        is_precious = held in AUDIO or held.startswith(file_kinds.MODEL)
        if _is_read_only(target):
            fault = "is read-only"
        elif held == file_kinds.NOTHING or (entry and not is_precious):
            return False
        elif held != kind:
            fault = f"holds {held}, and would be replaced by {kind}"
        elif held not in AUDIO:
            return not entry and file_kinds.kaldi_index(target) is None
        elif entry and (entry.command == self.command or held in file_kinds.RECORDINGS):
            return not self._stores_again(entry)
        raise SparsekitError(
            f"{target}: {fault or f'holds {held} that {self.command} did not write'}; "
            "name a new file, or remove this one first"
        )

    # A whole directory.

    def check_directory(self, folder: Path, is_table: Callable[[Path], bool], *, is_cache: bool) -> None:
        """Raise, before any work, if it is plain that a directory cannot be replaced."""
        if folder.is_file():
            raise SparsekitError(f"{folder}: is a file; name a new directory")
        files, maker = files_under(folder), self.manifests.of(folder).get(WHOLE)
        if folder.exists() and not (maker or is_cache) and (names := set(os.listdir(folder)) - {*_NO_CONTENT}):
            raise SparsekitError(
                f"{folder}: holds files that sparsekit did not make ({some_of(sorted(names))}); name a new directory"
            )
        files = [file for file in files if is_table(file) or self._is_by(maker, file)]
        self.check_no_input(folder, files, "name a new directory")
        if maker and maker.command != self.command:
            self._refuse_audio(folder, list(filter(is_audio, files)))

    def replace_directory(self, new: Path, folder: Path, is_table: Callable[[Path], bool]) -> None:
        """Swap the files one by one, so that those which stay never move.

        `utt2spk` goes first and comes last, so a directory that is half done is no data directory.
        """
        fresh = {folder / file.relative_to(new): file for file in files_under(new)}
        deleted, kept = self._sort_out(folder, fresh, is_table)
        self.check_no_input(folder, deleted + kept, "name a new directory")
        for file in (file for file in deleted + kept if file in fresh and file.is_file()):
            shutil.copymode(file, fresh[file])
        entries = {WHOLE: Entry("", self.command, self._take_recordings())}
        entries |= {str(file.relative_to(new)): Entry(digest_of(file), self.command) for file in fresh.values()}
        if not folder.exists():
            self.manifests.add(new, entries)
            new.rename(folder)
            return
        for file in sorted(deleted, key=lambda file: file.name != "utt2spk"):
            file.unlink()
        self.back_up(kept, folder)
        for part in {folder / file.relative_to(folder).parts[0] for file in deleted + kept}:
            prune(part)
        self.manifests.add(folder, entries)
        for file in sorted(fresh, key=lambda file: file.name == "utt2spk"):
            _move(fresh[file], file)

    def _sort_out(
        self, folder: Path, fresh: Mapping[Path, Path], is_table: Callable[[Path], bool]
    ) -> tuple[list[Path], list[Path]]:
        """The files to delete, and those to back up. The rest stay."""
        maker = self.manifests.of(folder).get(WHOLE)
        old = [file for file in files_under(folder) if file in fresh or is_table(file) or self._is_by(maker, file)]
        old = sorted({*old, *filter(os.path.lexists, fresh)})  # a subfolder may be a link to another disk
        blocking = [*filter(Path.is_dir, fresh), *filter(Path.is_file, {up for file in fresh for up in file.parents})]
        if blocking := blocking + list(filter(_is_read_only, old)):
            raise SparsekitError(f"{blocking[0]}: is in the way, or read-only; name a new directory, or remove this")
        same = {file for file in old if file in fresh and file.is_file() and filecmp.cmp(file, fresh[file], False)}
        changed = [file for file in old if file not in same and not self.manifests.unchanged(file)]
        if audio := [file for file in old if file not in same and is_audio(file)]:
            self._refuse_audio(folder, [file for file in audio if file in changed or not self._is_by(maker, file)])
            if maker and not self._stores_again(maker):
                self._refuse_audio(folder, [] if set(maker.recordings or ()) & (self.recordings or set()) else audio)
                return [], old  # with its tables, so that the backup can be read
        return sorted(set(old) - set(changed)), changed

    def _is_by(self, maker: Entry | None, file: Path) -> bool:
        entry = self.manifests.listed(file)
        return bool(maker and entry and entry.command == maker.command)

    def _refuse_audio(self, folder: Path, files: list[Path]) -> None:
        if files:
            names = some_of([file.relative_to(folder) for file in files])
            raise SparsekitError(
                f"{folder}: holds stored audio that this run would not store again ({names}); "
                "name a new directory, or remove this one first"
            )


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


def expect_audio(target: str) -> None:
    """A binary that stores audio calls this before it opens any, so that a rerun can tell it stores the same again."""
    if _current and not (target.endswith(":-") or target == "-"):
        _current.recordings = set()


def note_recording(source: IO[bytes] | str) -> None:
    """`source` is an audio file that can be sought, or a digest of one."""
    if _current and _current.recordings is not None:
        if not isinstance(source, str):
            stream, digest = source, hashlib.sha256()
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
            stream.seek(0)
            source = digest.hexdigest()[:16]
        _current.recordings.add(source)
