"""Kaldi's extended file names (files, offsets, pipes, `-`), and output that appears whole or not at all."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import current_guard

PathLike = str | os.PathLike[str]

MAX_OBJECT_BYTES = 1 << 32
_CHUNK_BYTES = 1 << 24
_OFFSET = re.compile(r"(.+):([0-9]{1,18})")
_PLACE_IN_FILE = re.compile(r"(?::[0-9]{1,18})?(?:\[[0-9:,]*\])?$")
_SPECIFIER = re.compile(r"^(?:[a-z]+,)*(ark|scp)(?:,[a-z]+)*:")
_PARTIAL = ".partial"
_MOST_LINKS = 40


def split_offset(rxfilename: str) -> tuple[str, int | None]:
    """Cut `file:123` into the file and the byte offset, which is None for a plain name."""
    match = _OFFSET.fullmatch(rxfilename) if ":" in rxfilename else None
    return (match[1], int(match[2])) if match else (rxfilename, None)


def is_plain_file(rxfilename: str) -> bool:
    """Whether the name is a whole file: no pipe, offset or standard input."""
    return rxfilename not in ("", "-") and not rxfilename.endswith("|") and split_offset(rxfilename)[1] is None


def file_of(rxfilename: str) -> str:
    """A name without its offset and its range."""
    return _PLACE_IN_FILE.sub("", rxfilename, 1) if rxfilename[-1:] in "0123456789]" else rxfilename


def words_of(command: str) -> list[str]:
    """The words of `command |`, as a shell would cut them."""
    if not re.search(r"""['"\\]""", command):  # shlex is a hundred times slower
        return re.findall(r"[^\s|<>;]+", command)
    with suppress(ValueError):  # an open quote, which fails when the command is run
        return shlex.split(command[:-1])
    return []


def files_named(rxfilenames: Iterable[str]) -> set[str]:
    """The existing files that scp values read: by name, by offset, or as a word of their command."""
    words = (word for name in rxfilenames for word in (words_of(name) if name.endswith("|") else [name]))
    return set(filter(os.path.isfile, {_SPECIFIER.sub("", name) for name in set(map(file_of, words))}))


def files_in_script(path: PathLike) -> set[str]:
    """The existing files that an scp points to. Its faults are left for its reader to find."""
    if not os.path.isfile(path):
        return set()
    with open(path, encoding="utf-8", errors="surrogateescape") as lines:
        return files_named(value.strip() for line in lines for value in line.split(maxsplit=1)[1:])


def files_of_source(source: PathLike) -> set[str]:
    """A file or a folder's own entries, and what scp files among them point to. Subfolders may be outputs."""
    entries = list(Path(source).iterdir()) if os.path.isdir(source) else [Path(source)]
    return set(map(str, entries)).union(*(files_in_script(entry) for entry in entries if entry.suffix == ".scp"))


def note_script(path: PathLike) -> None:
    """Count what an scp points to as input, whether or not it is read."""
    if guard := current_guard():
        guard.note_inputs(lambda: files_in_script(path))


def _note_input(file: str | int) -> None:
    if guard := current_guard():
        guard.note_input(file)


def open_file(path: PathLike) -> BufferedReader:
    """Open a file for reading bytes, with a one-line error if that fails."""
    _note_input(os.fspath(path))
    try:
        return open(path, "rb")
    except (OSError, ValueError) as error:
        raise SparsekitError(f"cannot open {path} ({getattr(error, 'strerror', error)}); check the path") from None


@contextmanager
def open_input(rxfilename: str) -> Iterator[BufferedReader]:
    """Open `-`, `command |`, `file:offset` or a file. A command that fails is an error, whatever it printed."""
    if rxfilename in ("", "-"):
        _note_input(0)
        yield cast(BufferedReader, sys.stdin.buffer)
    elif rxfilename.endswith("|"):
        for file in files_named([rxfilename]):
            _note_input(file)
        for word in words_of(rxfilename):
            if (table := _SPECIFIER.match(word)) and table[1] == "scp":
                note_script(word[table.end() :])
        with _read_command(rxfilename[:-1].strip()) as stream:
            yield stream
    elif "|" in rxfilename:
        raise SparsekitError(f"'{rxfilename}' has a misplaced '|'; a command to read from ends with it")
    else:
        path, offset = split_offset(rxfilename)
        with open_file(path) as stream:
            yield _moved_to(offset, stream) if offset else stream


class InputsInTurn(ExitStack):
    """`open_input` for one name after another. Offsets into one file share an opening of it, and so a position."""

    _path: str | None = None

    def open(self, rxfilename: str) -> AbstractContextManager[BufferedReader]:
        path, offset = split_offset(rxfilename)
        if not offset or "|" in rxfilename:
            return open_input(rxfilename)
        if path != self._path:
            stream = open_file(path)
            self.close()
            self._stream, self._path = self.enter_context(stream), path
        return nullcontext(_moved_to(offset, self._stream))


def _moved_to(offset: int, stream: BufferedReader) -> BufferedReader:
    stream.seek(min(offset, os.fstat(stream.fileno()).st_size))
    return stream


@contextmanager
def _read_command(command: str) -> Iterator[BufferedReader]:
    if os.path.isfile(command) and not shutil.which(command):
        raise SparsekitError(f"'{command}' is a file, not a command; remove the '|' after it")
    if "\0" in command:
        raise SparsekitError("the command holds a zero byte, so the table is damaged; make it again")
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE) as process:
        stream = cast(BufferedReader, process.stdout)
        try:
            yield stream
            while stream.read(_CHUNK_BYTES):
                pass
        except SparsekitError:
            # Output that ends early is a symptom: the command's own failure is the better message.
            if not stream.peek(1):
                _check_status(process, command)
            raise
        _check_status(process, command)


def _check_status(process: subprocess.Popen[bytes], command: str) -> None:
    status = process.wait()
    if status:
        remedy = "it was not found; if it is a file, remove the '|'" if status == 127 else "run it by hand to see why"
        raise SparsekitError(f"the command '{command}' ended with status {status}: {remedy}")


@contextmanager
def open_output(wxfilename: str) -> Iterator[BinaryIO]:
    """Open `-`, `| command` or a file, which takes its name only once it is complete."""
    if wxfilename in ("", "-"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif wxfilename.startswith("|"):
        command = wxfilename[1:].strip()
        process = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE)
        try:
            with cast(BinaryIO, process.stdin) as pipe:
                yield pipe
        except BrokenPipeError:
            _check_status(process, command)
            raise SparsekitError(f"the command '{command}' stopped reading before the end; check it") from None
        finally:
            process.wait()
        _check_status(process, command)
    elif "|" in wxfilename or split_offset(wxfilename)[1] is not None:
        raise SparsekitError(f"cannot write to '{wxfilename}'; give a file, '-' or '| command'")
    else:
        with atomic_file(wxfilename) as stream:
            yield stream


@contextmanager
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file under a temporary name, and rename it on success. Missing folders are made, and a mode is kept.

    In a binary, `io.outputs` decides what becomes of an earlier file of that name.
    """
    descriptor = _descriptor_named(os.fspath(path))
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):  # a device or FIFO
        with _naming(path), open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    guard = None if f".{os.getpid()}{_PARTIAL}/" in str(target) else current_guard()  # all in our own folder is new
    with guard.writing(target) if guard else nullcontext(), partial_beside(target) as partial, _naming(path):
        with open(partial, "wb", buffering=1 << 20) as stream:
            with suppress(OSError):  # the target is new, or the group is not ours to give
                shutil.copymode(target, partial)
                os.chown(partial, -1, target.stat().st_gid)
            yield stream
        (guard.replace_file if guard else os.replace)(partial, target)


def _descriptor_named(path: str) -> int | None:
    """1 for /dev/stdout. Opening that name anew would empty a file that the shell appends to."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


@contextmanager
def atomic_directory(path: PathLike) -> Iterator[Path]:
    """Fill a temporary folder, which on success becomes `path`. That must be new or empty."""
    target = Path(path).resolve()
    with partial_beside(target) as partial:
        partial.mkdir()
        yield partial
        if target.is_dir() and not any(target.iterdir()):  # keep it: it may be someone's working directory
            for entry in partial.iterdir():
                entry.rename(target / entry.name)
        elif target.exists():
            raise SparsekitError(f"{path}: exists already; name a new folder")
        else:
            partial.rename(target)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def partial_beside(target: Path) -> Iterator[Path]:
    """A hidden name for work in progress. Whatever still has that name at the end is removed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}{_PARTIAL}")
    try:
        yield partial
    finally:
        with suppress(OSError):
            remove(partial)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """A failed write does not say which file it was; this does."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or os.fspath(path)
        raise


def read_exactly(stream: BinaryIO, size: int) -> bytes | bytearray:
    """Read `size` bytes that a header declared. Memory grows with the bytes found, not with the claim."""
    if 0 <= size <= _CHUNK_BYTES:
        return _read_chunk(stream, 0, size)
    data = bytearray()
    for chunk in declared_chunks(stream, size):
        data += chunk
    return data


def declared_chunks(stream: BinaryIO, size: int) -> Iterator[bytes]:
    """Stream `size` bytes that a header declared. A size past the limit is refused at once."""
    if not 0 <= size <= MAX_OBJECT_BYTES:
        raise SparsekitError(
            f"declares {size} bytes, and the limit is {MAX_OBJECT_BYTES}; it is damaged, or too large for a pipe"
        )
    return (_read_chunk(stream, done, size) for done in range(0, size, _CHUNK_BYTES))


def _read_chunk(stream: BinaryIO, done: int, size: int) -> bytes:
    chunk = stream.read(wanted := min(size - done, _CHUNK_BYTES))
    if len(chunk) < wanted:
        raise SparsekitError(
            f"ends after {done + len(chunk)} of {size} bytes; the file was cut short, so make it again"
        )
    return chunk


def walk_files(root: PathLike) -> list[Path]:
    """Every file under a folder, sorted, through links, without hidden files and folders."""
    files, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        unseen = (name for name in folders if os.path.realpath(os.path.join(folder, name)) not in seen)
        folders[:] = sorted(name for name in unseen if not name.startswith("."))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    return files
