"""A compressed data directory as an archive: moved, copied, replaced, damaged, restored and read by other tools."""

import re
import shutil
import sys

import kaldiio
import numpy as np
import pytest
import soundfile

from sparsekit.data.datadir import DataDir
from sparsekit.data.decode_pipe import parse_pipe
from sparsekit.data.recordings import open_recording, read_waves
from sparsekit.io.text import read_map
from tests.helpers import run_command

KEYS = ("a-1", "a-2", "b-1")


def make_data(folder, seed=0, rate=16000, keys=KEYS):
    """Write a directory of noisy tones whose lengths are no whole milliseconds, and return their samples."""
    folder.mkdir()
    rng, waves = np.random.default_rng(seed), {}
    for number, key in enumerate(keys):
        time = np.arange(4001 + 7 * number)
        waves[key] = (8000 * np.sin(time / (3 + number)) + rng.normal(0, 300, len(time))).astype(np.int16)
        soundfile.write(folder / f"{number}.wav", waves[key], rate)
    (folder / "wav.scp").write_text("".join(f"{key} {folder}/{number}.wav\n" for number, key in enumerate(keys)))
    (folder / "utt2spk").write_text("".join(f"{key} {key[0]}\n" for key in keys))
    (folder / "text").write_text("".join(f"{key} word\n" for key in keys))
    return waves


@pytest.fixture
def waves(run, tmp_path):
    """The samples that the directory `db` holds."""
    waves = make_data(tmp_path / "data")
    run("compress-data-dir --codec=lossless data db")
    return waves


def assert_holds(folder, waves):
    """Both as a table and as a directory."""
    opened = {key: open_recording(value) for key, value in DataDir.read(folder).tables["wav.scp"].items()}
    for recordings in (dict(read_waves(f"scp:{folder}/wav.scp")), opened):
        np.testing.assert_equal({key: audio.read()[:, 0] for key, audio in recordings.items()}, waves)


def piped(folder, key, ok=True):
    """Run a line of wav.scp as Kaldi does."""
    return run_command("sh", "-c", read_map(folder / "wav.scp")[key][:-1], ok=ok, text=False)


def edit(file, pattern, replacement):
    file.write_text(re.sub(pattern, replacement, file.read_text()))


def as_version_0_1(folder):
    edit(folder / "wav.scp", r"--checksum=\w+ ", "")
    for name in ("reco2dur", "utt2dur"):
        (folder / name).unlink()


def damage(folder, key, at):
    offset = int(read_map(folder / "audio.scp")[key].rpartition(":")[2])
    content = bytearray((folder / "audio.ark").read_bytes())
    content[offset + at] ^= 0x10
    (folder / "audio.ark").write_bytes(content)


@pytest.mark.parametrize("is_old", [False, True], ids=["checksums", "version 0.1"])
@pytest.mark.parametrize("is_replaced", [False, True], ids=["gone", "replaced"])
def test_a_moved_directory_is_read_as_it_is_and_mended_for_kaldi(run, waves, tmp_path, is_old, is_replaced):
    durations = read_map(tmp_path / "db/reco2dur")
    if is_old:
        as_version_0_1(tmp_path / "db")
    run("split-data-dir db 1")
    moved = (tmp_path / "db").rename(tmp_path / "moved")
    if is_replaced:
        make_data(tmp_path / "other", seed=1)
        run("compress-data-dir --codec=lossless other db")

    assert is_old or b"fix-data-dir" in piped(moved, "a-1", ok=False).stderr
    assert_holds(moved, waves)
    assert_holds(moved / "split1/1", waves)
    run("decompress-audio scp:moved/audio.scp ark:waves.ark")
    assert run("compute-mse ark:waves.ark scp:moved/wav.scp").out == "0\n"
    assert "fix-data-dir moved" in run("validate-data-dir --no-feats moved", ok=False).err
    run("fix-data-dir moved")

    assert "is valid" in run("validate-data-dir --no-feats moved").err
    assert piped(moved, "a-2").stdout == (tmp_path / "data/1.wav").read_bytes()
    assert all(parse_pipe(value).checksum for value in read_map(moved / "wav.scp").values())
    assert read_map(moved / "reco2dur") == durations
    assert all(place.startswith(f"{moved}/audio.ark:") for place in read_map(moved / "audio.scp").values())


def test_a_pipe_refuses_another_recording_under_its_key(run, waves, tmp_path):
    run("subset-data-dir db 1 part")
    (tmp_path / "db").rename(tmp_path / "old")
    make_data(tmp_path / "other", seed=1)
    run("compress-data-dir --codec=lossless other db")

    failure = piped(tmp_path / "old", "a-1", ok=False)

    assert failure.stdout == b"" and b"is not the recording" in failure.stderr
    assert "a-1" in run("wav-copy scp:part/wav.scp ark:waves.ark", ok=False).err
    assert "is not this recording" in run("validate-data-dir --no-feats part", ok=False).err


def test_a_copy_reads_its_own_archive_and_is_mended_on_another_machine(run, waves, tmp_path):
    copy = shutil.copytree(tmp_path / "db", tmp_path / "copy")
    assert "not the copy" in run("validate-data-dir --no-feats copy").err
    damage(tmp_path / "db", "a-1", 100)
    edit(copy / "wav.scp", r"\S*sparsekit decompress", "/elsewhere/bin/sparsekit decompress")

    assert_holds(copy, waves)
    assert "not on this machine" in run("validate-data-dir --no-feats copy", ok=False).err
    run("fix-data-dir copy")

    assert piped(copy, "a-1").stdout == (tmp_path / "data/0.wav").read_bytes()


def test_a_subset_finds_the_archive_that_moved_with_it(run, waves, tmp_path):
    run("compress-data-dir --codec=lossless data project/store/db")
    run("subset-data-dir project/store/db 3 project/data/part")
    (tmp_path / "project").rename(tmp_path / "renamed")

    assert_holds(tmp_path / "renamed/data/part", waves)


def test_decompressing_gives_the_files_back_whatever_their_keys(run, tmp_path):
    keys = (".hidden", "a/../../b", "c%2F|é")
    make_data(tmp_path / "data", keys=keys)
    run("compress-data-dir --codec=lossless data db")

    run("decompress-data-dir db plain")

    files = read_map(tmp_path / "plain/wav.scp")
    assert sorted(files.values()) == sorted(map(str, (tmp_path / "plain/wav").iterdir()))
    for number, key in enumerate(keys):
        assert (tmp_path / files[key]).read_bytes() == (tmp_path / f"data/{number}.wav").read_bytes()
    assert "is valid" in run("validate-data-dir --no-feats plain").err
    run("decompress-data-dir db plain")
    assert "stored audio" in run("subset-data-dir data 1 plain", ok=False).err


# In the key, the magic, the length, the size, the checksum and the samples.
@pytest.mark.parametrize("at", [-1, 1, 12, 21, 25, 29, 500])
def test_damage_is_named_and_the_rest_stays_readable(run, waves, tmp_path, at):
    assert "All 6 recordings" in run("verify-audio db db/audio.ark").err
    run("decompress-data-dir db earlier")
    damage(tmp_path / "db", "a-2", at)

    assert run("verify-audio db", ok=False).out == "a-2\n"
    alone = run("verify-audio db/audio.ark", ok=False)
    assert alone.out.count("\n") == 1 and "1 of 3" in alone.err
    if at >= 0:
        assert alone.out == "a-2\n"
        assert "a-2" in run("decompress-data-dir db plain", ok=False).err and not (tmp_path / "plain").exists()
        run("decompress-data-dir --skip-damaged db earlier")
        np.testing.assert_array_equal(open_recording("earlier/.backup/wav/a-2.wav").read()[:, 0], waves["a-2"])
        assert "a-2" in run("decompress-data-dir --skip-damaged db plain").err
        assert_holds(tmp_path / "plain", {key: waves[key] for key in ("a-1", "b-1")})


def test_verifying_notices_a_cut_and_refuses_what_has_no_checksum(run, waves, tmp_path):
    archive = tmp_path / "db/audio.ark"
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])

    assert run("verify-audio db", ok=False).out == "a-2\nb-1\n"
    assert run("verify-audio db/audio.ark", ok=False).out == "a-2\n"
    assert "no compressed audio" in run("verify-audio data", ok=False).err
    assert "not an archive" in run("verify-audio data/0.wav", ok=False).err


def test_kaldiio_reads_the_pipes(waves, tmp_path):
    loaded = kaldiio.load_scp(str(tmp_path / "db/wav.scp"))

    np.testing.assert_equal(dict(loaded), {key: (16000, samples) for key, samples in waves.items()})


@pytest.mark.parametrize("rate", [16000, 44100])
def test_durations_are_exact(run, tmp_path, rate):
    waves = make_data(tmp_path / "data", rate=rate)
    run("compress-data-dir data db")

    for name in ("reco2dur", "utt2dur"):
        durations = {key: float(value) for key, value in read_map(tmp_path / "db" / name).items()}
        assert durations == {key: len(samples) / rate for key, samples in waves.items()}


def test_lhotse_gets_every_length_and_sample(waves, tmp_path):
    lhotse_kaldi = pytest.importorskip("lhotse.kaldi")

    recordings, supervisions, _ = lhotse_kaldi.load_kaldi_data_dir(tmp_path / "db", 16000)

    assert len(supervisions) == len(waves)
    assert {each.id: each.num_samples for each in recordings} == {key: len(waves[key]) for key in waves}
    np.testing.assert_equal({each.id: each.load_audio()[0] * 32768 for each in recordings}, waves)


def test_kaldi_reads_a_whole_moved_archive_through_one_decoder(waves, kaldi, tmp_path):
    (tmp_path / "db").rename(tmp_path / "moved")

    kaldi("compute-mfcc-feats", "--dither=0", "scp:data/wav.scp", "ark:original.ark")
    decoder = "ark:sparsekit decompress-audio scp:moved/wav.scp ark:- |"
    kaldi("compute-mfcc-feats", "--dither=0", decoder, "ark:decoded.ark")

    assert (tmp_path / "decoded.ark").read_bytes() == (tmp_path / "original.ark").read_bytes()


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", "PCM_24"), ("WAV", "PCM_32"), ("WAV", "FLOAT"), ("WAV", "DOUBLE"), ("FLAC", "PCM_24")],
)
def test_wide_audio_comes_back_exactly_and_kaldi_gets_16_bits(run, tmp_path, container, subtype):
    make_data(tmp_path / "data", keys=["a-1"])
    noisy = 0.4 * np.sin(np.arange(3003) / 5) + np.random.default_rng(0).normal(0, 0.01, 3003)
    soundfile.write(tmp_path / "data/0.wav", noisy.reshape(-1, 3), 48000, subtype, format=container)
    original = soundfile.read(tmp_path / "data/0.wav")[0]

    run("compress-data-dir --codec=lossless data db")
    run("compress-audio --codec=lossless scp:db/wav.scp ark,scp:again.ark,again.scp")
    run(f"decompress-audio {read_map('again.scp')['a-1']} one.wav")
    run("decompress-data-dir db plain")

    for file in ("one.wav", "plain/wav/a-1.wav"):
        assert soundfile.info(file).subtype == subtype
        np.testing.assert_array_equal(soundfile.read(file)[0], original)
    pipe = piped(tmp_path / "db", "a-1")
    np.testing.assert_array_equal(np.frombuffer(pipe.stdout[44:], "<i2"), np.rint(32768 * original.ravel()))
    assert b"to 16 bits" in pipe.stderr


def test_floats_beyond_full_scale_are_kept_with_a_warning(run):
    loud = 3 * np.sin(np.arange(999, dtype=np.float32))
    soundfile.write("loud.wav", loud, 8000, "FLOAT")

    assert "times full scale" in run("compress-audio --codec=lossless loud.wav loud.drt").err
    run("decompress-audio loud.drt again.wav")

    np.testing.assert_array_equal(soundfile.read("again.wav", dtype="float32")[0], loud)


def test_any_number_of_processes_gives_the_same_bytes(run, sparsekit, tmp_path):
    waves = make_data(tmp_path / "data")
    soundfile.write(tmp_path / "data/1.wav", np.resize(waves["a-2"], 600_000), 16000)  # two chunks

    run("compress-data-dir --ratio=8 data one")
    sparsekit("compress-data-dir", "--ratio=8", "--nj=2", "data", "two")

    assert (tmp_path / "one/audio.ark").read_bytes() == (tmp_path / "two/audio.ark").read_bytes()


def test_a_pipe_loads_neither_numpy_nor_numba_and_gives_the_same_stereo_wave(run, tmp_path):
    waves = make_data(tmp_path / "data")
    soundfile.write(tmp_path / "data/0.wav", np.column_stack([waves["a-1"], waves["a-1"][::-1]]), 16000)
    run("compress-data-dir --ratio=8 data db")
    run("decompress-data-dir db plain")
    code = "import sys; from sparsekit.cli._main import main; main(); print(*sys.modules, file=sys.stderr)"

    pipe = run_command(sys.executable, "-c", code, *read_map("db/wav.scp")["a-1"].split()[1:-1], text=False)

    assert pipe.stdout == (tmp_path / "plain/wav/a-1.wav").read_bytes()
    assert not {b"numpy", b"numba"} & set(pipe.stderr.split())
