import numpy as np
import pytest
import soundfile

from sparsekit.corpora.recordings import read_mono
from sparsekit.errors import SparsekitError
from sparsekit.io.audio import open_audio
from sparsekit.io.tables import read_table

SIGNAL = (3000 * np.random.default_rng(0).normal(size=8000)).astype(np.int16)


@pytest.fixture(autouse=True)
def wave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", SIGNAL, 16000)
    return tmp_path / "a.wav"


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        ("WAV", "PCM_16"),
        ("WAV", "PCM_24"),
        ("WAV", "FLOAT"),
        ("WAVEX", "PCM_16"),
        ("NIST", "PCM_16"),
        ("FLAC", "PCM_16"),
    ],
)
@pytest.mark.parametrize("name", ["x y.WAV", "cat 'x y.WAV' |"])
def test_one_signal_reads_the_same_in_every_format(container, subtype, name):
    soundfile.write("x y.WAV", SIGNAL / 32768, 16000, subtype, format=container)
    np.testing.assert_array_equal(read_mono(name, 16000), SIGNAL)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_streamed_header_is_read_to_the_end(wave, size):
    data = wave.read_bytes()
    wave.write_bytes(data[:40] + size.to_bytes(4, "little") + data[44:])
    np.testing.assert_array_equal(read_mono("a.wav", 16000), SIGNAL)


@pytest.mark.parametrize(
    ("container", "subtype"), [("WAV", "PCM_16"), ("WAV", "FLOAT"), ("NIST", None), ("FLAC", None)]
)
def test_a_file_cut_short_is_an_error(wave, container, subtype):
    soundfile.write(wave, SIGNAL, 16000, subtype, format=container)
    wave.write_bytes(wave.read_bytes()[:-3000])
    with pytest.raises(SparsekitError, match="copy it again"):
        open_audio("a.wav").read()


def test_shorten_sphere_shows_the_sph2pipe_line(wave):
    wave.write_bytes(b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(2000))
    with pytest.raises(SparsekitError, match=r"sph2pipe -f wav -p a\.wav \|"):
        open_audio("a.wav")


def test_a_file_written_as_a_command_names_the_key_and_the_cause(sparsekit, tmp_path):
    (tmp_path / "wav.scp").write_text("a a.wav |\n")
    message = sparsekit("compute-mfcc-feats", "scp:wav.scp", "ark,scp:f.ark,feats.scp", ok=False).stderr
    assert "wav.scp:1: a:" in message and "remove the '|'" in message and message.count("\n") == 1
    assert not (tmp_path / "feats.scp").exists()


def test_stereo_gives_the_first_channel_with_a_warning(sparsekit, tmp_path):
    soundfile.write("b.wav", np.column_stack([SIGNAL, SIGNAL[::-1]]), 16000)
    (tmp_path / "wav.scp").write_text("a a.wav\nb b.wav\n")
    assert "b: has 2 channels" in sparsekit("compute-mfcc-feats", "scp:wav.scp", "ark:f.ark").stderr
    np.testing.assert_array_equal(*dict(read_table("ark:f.ark")).values())


def test_another_rate_is_refused_unless_allowed(sparsekit, tmp_path):
    soundfile.write("b.wav", SIGNAL, 8000)
    (tmp_path / "wav.scp").write_text("a a.wav\nb b.wav\n")
    assert "b: is sampled at 8000 Hz" in sparsekit("compute-plp-feats", "scp:wav.scp", "ark:f.ark", ok=False).stderr
    sparsekit("compute-plp-feats", "--allow-upsample", "scp:wav.scp", "ark:f.ark")
    assert [len(frames) for _, frames in read_table("ark:f.ark")] == [48, 98]


def test_a_clip_shorter_than_a_frame_is_named_and_counted(sparsekit, tmp_path):
    soundfile.write("short.wav", SIGNAL[:399], 16000)
    (tmp_path / "wav.scp").write_text("tiny short.wav\n" + "".join(f"u{n} a.wav\n" for n in range(20)))
    log = sparsekit("compute-fbank-feats", "scp:wav.scp", "ark:f.ark").stderr
    assert "tiny: lasts" in log and "Wrote 20 entries, skipped 1" in log
    (tmp_path / "wav.scp").write_text("tiny short.wav\nu a.wav\n")
    assert "1 of 2" in sparsekit("compute-fbank-feats", "scp:wav.scp", "ark:g.ark", ok=False).stderr


def test_segments_keep_short_stretches_and_take_an_end_of_minus_one(sparsekit, tmp_path):
    (tmp_path / "wav.scp").write_text("a cat a.wav |\n")
    (tmp_path / "segments").write_text("a-1 a 0.2 0.23\na-2 a 0.4 -1\n")
    sparsekit("extract-segments", "scp:wav.scp", "segments", "ark,scp:w.ark,w.scp")
    first, second = (line.split()[1] for line in (tmp_path / "w.scp").read_text().splitlines())
    np.testing.assert_array_equal(read_mono(first, 16000), SIGNAL[3200:3680])
    np.testing.assert_array_equal(read_mono(second, 16000), SIGNAL[6400:])
    sparsekit("extract-frames", "ark:w.ark", "ark:frames.ark")
    np.testing.assert_array_equal(dict(read_table("ark:frames.ark"))["a-2"][3], SIGNAL[6880:7280])


def test_kaldi_and_we_read_each_other_s_waves(kaldi, sparsekit, tmp_path):
    soundfile.write("a.flac", SIGNAL, 16000)
    (tmp_path / "wav.scp").write_text("a sparsekit wav-copy a.flac - |\nb a.wav\n")
    kaldi("wav-copy", "scp:wav.scp", "ark:theirs.ark")
    sparsekit("wav-copy", "ark:theirs.ark", "ark:ours.ark")
    assert (tmp_path / "ours.ark").read_bytes() == (tmp_path / "theirs.ark").read_bytes()
    np.testing.assert_array_equal(read_mono("ours.ark:2", 16000), SIGNAL)


def test_damaged_headers_give_only_clear_errors(wave):
    good, rng, refused = wave.read_bytes()[:2044], np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(good[:40] + (2000).to_bytes(4, "little") + good[44:])
        for position in rng.integers(44, size=2):
            damaged[position] = rng.integers(256)
        wave.write_bytes(damaged)
        try:
            open_audio("a.wav").read()
        except SparsekitError:
            refused += 1
    assert refused > 100
