"""The stored form of compressed audio: old files open, and damage gives only clear errors."""

import hashlib
import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

from sparsekit.codec import adaptive, entropy, kernels
from sparsekit.codec.prediction import filter_taps
from sparsekit.codec.registry import CODECS
from sparsekit.codec.stream import DecodedAudio, compress, decompress
from sparsekit.errors import SparsekitError
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.io.tables import read_table

STORED = Path(__file__).parent / "stored"
HEADER = struct.Struct("<4sBBHIQQ")


def chirp():
    """The synthetic signal in the stored sample: from silence to clipping."""
    time = np.arange(700)
    wave = np.sin(time**2 / 1500) * 1.017**time + (time * time * 7919 % 101 - 50) * (time > 100)
    return np.clip(np.rint(wave), -32768, 32767).astype(np.int16)


def with_checksum(data):
    head, body = bytes(data[: HEADER.size]), bytes(data[HEADER.size + 4 :])
    return head + struct.pack("<I", zlib.crc32(head + body)) + body


@pytest.mark.parametrize("compiled", [False, True])
def test_version_1_decodes_to_the_very_samples_that_it_always_has(monkeypatch, compiled):
    monkeypatch.setattr(kernels.Kernel, "compiled_in_use", compiled)
    monkeypatch.setattr(kernels, "INTERPRETED_SAMPLES", 1 << 60)
    expected = dict(line.split() for line in (STORED / "compressed_audio_v1.sha256").read_text().splitlines())
    stored = dict(read_table(f"ark:{STORED / 'compressed_audio_v1.ark'}", CompressedAudio.read))

    decoded = {key: DecodedAudio(audio).read().astype("<i2")[:, 0] for key, audio in stored.items()}

    assert {audio.method for audio in stored.values()} == {codec.method for codec in CODECS.values()}
    assert np.corrcoef(decoded.pop("opus"), chirp())[0, 1] > 0.8  # libopus decodes in floating point
    assert {key: hashlib.sha256(samples.tobytes()).hexdigest() for key, samples in decoded.items()} == expected
    np.testing.assert_array_equal(decoded["lossless"], chirp())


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


@pytest.mark.parametrize("codec", ["adaptive4", "lossless", "cpi_mid", "cpi_lowpass", "dct", "opus4"])
def test_nonsense_under_a_valid_checksum_gives_a_clear_error_or_the_declared_shape(monkeypatch, codec):
    monkeypatch.setattr(kernels.Kernel, "compiled_in_use", codec == "lossless")  # interpreted, a bad index raises
    monkeypatch.setattr(kernels, "INTERPRETED_SAMPLES", 1 << 60)
    original, rng, refused = compress(chirp(), 16000, codec), np.random.default_rng(0), 0

    for _ in range(500):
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
    assert refused > 100


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        (0, b"RIFF", "not compressed audio"),
        (1, 2, "version 2"),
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
    tables = (entropy._cumulative_counts(), adaptive._frame_steps(1, np.arange(70)), filter_taps(indices, 32))

    assert zlib.crc32(b"".join(table.astype("<i8").tobytes() for table in tables)) == 1758377463
