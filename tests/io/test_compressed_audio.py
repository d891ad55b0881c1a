"""The stored form of compressed audio: old files open, and damage gives only clear errors."""

import hashlib
import io
import struct
import zlib

import numpy as np
import pytest

from sparsekit.codec import bitstream
from sparsekit.codec.registry import CODECS, WIDE_METHODS
from sparsekit.codec.stored import adaptive_v1
from sparsekit.codec.stream import DecodedAudio, compress, decompress
from sparsekit.compiled.kernel import Kernel
from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.tables import read_table
from tests.helpers import STORED

HEADER = struct.Struct("<4sBBHIQQ")


def chirp():
    """The synthetic signal in the stored sample: from silence to clipping."""
    time = np.arange(700)
    wave = np.sin(time**2 / 1500) * 1.017**time + (time * time * 7919 % 101 - 50) * (time > 100)
    return np.clip(np.rint(wave), -32768, 32767).astype(np.int16)


def with_checksum(data):
    head, body = bytes(data[: HEADER.size]), bytes(data[HEADER.size + 4 :])
    return head + struct.pack("<I", zlib.crc32(head + body)) + body


def stored_sample(version):
    return dict(read_table(f"ark:{STORED}/compressed_audio_v{version}.ark", CompressedAudio.read))


def stored_digests(version):
    return dict(line.split() for line in (STORED / f"compressed_audio_v{version}.sha256").read_text().splitlines())


@pytest.fixture
def interpret(monkeypatch):
    """Call this to have kernels run as Python from then on, where a bad index or an overflow raises."""
    bitstream.symbol_table()
    return lambda: monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)


@pytest.mark.parametrize("compiled", [False, True])
def test_version_1_decodes_to_the_very_samples_that_it_always_has(interpret, compiled):
    if not compiled:
        interpret()

    decoded = {key: DecodedAudio(audio).read().astype("<i2")[:, 0] for key, audio in stored_sample(1).items()}

    assert np.corrcoef(decoded.pop("opus"), chirp())[0, 1] > 0.8  # libopus decodes in floating point
    assert {key: hashlib.sha256(samples.tobytes()).hexdigest() for key, samples in decoded.items()} == stored_digests(1)
    np.testing.assert_array_equal(decoded["lossless"], chirp())


@pytest.mark.parametrize("compiled", [False, True])
def test_version_2_decodes_to_the_very_samples_that_it_always_has(interpret, compiled):
    if not compiled:
        interpret()

    decoded = {key: next(DecodedAudio(audio).exact_blocks())[:, -1] for key, audio in stored_sample(2).items()}

    assert {key: hashlib.sha256(samples.tobytes()).hexdigest() for key, samples in decoded.items()} == stored_digests(2)
    np.testing.assert_array_equal(decoded["lossless"], chirp())
    np.testing.assert_array_equal(decoded["float64"], chirp() / 3)


def test_every_method_has_a_stored_sample():
    methods = {audio.method for version in (1, 2) for audio in stored_sample(version).values()}

    assert methods == {1, *WIDE_METHODS.values(), *(codec.method for codec in CODECS.values())}


def test_the_header_is_as_documented():
    data = compress(np.zeros((5, 2)), 22050, "cpi")

    assert HEADER.unpack_from(data) == (b"\0DRT", 1, 3, 2, 22050, 5, len(data) - 32)
    assert with_checksum(data) == data


def test_every_flipped_bit_and_every_cut_is_an_error():
    data = compress(chirp(), 16000, "adaptive8")
    flipped = [data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :] for at in range(len(data)) for bit in range(8)]

    for damaged in [*flipped, *(data[:size] for size in range(len(data)))]:
        with pytest.raises(SparsekitError):
            CompressedAudio.read(io.BytesIO(damaged))


@pytest.mark.parametrize(
    ("version", "key", "compiled"),
    [
        *((1, key, True) for key in ("lossless", "cpi_mid", "cpi_lowpass", "dct", "opus")),
        *((2, key, True) for key in ("voiced_adaptive8", "voiced_lossless", "float32")),
        *((version, key, False) for version in (1, 2) for key in ("adaptive8", "lossless")),
    ],
)
def test_nonsense_under_a_valid_checksum_gives_a_clear_error_or_the_declared_shape(interpret, version, key, compiled):
    file, rng, refused, trials = io.BytesIO(), np.random.default_rng(0), 0, 400 if compiled else 80
    stored_sample(version)[key].write(file)
    original = file.getvalue()
    if not compiled:
        interpret()

    for _ in range(trials):
        data = bytearray(original)
        for at in rng.integers(0, rng.choice([60, len(data)]), rng.integers(1, 4)):
            data[at] = rng.choice([0, 1, 255, rng.integers(256)])
        try:
            samples, rate = decompress(with_checksum(data))
        except SparsekitError as error:
            refused += 1
            assert "\n" not in str(error)
        else:
            assert (samples.shape[1], rate, len(samples)) == HEADER.unpack_from(data)[3:6]
    assert refused > trials / 5


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        (0, b"RIFF", "not compressed audio"),
        (1, 3, "version 3"),
        (2, 200, "method 200"),
        (3, 60000, "60000 channels"),
        (4, 0, "0 Hz"),
        (5, 1 << 60, "samples but holds 700"),
        (6, 9000, "cut short"),
        (6, 1 << 60, "bytes for 700 samples"),
    ],
)
def test_absurd_headers_are_refused_by_name(field, value, message):
    data = compress(chirp(), 16000)
    fields = list(HEADER.unpack_from(data))
    fields[field] = value

    with pytest.raises(SparsekitError, match=message):
        decompress(with_checksum(HEADER.pack(*fields) + data[HEADER.size :]))


def test_the_decoders_tables_are_frozen_where_the_sample_does_not_reach():
    indices = np.arange(-31, 32)[:, None] * (-1) ** np.arange(16) // (1 + np.arange(16) % 3)
    tables = (
        adaptive_v1._cumulative_counts(),
        adaptive_v1._frame_steps(1, np.arange(70)),
        adaptive_v1._filter_taps(indices, 32),
    )

    assert zlib.crc32(b"".join(table.astype("<i8").tobytes() for table in tables)) == 1758377463
    assert zlib.crc32(bitstream.symbol_table()) == 1114324330
