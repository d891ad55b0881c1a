"""Compressing files, tables and data directories from the command line, and scoring the result."""

import shutil

import numpy as np
import pytest
import soundfile

from sparsekit.data.decode_pipe import DecodePipe, parse_pipe
from sparsekit.data.recordings import open_recording
from sparsekit.io.audio import open_audio
from sparsekit.io.tables import read_table
from sparsekit.io.text import read_map


@pytest.fixture
def data(tmp_path):
    """A data directory of two noisy tones, with a segment each."""
    folder = tmp_path / "data"
    folder.mkdir()
    for number in (1, 2):
        time = np.arange(12000 + number)
        wave = 8000 * np.sin(time / (3 + number)) + np.random.default_rng(number).normal(0, 300, len(time))
        soundfile.write(folder / f"r{number}.wav", wave.astype(np.int16), 16000)
    files = {
        "wav.scp": f"r1 {folder}/r1.wav\nr2 {folder}/r2.wav",
        "segments": "a-1 r1 0.1 0.7\nb-1 r2 0 0.5",
        "utt2spk": "a-1 a\nb-1 b",
        "spk2utt": "a a-1\nb b-1",
        "text": "a-1 one\nb-1 two",
        "feats.scp": "a-1 old.ark:4\nb-1 old.ark:99",
    }
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_compressed_directory_keeps_its_labels_drops_old_features_and_leaves_the_source(sparsekit, data, tmp_path):
    before = contents(data)

    sparsekit("compress-data-dir", "--ratio=6.5", data, "small")

    after = contents(tmp_path / "small")
    assert contents(data) == before
    assert all(after[name] == before[name] for name in ("segments", "text", "utt2spk", "spk2utt"))
    assert "feats.scp" not in after
    assert 6.5 <= 2 * (12001 + 12002) / len(after["audio.ark"]) < 6.6
    sparsekit("validate-data-dir", "--no-feats", "small")


def test_real_kaldi_reads_a_compressed_directory_whatever_its_name(sparsekit, kaldi, data, tmp_path):
    name = "it's $(small) é"
    sparsekit("compress-data-dir", "--codec=lossless", data, name)

    kaldi("compute-mfcc-feats", "--dither=0", f"scp:{data}/wav.scp", "ark:original.ark")
    kaldi("compute-mfcc-feats", "--dither=0", f"scp:{name}/wav.scp", "ark:decoded.ark")

    assert len(list(read_table(f"ark:{tmp_path}/decoded.ark"))) == 2
    assert (tmp_path / "decoded.ark").read_bytes() == (tmp_path / "original.ark").read_bytes()


def test_our_own_readers_skip_the_pipe_and_get_the_same_samples(sparsekit, data, tmp_path):
    sparsekit("compress-data-dir", data, "piped")
    sparsekit("compress-data-dir", "--decoder=/not/installed/sparsekit", data, "skipped")

    piped, skipped = (read_map(tmp_path / name / "wav.scp")["r2"] for name in ("piped", "skipped"))

    np.testing.assert_array_equal(open_recording(skipped).read(), open_audio(piped).read())


def test_only_a_plain_decode_pipe_is_skipped():
    pipe = DecodePipe("/a b/sparsekit", "/it's é/audio.ark:4", "0123abcd")
    assert parse_pipe(str(pipe)) == pipe
    for value in (
        "sparsekit decompress-audio a.drt - | sox - -t wav - vol 2 |",
        "sparsekit decompress-audio $HOME/a.drt - |",
        "other decompress-audio a.drt - |",
    ):
        assert parse_pipe(value) is None


def test_no_target_that_holds_audio_is_replaced(sparsekit, data, tmp_path):
    sparsekit("compress-data-dir", "--codec=cpi", data, "small")
    (tmp_path / "copy").mkdir()
    for name in ("wav.scp", "segments", "utt2spk", "spk2utt"):
        shutil.copy(tmp_path / "small" / name, tmp_path / "copy")
    before = contents(data), contents(tmp_path / "small")

    for source, target in [(data, data), (data, tmp_path), ("copy", "small"), (data, "copy")]:
        assert "name a new directory" in sparsekit("compress-data-dir", source, target, ok=False).stderr
    assert "name a new file" in sparsekit("compress-audio", data / "r1.wav", data / "r1.wav", ok=False).stderr

    assert (contents(data), contents(tmp_path / "small")) == before


def test_a_missing_recording_leaves_no_directory(sparsekit, data, tmp_path):
    (data / "r2.wav").unlink()

    assert "r2" in sparsekit("compress-data-dir", data, "small", ok=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_archives_are_read_by_key_and_damage_prints_no_audio(sparsekit, data, tmp_path):
    sparsekit("compress-audio", "--codec=lossless", f"scp:{data}/wav.scp", "ark,scp:a.ark,a.scp")
    place = read_map(tmp_path / "a.scp")["r2"]

    assert sparsekit("decompress-audio", place, "-", text=False).stdout == (data / "r2.wav").read_bytes()
    sparsekit("decompress-audio", "ark:a.ark", "ark:waves.ark")
    assert sparsekit("compute-mse", f"scp:{data}/wav.scp", "ark:waves.ark").stdout == "0\n"

    (tmp_path / "a.ark").write_bytes((tmp_path / "a.ark").read_bytes()[:-1])
    failure = sparsekit("decompress-audio", place, "-", ok=False)
    assert failure.stdout == ""
    assert "cut short" in failure.stderr


def test_a_clip_too_short_for_the_ratio_is_kept_and_named(sparsekit, tmp_path):
    soundfile.write(tmp_path / "click.wav", np.array([[1000, -7]], np.int16), 8000)

    assert "cannot reach the ratio 4" in sparsekit("compress-audio", "click.wav", "click.drt").stderr
    assert open_recording(str(tmp_path / "click.drt")).read().shape == (1, 2)


def test_scores_name_and_count_what_they_leave_out(sparsekit, data, tmp_path):
    samples = soundfile.read(data / "r1.wav")[0]
    for name, signal in {"quiet": 0.9 * samples, "silent": 0 * samples}.items():
        soundfile.write(tmp_path / f"{name}.wav", signal, 16000, subtype="FLOAT")
    (tmp_path / "ref.scp").write_text(f"a {data}/r1.wav\nb silent.wav\nc quiet.wav\n")
    (tmp_path / "test.scp").write_text("a quiet.wav\nb quiet.wav\nc quiet.wav\n")

    result = sparsekit("compute-snr", "scp:ref.scp", "scp:test.scp", "ark,t:snr")

    assert float(result.stdout) == pytest.approx(20, abs=1e-3)
    assert "b: the reference is silent" in result.stderr
    assert "1 not scored; 1 exact" in result.stderr
    assert list(read_map(tmp_path / "snr")) == ["a", "c"]
    assert "no entry for a" in sparsekit("compute-snr", "scp:ref.scp", f"scp:{data}/wav.scp", ok=False).stderr
