"""All of the audio, at its true values, or an error."""

import io
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile

from sparsekit.cli._main import main
from sparsekit.codec.stream import compress, decompress
from sparsekit.corpora.recordings import read_mono
from sparsekit.data.recordings import open_recording
from sparsekit.errors import SparsekitError
from sparsekit.io import audio
from tests.helpers import run_command

RATE = 16000
TIME = np.arange(5 * RATE) / RATE
# Noise and then a tone, so that the first frames of an MP3 are far larger than the rest.
SIGNAL = np.where(TIME < 1, np.random.default_rng(0).normal(0, 3000, len(TIME)), 8000 * np.sin(2000 * TIME))
SIGNAL = SIGNAL.astype(np.int16)
MP3_DELAY = 1105


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encoded(container, codec, *, piped=False, samples=SIGNAL, rate=RATE, title="", **options):
    """What FFmpeg writes to a file, or to a pipe, where it cannot go back to fill in the length."""
    file = io.BytesIO()
    with av.open(SimpleNamespace(write=file.write) if piped else file, "w", container, options=options) as output:
        output.metadata.update({"title": title} if title else {})
        stream = output.add_stream(codec, rate, {"abr": "1"} if codec == "libmp3lame" else {}, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def written(container, subtype=None, samples=SIGNAL, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format=container, **options)
    return file.getvalue()


def read(data, name="x"):
    Path("x").write_bytes(data)
    recording = open_recording(name)
    samples = recording.read()
    assert len(samples) == recording.length
    return samples[:, 0]


def snr(original, copy):
    return 10 * np.log10(np.sum(original**2.0) / np.sum((original - copy[: len(original)]) ** 2.0))


def with_data_size(wave, size):
    at = wave.index(b"data") + 4
    return (
        wave[:4]
        + min(size + at - 4, 0xFFFFFFFF).to_bytes(4, "little")
        + wave[8:at]
        + size.to_bytes(4, "little")
        + wave[at + 4 :]
    )


@pytest.mark.parametrize("name", ["x", "cat x |"])
def test_a_variable_rate_mp3_with_no_xing_frame_gives_every_sample(name):
    data = written("MP3", bitrate_mode="VARIABLE", compression_level=0.1)
    samples = read(data[data.index(data[:2], data.index(b"Xing")) :], name)
    assert len(samples) >= len(SIGNAL) + MP3_DELAY and snr(SIGNAL[RATE:], samples[MP3_DELAY + RATE :]) > 25


@pytest.mark.parametrize(("container", "subtype"), [("MP3", None), ("OGG", "VORBIS"), ("OGG", "OPUS")])
def test_reading_in_blocks_gives_the_samples_of_one_read(container, subtype, monkeypatch):
    monkeypatch.setattr(audio, "MOST_HELD_VALUES", 1000)  # so it streams
    Path("x").write_bytes(written(container, subtype))
    with soundfile.SoundFile("x") as file:
        expected = 32768 * file.read()
    recording = open_recording("x")
    for _ in range(2):
        np.testing.assert_allclose(np.concatenate(list(recording.blocks(4096)))[:, 0], expected, atol=0.1)


@pytest.mark.parametrize("tail", [b"TAG" + bytes(125), bytes(3000), b"APETAGEX" + bytes(24), b"a note" * 99])
def test_what_follows_an_mp3_s_audio_is_ignored(tail):
    np.testing.assert_array_equal(read(written("MP3") + tail)[: len(SIGNAL)], read(written("MP3")))


@pytest.mark.parametrize("data", [encoded("mp3", "libmp3lame"), written("OGG")], ids=["mp3", "ogg"])
def test_files_joined_by_cat_are_read_to_the_end(data):
    assert 2 * len(SIGNAL) <= len(read(2 * data)) < 2.05 * len(SIGNAL)


def test_an_mp3_that_changes_its_rate_or_has_a_hole_is_an_error():
    whole = encoded("mp3", "libmp3lame", piped=True)
    with pytest.raises(SparsekitError, match="changes its rate"):
        read(whole + encoded("mp3", "libmp3lame", rate=8000))
    with pytest.raises(SparsekitError, match="damaged"):
        read(whole[:2000] + b"x" * 2000 + whole[4000:])


def test_a_tag_that_is_not_utf8_does_not_matter():
    data = encoded("mp4", "aac", title="cafe")
    np.testing.assert_array_equal(read(data.replace(b"cafe", b"caf\xe9")), read(data))


def test_the_common_voice_clips_keep_libsndfile_s_timing(corpora):
    for clip in sorted((corpora / "common_voice_hi/clips").iterdir())[::10]:
        np.testing.assert_allclose(open_recording(str(clip)).read()[:, 0], 32768 * soundfile.read(clip)[0], atol=1)


def test_an_m4a_file_starts_at_its_first_sample():
    samples = read(encoded("mp4", "aac"))
    assert 0 <= len(samples) - len(SIGNAL) < 1024 and snr(SIGNAL[2 * RATE :], samples[2 * RATE :]) > 20


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("size", [0, 0x7FFFEFFF, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 2400])
def test_a_wav_with_a_placeholder_or_stale_size_is_read_whole(subtype, size):
    np.testing.assert_array_equal(read(with_data_size(written("WAV", subtype, SIGNAL / 32768), size)), SIGNAL)


@pytest.mark.parametrize("tail", [b"LIST\xd0\x07\0\0" + b"x" * 2000, b"ID3" + b"x" * 2000, bytes(2000)])
def test_what_follows_a_wav_s_audio_is_ignored(tail):
    np.testing.assert_array_equal(read(written("WAV") + tail), SIGNAL)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("wav", "pcm_s24le", {}),
        ("wav", "pcm_s64le", {}),
        ("wav", "pcm_s16le", {"rf64": "always"}),
        ("aiff", "pcm_s16be", {}),
        ("au", "pcm_s16be", {}),
        ("caf", "pcm_s16le", {}),
        ("flac", "flac", {}),
    ],
)
@pytest.mark.parametrize("piped", [False, True])
def test_exact_formats_are_read_whole_with_or_without_a_length(container, codec, options, piped):
    np.testing.assert_array_equal(read(encoded(container, codec, piped=piped, **options)), SIGNAL)


def test_a_flac_stream_of_unknown_length_is_read_whole():
    data = written("FLAC")
    np.testing.assert_array_equal(read(data[:22] + bytes(4) + data[26:]), SIGNAL)


def test_a_command_may_overstate_its_length_by_a_frame_as_sox_does_for_an_mp3():
    np.testing.assert_array_equal(read(written("WAV")[:-768], "cat x |"), SIGNAL[:-384])
    with pytest.raises(SparsekitError, match="cut short"):
        read(written("WAV")[:-32000], "cat x |")


WHOLE_FILES = {
    **{name: lambda name=name: written(name) for name in ("MP3", "OGG", "AIFF", "RF64", "W64", "AU", "CAF", "FLAC")},
    "Opus": lambda: written("OGG", "OPUS"),
    "RIFX": lambda: written("WAV", endian="BIG"),
    "stereo SPHERE": lambda: written("NIST", samples=np.column_stack([SIGNAL, SIGNAL])),
    "MP3 with no Xing frame": lambda: encoded("mp3", "libmp3lame", piped=True),
    "M4A": lambda: encoded("mp4", "aac"),
    "WebM": lambda: encoded("webm", "libopus"),
}


@pytest.mark.parametrize("kind", WHOLE_FILES)
def test_a_file_cut_to_60_percent_is_an_error_once_it_is_opened(kind):
    data = WHOLE_FILES[kind]()
    assert len(read(data)) >= len(SIGNAL)
    Path("x").write_bytes(data[: len(data) * 6 // 10 + 1])
    with pytest.raises(SparsekitError, match=r"^x: .*cut short"):
        open_recording("x")


@pytest.mark.parametrize("kind", ["MP3", "M4A", "OGG"])
def test_damaged_files_give_only_clear_errors(kind):
    good, rng = WHOLE_FILES[kind](), np.random.default_rng(0)
    for _ in range(25):
        damaged = bytearray(good)
        for position in rng.integers(-700, 300, size=4):
            damaged[position] = rng.integers(256)
        Path("x").write_bytes(damaged)
        assert main(["wav-copy", "x", "copy.wav"]) in (0, 1)


def test_mp3_needs_no_libsndfile(monkeypatch):
    data = written("MP3")
    monkeypatch.delattr(soundfile, "SoundFile")
    assert len(read(data)) == len(SIGNAL)


def test_a_playlist_is_not_followed():
    Path("a.mp3").write_bytes(written("MP3"))
    with pytest.raises(SparsekitError, match="is not WAV"):
        read(b"ffconcat version 1.0\nfile a.mp3\n")


def test_plain_wav_does_not_load_pyav():
    Path("x").write_bytes(written("WAV"))
    code = "import sys; from sparsekit.corpora.recordings import read_mono; read_mono('x', 16000); print(*sys.modules)"
    assert "av" not in run_command(sys.executable, "-c", code).stdout.split()


@pytest.mark.parametrize("binary", ["compress-audio", "wav-copy"])
@pytest.mark.parametrize(
    ("samples", "subtype", "cause"),
    [
        (4.0 * SIGNAL / abs(SIGNAL).max(), "FLOAT", "peaks at 4 times full scale"),
        (SIGNAL.astype(np.float32), "FLOAT", "would clip"),
        (SIGNAL.astype(np.int32), "PCM_32", "rounded away"),
    ],
)
def test_what_16_bits_cannot_hold_is_refused_with_the_cause(binary, samples, subtype, cause, capsys):
    Path("x").write_bytes(written("WAV", subtype, samples))
    assert main([binary, "x", "out"]) == 1 and not Path("out").exists()
    assert cause in capsys.readouterr().err


def test_features_see_a_float_wav_s_values_beyond_full_scale():
    np.testing.assert_array_equal(read(written("WAV", "FLOAT", SIGNAL / 2048)), 16.0 * SIGNAL)


def test_a_float_wav_at_full_scale_and_an_mp3_that_overshoots_are_copied():
    square = np.sign(np.sin(500 * TIME))
    Path("float").write_bytes(written("WAV", "FLOAT", square))
    Path("mp3").write_bytes(written("MP3", samples=square))
    assert read_mono("mp3", RATE).max() > 32768
    for name in ("float", "mp3"):
        assert not main(["wav-copy", name, "copy.wav"])
        assert snr(square, soundfile.read("copy.wav")[0]) > 20


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (0.5 * SIGNAL / abs(SIGNAL).max(), "rounded away"),
        (1.02 * SIGNAL / abs(SIGNAL).max(), "rounded away"),
        (4.0 * SIGNAL / abs(SIGNAL).max(), "rounded away"),
        (SIGNAL.astype(np.int32) << 16, "would clip"),
        (SIGNAL.astype(np.uint8), "signed"),
    ],
)
def test_compress_refuses_samples_on_another_scale(samples, cause):
    with pytest.raises(SparsekitError, match=cause):
        compress(samples, RATE)


@pytest.mark.parametrize("kind", [np.int32, np.float32])
def test_compress_keeps_any_type_on_the_16_bit_scale(kind):
    stored = compress(SIGNAL[:800].astype(kind), RATE, "lossless")
    np.testing.assert_array_equal(decompress(stored)[0][:, 0], SIGNAL[:800])


@pytest.fixture
def tool():
    """Run flac or ffmpeg, as an independent writer and reader."""

    def run(command):
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not on PATH")
        run_command(*command.split())

    return run


def test_lossless_keeps_every_bit_of_a_32_bit_flac(tool):
    samples = np.random.default_rng(0).integers(-(2**31), 2**31, 5000, np.int32)
    soundfile.write("in.wav", samples, RATE, "PCM_32")
    tool("flac -s in.wav")
    assert main(["compress-audio", "--codec=lossless", "in.flac", "a.drt"]) == 0
    assert main(["decompress-audio", "a.drt", "out.wav"]) == 0
    np.testing.assert_array_equal(soundfile.read("out.wav", dtype="int32")[0], samples)


@pytest.mark.parametrize("missing", [0, 1, 4096, 50000])
def test_a_flac_file_that_understates_its_length_is_read_to_its_end(missing):
    data = bytearray(written("FLAC"))
    data[22:26] = (len(SIGNAL) - missing).to_bytes(4)
    Path("a.flac").write_bytes(data)
    recording = open_recording("a.flac")
    np.testing.assert_array_equal(recording.read()[:, 0], SIGNAL)
    assert isinstance(recording, audio._Ffmpeg) == bool(missing)  # which takes far longer to load


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ogv", "gap.webm", "gap.m4a", "shifted.webm"])
def test_a_sound_lies_at_the_file_s_own_time(tool, name):
    """A tone starts 1.4 s into the samples, which come 2 s later in the file, unless all of the file is shifted."""
    soundfile.write("in.wav", np.where(TIME > 1.4, 0.5 * np.sin(3000 * TIME), 0), RATE)
    options = {
        "late": "-f lavfi -i color=size=16x16:rate=5:duration=7 -itsoffset 2 -i in.wav "
        + ("-c:v libtheora -c:a libvorbis" if name.endswith(".ogv") else "-c:v mpeg4 -c:a aac"),
        "gap": "-i in.wav -af asetpts=PTS+gte(T\\,1)*2/TB",
        "shifted": "-i in.wav -output_ts_offset 2",
    }
    tool(f"ffmpeg -v error {options[Path(name).stem]} {name}")
    samples, shift = read_mono(name, RATE), 0 if "shifted" in name else 2
    assert np.argmax(np.abs(samples) > 8000) / RATE == pytest.approx(1.4 + shift, abs=0.02)
    assert len(samples) / RATE == pytest.approx(5 + shift, abs=0.15)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("pad", [b"", b"\0", b"x"])
@pytest.mark.parametrize("following", [b"", b"fact\4\0\0\0\0\0\0\0"])
def test_a_chunk_of_odd_size_is_passed_with_or_without_its_pad_byte(subtype, pad, following):
    head, _, rest = written("WAV", subtype).partition(b"data")
    body = head[8:] + b"LIST\5\0\0\0INFOx" + pad + following + b"data" + rest
    Path("a.wav").write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    np.testing.assert_array_equal(read_mono("a.wav", RATE), SIGNAL)


@pytest.mark.parametrize("peak", [2e9, 1e16, 1e37])
def test_floats_give_finite_features_or_one_line(run, peak):
    soundfile.write("a.wav", SIGNAL * (peak / np.abs(SIGNAL).max()), RATE, "FLOAT")
    for kind in ("mfcc", "plp", "sparse"):
        printed = run(f"compute-{kind}-feats a.wav ark,t:-", ok=peak < 1e10)
        assert "nan" not in printed.out and "inf" not in printed.out and printed.err.count("\n") == 1
        assert peak < 1e10 or f"peaks at {peak:.3g} times full scale" in printed.err
