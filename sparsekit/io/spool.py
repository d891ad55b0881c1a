"""Keeping long arrays on disk: where they already lie in a file, or else in a temporary one."""

import math
import os
import tempfile
import weakref
from collections.abc import Iterable
from typing import IO, BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import MOST_HELD_VALUES, LongArray, Rows, row_blocks
from sparsekit.io.streams import declared_chunks, read_exactly


class Spool:
    """Gathers blocks of rows, of one type and width. They move to a temporary file once they are many."""

    def __init__(self) -> None:
        self._held: list[np.ndarray] = []
        self._file: IO[bytes] | None = None
        self._length = 0

    def append(self, block: np.ndarray) -> None:
        self._held.append(block)
        self._length += len(block)
        self._shape, self._dtype = (self._length, *block.shape[1:]), block.dtype
        if math.prod(self._shape) > MOST_HELD_VALUES:
            self._write_held()

    def _write_held(self) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the spool)
                weakref.finalize(self, self._file.close)
            self._file.writelines(np.ascontiguousarray(part).data for held in self._held for part in row_blocks(held))
            self._file.flush()
        except OSError as error:
            raise SparsekitError(
                f"cannot keep a long recording in {tempfile.gettempdir()} ({error.strerror}); set TMPDIR elsewhere"
            ) from None
        self._held.clear()

    def joined(self) -> Rows:
        """All the rows; with no block, an empty vector."""
        if self._file is not None:
            return _in_file(self._file, 0, self._shape, self._dtype)
        return self._held[0] if len(self._held) == 1 else np.concatenate(self._held or [np.zeros(0, np.float32)])


def gather(blocks: Iterable[np.ndarray]) -> Rows:
    spool = Spool()
    for block in blocks:
        spool.append(block)
    return spool.joined()


def take_array(stream: BinaryIO, shape: tuple[int, ...], dtype: DTypeLike) -> Rows:
    """Take an array whose shape a header declared, and leave the stream after it. The values are read-only."""
    dtype, count = np.dtype(dtype), math.prod(shape)
    size = count * dtype.itemsize
    if count <= MOST_HELD_VALUES:
        return np.frombuffer(read_exactly(stream, size), dtype).reshape(shape)
    if stream.seekable() and stream.tell() + size <= os.fstat(stream.fileno()).st_size:
        return _in_file(stream, stream.seek(size, os.SEEK_CUR) - size, shape, dtype)
    values, width = gather(np.frombuffer(chunk, dtype) for chunk in declared_chunks(stream, size)), count // shape[0]
    return LongArray(shape, dtype, lambda start, stop: values[start * width : stop * width].reshape(-1, *shape[1:]))


def _in_file(file: IO[bytes], offset: int, shape: tuple[int, ...], dtype: np.dtype) -> LongArray:
    """The array outlives `file`, and reading it does not move that file's position."""
    descriptor, row_bytes = os.dup(file.fileno()), math.prod(shape[1:]) * dtype.itemsize

    def read(start: int, stop: int) -> np.ndarray:
        data = os.pread(descriptor, (stop - start) * row_bytes, offset + start * row_bytes)
        if len(data) < (stop - start) * row_bytes:
            raise SparsekitError("its file was cut short while it was being read; run the command again")
        return np.frombuffer(data, dtype).reshape(-1, *shape[1:])

    weakref.finalize(read, os.close, descriptor)
    return LongArray(shape, dtype, read)
