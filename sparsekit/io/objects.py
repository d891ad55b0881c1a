"""Kaldi's matrices, vectors and integer vectors, in binary and in text.

kaldiio's readers are not used: they can unpickle, loop for ever or return a cut vector.
"""

import itertools
import struct
from collections.abc import Iterator
from io import BufferedReader
from typing import BinaryIO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io import compressed_matrix
from sparsekit.io.long_arrays import Rows, map_rows, row_blocks
from sparsekit.io.spool import Spool, take_array
from sparsekit.io.streams import read_exactly

BINARY_MARK = b"\0B"
_PLAIN = {b"FM ": ("<f4", 2), b"DM ": ("<f8", 2), b"FV ": ("<f4", 1), b"DV ": ("<f8", 1)}
_TAGS = {layout: tag for tag, layout in _PLAIN.items()}
_SIZED_INT = np.dtype([("size", "u1"), ("value", "<i4")])
_TEXT_ROWS = 512


def read_array(stream: BufferedReader) -> np.ndarray:
    """Read whichever object comes next. Binary floats are read-only; text gives float64 or int32."""
    return (_read_marked if stream.peek(1)[:1] == b"\0" else read_text_array)(stream)[:]


def _read_marked(stream: BinaryIO) -> Rows:
    if stream.read(2) != BINARY_MARK:
        raise SparsekitError("is not a Kaldi object; check the offset, or make the archive again")
    return read_binary_array(stream)


def read_binary_array(stream: BinaryIO) -> Rows:
    """Read a binary object whose mark is already consumed, or which has none, as inside a model."""
    tag = bytes(read_exactly(stream, 3))
    if tag in compressed_matrix.TAGS:
        return compressed_matrix.read_compressed(stream, tag)
    if tag[0] == 4:
        (count,) = struct.unpack("<xi", tag + read_exactly(stream, 2))
        items = np.frombuffer(read_exactly(stream, count * _SIZED_INT.itemsize), _SIZED_INT)
        if (items["size"] != 4).any():
            raise SparsekitError("is not a vector of integers; check the archive's type")
        return items["value"].copy()
    if tag not in _PLAIN:
        raise SparsekitError(f"holds an object of type {tag!r}, not a Kaldi matrix or vector; check the archive")
    dtype, rank = _PLAIN[tag]
    shape = struct.unpack("<" + "xi" * rank, read_exactly(stream, 5 * rank))
    if min(shape) < 0 or (shape[0] and not shape[-1]):
        raise SparsekitError(f"declares the shape {shape}; the archive is damaged, so make it again")
    return take_array(stream, shape, dtype)


def read_text_array(stream: BinaryIO) -> Rows:
    """Read `[ vector ]`, a matrix with a row a line, or a bare line of integers."""
    line = stream.readline()
    if not line.lstrip().startswith(b"["):
        return _parse_numbers(line.split(), np.int32)
    lines = _lines_to_bracket(stream, line.lstrip()[1:])
    if b"]" in line:
        return _parse_numbers(next(lines).split(), np.float64)
    rows, matrix, widths = filter(None, map(bytes.split, lines)), Spool(), set[int]()
    while block := list(itertools.islice(rows, _TEXT_ROWS)):
        widths.update(map(len, block))
        if len(widths) > 1:
            raise SparsekitError(f"has rows of {min(widths)} and {max(widths)} values; mend it")
        matrix.append(_parse_numbers(block, np.float64))
    return matrix.joined()


def _lines_to_bracket(stream: BinaryIO, line: bytes) -> Iterator[bytes]:
    """This line and those after it, up to the `]` that closes them."""
    while b"]" not in line:
        yield line
        if not (line := stream.readline()):
            raise SparsekitError("a '[' is never closed; the file was cut short, so make it again")
    inside, _, rest = line.partition(b"]")
    if rest.strip():
        raise SparsekitError("text follows the closing ']'; start each entry on a new line")
    yield inside


def _parse_numbers(words: list[bytes] | list[list[bytes]], dtype: type) -> np.ndarray:
    try:
        return np.array(words, dtype=dtype)
    except ValueError, OverflowError:
        raise SparsekitError(
            "is not a Kaldi matrix or vector; if an scp line names an archive, add the entry's offset (file.ark:123)"
        ) from None


def read_matrix(stream: BufferedReader, dtype: type = np.float32) -> Rows:
    """Read a matrix of floats; a long one stays on disk. As in Kaldi, `[ 1 2 ]` on one line is one row."""
    is_text = stream.peek(1)[:1] != b"\0"
    array = read_text_array(stream) if is_text else _read_marked(stream)
    if array.ndim == 2 and array.dtype == dtype:
        return array
    if array.dtype.kind != "f" or not (array.ndim == 2 or is_text):
        raise SparsekitError("expected a matrix of floats, found a vector; check which table was given")
    if not array.size:
        return np.zeros((0, 0), dtype)
    return map_rows(lambda rows: rows.astype(dtype), array if array.ndim == 2 else array[:][None])


def read_features(stream: BufferedReader) -> Rows:
    """Read a matrix to compute with: float32, and finite."""
    matrix = read_matrix(stream)
    if not all(np.isfinite(block).all() for block in row_blocks(matrix)):
        raise SparsekitError("holds NaN or infinite values; compute the features again")
    return matrix


def read_vector(stream: BufferedReader) -> np.ndarray:
    """Read a vector of floats or of integers."""
    array = read_array(stream)
    if array.ndim != 1:
        raise SparsekitError("expected a vector, found a matrix; check which table was given")
    return array


def read_words(stream: BufferedReader) -> list[str]:
    """Read the rest of a text line as words, as in `ark:utt2spk`."""
    try:
        return stream.readline().decode().split()
    except UnicodeDecodeError:
        raise SparsekitError("is not UTF-8 text; save it as UTF-8") from None


def write_array(stream: BinaryIO, array: Rows, binary: bool = True) -> None:
    """Write a matrix or vector as it is, never compressed, so that zeros stay zeros."""
    if binary:
        stream.write(BINARY_MARK)
        write_binary_array(stream, array)
    else:
        write_text_array(stream, array)


def write_binary_array(stream: BinaryIO, array: Rows) -> None:
    """Write a binary object without its mark."""
    if array.dtype.kind in "iu" and array.ndim == 1:
        items = np.full(len(array) + 1, 4, _SIZED_INT)
        items["value"] = np.concatenate([[len(array)], array[:]])
        stream.write(items.tobytes())
        return
    dtype = "<f8" if array.dtype == np.float64 else "<f4"
    shape = array.shape if array.size else (0,) * array.ndim  # Kaldi refuses 0 x n
    stream.write(_TAGS[dtype, array.ndim] + b"".join(struct.pack("<bi", 4, size) for size in shape))
    if array.size:
        stream.writelines(np.ascontiguousarray(block, dtype).data for block in row_blocks(array))


def write_text_array(stream: BinaryIO, array: Rows) -> None:
    """Write text with enough digits to read back the same values."""
    number = b"%d " if array.dtype.kind in "iu" else b"%.17g " if array.dtype == np.float64 else b"%.9g "
    row_format = number * array.shape[-1]
    if array.ndim == 2 and array.size:
        stream.write(b" [")
        stream.writelines(b"\n  " + row_format % tuple(row.tolist()) for block in row_blocks(array) for row in block)
        stream.write(b"]\n")
    else:
        row = row_format % tuple(array[:].tolist()) if array.size else b""
        stream.write(row + b"\n" if array.dtype.kind in "iu" else b" [ " + row + b"]\n")


def write_compressed(stream: BinaryIO, matrix: Rows, binary: bool = True, *, method: int = 1) -> None:
    """Write a matrix by one of Kaldi's lossy methods, 1 to 7. Text is never compressed."""
    if not (binary and matrix.size):
        write_array(stream, matrix, binary)
        return
    stream.write(BINARY_MARK)
    compressed_matrix.write_compressed(stream, matrix, method)


def write_word(stream: BinaryIO, value: object, binary: bool = True) -> None:
    """Write a number as Kaldi's tables of one integer or float hold it, or a word."""
    if binary and isinstance(value, int | float):
        stream.write(BINARY_MARK + struct.pack("<bi" if isinstance(value, int) else "<bf", 4, value))
    else:
        stream.write(f"{value}\n".encode())
