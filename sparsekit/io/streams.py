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

PathLike = str | os.PathLike[str]

MAX_OBJECT_BYTES = 1 << 32
_CHUNK_BYTES = 1 << 24
_OFFSET = re.compile(r"(.+):([0-9]{1,18})")


def split_offset(rxfilename: str) -> tuple[str, int | None]:
    """Cut `file:123` into the file and the byte offset, which is None for a plain name."""
    match = _OFFSET.fullmatch(rxfilename) if ":" in rxfilename else None
    return (match[1], int(match[2])) if match else (rxfilename, None)


def is_plain_file(rxfilename: str) -> bool:
    """Whether the name is a whole file: no pipe, offset or standard input."""
    return rxfilename not in ("", "-") and not rxfilename.endswith("|") and split_offset(rxfilename)[1] is None


def files_named(rxfilenames: Iterable[str]) -> set[str]:
    """The existing files that scp values read: by name, by offset, or as a word of their command."""
    words = set()
    for name in rxfilenames:
        with suppress(ValueError):  # a command with an open quote, which fails when it is run
            words.update(shlex.split(name[:-1]) if name.endswith("|") else [re.sub(r"\[[\d:,]*\]$", "", name)])
    return set(filter(os.path.isfile, {split_offset(word)[0] for word in words}))


def open_file(path: PathLike) -> BufferedReader:
    """Open a file for reading bytes, with a one-line error if that fails."""
    try:
        return open(path, "rb")
    except (OSError, ValueError) as error:
        raise SparsekitError(f"cannot open {path} ({getattr(error, 'strerror', error)}); check the path") from None


@contextmanager
def open_input(rxfilename: str) -> Iterator[BufferedReader]:
    """Open `-`, `command |`, `file:offset` or a file. A command that fails is an error, whatever it printed."""
    if rxfilename in ("", "-"):
        yield cast(BufferedReader, sys.stdin.buffer)
    elif rxfilename.endswith("|"):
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
    """Write a file under a temporary name, and rename it on success. Missing folders are made."""
    if os.path.exists(path) and (not os.path.isfile(path) or os.fspath(path).startswith("/dev/std")):
        with _naming(path), open(path, "wb") as stream:  # a device or FIFO, which cannot be replaced
            yield stream
        return
    with _partial(Path(path).resolve()) as partial, _naming(path):
        with open(partial, "wb", buffering=1 << 20) as stream:
            yield stream
        os.replace(partial, Path(path).resolve())


@contextmanager
def atomic_directory(path: PathLike) -> Iterator[Path]:
    """Fill a temporary folder, which on success replaces `path` and all that it held."""
    target = Path(path).resolve()
    with _partial(target) as partial:
        partial.mkdir()
        yield partial
        if target.is_dir() and not any(target.iterdir()):  # keep it: it may be someone's working directory
            for entry in partial.iterdir():
                entry.rename(target / entry.name)
        else:
            remove(target)
            partial.rename(target)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _partial(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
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
