"""The files of Kaldi's `gmm-global-*` programs: a diagonal mixture, its accumulators, and Gaussian selections."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import BinaryIO

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.stats import GmmStats
from sparsekit.io.objects import BINARY_MARK, read_binary_array, read_text_array, write_binary_array, write_text_array
from sparsekit.io.streams import open_input, open_output, read_exactly

_FLAG_BITS = {"m": 1, "v": 2, "w": 4}
_MAX_TOKEN_BYTES = 32
# Kaldi writes an integer's size before it, negated for unsigned types.
_INT32, _UINT16 = ("<bi", 4), ("<bH", -2)


class _Reader:
    """Takes tokens and values from a Kaldi object, binary or text."""

    def __init__(self, stream: BufferedReader, kind: str) -> None:
        self._stream, self._kind = stream, kind
        self._binary = stream.peek(1)[:1] == b"\0" and stream.read(2) == BINARY_MARK

    def token(self, *expected: str) -> str:
        word = b""
        while len(word) < _MAX_TOKEN_BYTES and (byte := self._stream.read(1)) and not (word and byte.isspace()):
            word += byte.strip()
        found = word.decode("utf-8-sig", errors="replace")
        if expected and found not in expected:
            raise SparsekitError(
                f"expected {expected[-1]}, found {found!a}; this is not {self._kind}, or it is damaged"
            )
        return found

    def integer(self, token: str, layout: str) -> int:
        self.token(token)
        if self._binary:
            return struct.unpack(layout, read_exactly(self._stream, struct.calcsize(layout)))[1]
        if not (word := self.token()).isdecimal():
            raise SparsekitError(f"expected a count after {token}, found {word!a}; the file is damaged")
        return int(word)

    def array(self, token: str | None = None) -> np.ndarray:
        if token:
            self.token(token)
        with np.errstate(invalid="ignore"):  # damaged bytes may spell a signalling NaN
            return (read_binary_array if self._binary else read_text_array)(self._stream)[:].astype(np.float64)


@contextmanager
def _reading(rxfilename: str, kind: str) -> Iterator[_Reader]:
    with open_input(rxfilename) as stream, located(rxfilename):
        yield _Reader(stream, kind)


def _write_fields(stream: BinaryIO, name: str, fields: dict[str, np.ndarray | int], binary: bool) -> None:
    stream.write((BINARY_MARK if binary else b"") + f"<{name}> ".encode())
    for token, value in fields.items():
        stream.write(f"<{token}> ".encode())
        if isinstance(value, np.ndarray):
            (write_binary_array if binary else write_text_array)(stream, value)
        else:
            layout, size = _UINT16 if token == "FLAGS" else _INT32
            stream.write(struct.pack(layout, size, value) if binary else b"%d " % value)
    stream.write(f"</{name}> ".encode() + (b"" if binary else b"\n"))


def read_gmm(rxfilename: str) -> DiagGmm:
    with _reading(rxfilename, "a Kaldi diagonal GMM") as reader:
        reader.token("<DiagGMMBegin>", "<DiagGMM>")
        if reader.token("<GCONSTS>", "<WEIGHTS>") == "<GCONSTS>":
            reader.array()  # they follow from the rest
            reader.token("<WEIGHTS>")
        weights = reader.array()
        scaled_means, precisions = (np.atleast_2d(reader.array(token)) for token in ("<MEANS_INVVARS>", "<INV_VARS>"))
        reader.token("<DiagGMMEnd>", "</DiagGMM>")
        if not precisions.size or scaled_means.shape != precisions.shape or weights.shape != precisions.shape[:1]:
            raise SparsekitError(
                f"has weights {weights.shape}, means {scaled_means.shape} and variances {precisions.shape}, "
                "whose sizes disagree; train it again"
            )
        is_finite = all(np.isfinite(part).all() for part in (weights, scaled_means, precisions))
        if not (is_finite and precisions.min() > 0 and weights.min() >= 0 and weights.any()):
            raise SparsekitError("has a weight or variance that is not positive and finite; train it again")
    return DiagGmm(weights, scaled_means / precisions, 1 / precisions)


def write_gmm(wxfilename: str, gmm: DiagGmm, *, binary: bool = True) -> None:
    """Write a mixture in float32, as Kaldi does."""
    fields = {
        "GCONSTS": gmm.log_densities_at(np.zeros(gmm.dim)),
        "WEIGHTS": gmm.weights,
        "MEANS_INVVARS": gmm.means / gmm.variances,
        "INV_VARS": 1 / gmm.variances,
    }
    with open_output(wxfilename) as stream:
        _write_fields(stream, "DiagGMM", {token: value.astype(np.float32) for token, value in fields.items()}, binary)


def read_stats(rxfilename: str) -> tuple[GmmStats, str]:
    """Read accumulators, and the letters (of `mvw`) of the updates that they allow. Parts left out are zeros."""
    with _reading(rxfilename, "a file of Kaldi GMM accumulators") as reader:
        reader.token("<GMMACCS>")
        dim, size = reader.integer("<VECSIZE>", _INT32[0]), reader.integer("<NUMCOMPONENTS>", _INT32[0])
        bits = reader.integer("<FLAGS>", _UINT16[0])
        flags = "".join(letter for letter, bit in _FLAG_BITS.items() if bits & bit)
        counts = reader.array("<OCCUPANCY>")
        parts = {"m": np.atleast_2d(reader.array("<MEANACCS>")), "v": np.atleast_2d(reader.array("<DIAGVARACCS>"))}
        reader.token("</GMMACCS>")
        held = [part for letter, part in parts.items() if letter in flags]
        if counts.shape != (size,) or not 0 < size * dim < 1 << 27 or any(part.shape != (size, dim) for part in held):
            raise SparsekitError(f"declares {size} components of {dim} values, but holds others; accumulate again")
        if not all(np.isfinite(part).all() for part in (counts, *held)):
            raise SparsekitError("holds NaN or infinite statistics; accumulate them again")
    sums, squares = (part if letter in flags else np.zeros((size, dim)) for letter, part in parts.items())
    return GmmStats(counts, sums, squares), flags


def write_stats(wxfilename: str, stats: GmmStats, flags: str = "mvw", *, binary: bool = True) -> None:
    """Write accumulators in float64, which Kaldi reads. Its own float32 loses a small variance about a large mean."""
    flags += "w" + "m" * ("v" in flags)  # each update needs the statistics of lower order too
    size, dim = stats.sums.shape
    fields: dict[str, np.ndarray | int] = {
        "VECSIZE": dim,
        "NUMCOMPONENTS": size,
        "FLAGS": sum(bit for letter, bit in _FLAG_BITS.items() if letter in flags),
        "OCCUPANCY": stats.counts,
        "MEANACCS": stats.sums if "m" in flags else np.zeros((0, 0)),
        "DIAGVARACCS": stats.squares if "v" in flags else np.zeros((0, 0)),
    }
    with open_output(wxfilename) as stream:
        _write_fields(stream, "GMMACCS", fields, binary)


def read_selection(stream: BufferedReader) -> np.ndarray:
    """Read one entry of `gmm-gselect`'s table: the components to use in each frame, (T, n)."""
    try:
        if stream.peek(1)[:1] != b"\0":
            return np.array([row.split() for row in stream.readline().split(b";")[:-1]], np.int32)
        (count,) = struct.unpack("<3xi", read_exactly(stream, 7))
        return np.array([read_binary_array(stream)[:] for _ in range(count)], np.int32)
    except ValueError, OverflowError:
        raise SparsekitError("is not a Gaussian selection of one width; make it again with gmm-gselect") from None
