"""Recordings too long to hold stay on disk, and give what they would give in memory."""

import struct
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sparsekit.cli._main import main
from sparsekit.data import recordings
from sparsekit.data.datadir import DataDir
from sparsekit.features.noise import add_noise, at_unit_power, babble, excerpt
from sparsekit.io import long_arrays, spool
from sparsekit.io.long_arrays import LongArray, map_rows, take_rows
from sparsekit.io.objects import read_matrix
from sparsekit.io.spool import gather
from sparsekit.io.tables import read_table
from sparsekit.units import archives
from sparsekit.units.data import units_of_samples
from sparsekit.units.dataset import Dataset
from sparsekit.units.streams import mel_energy_stream, mfcc_stream
from sparsekit.units.systems.pooled import patches, spectra
from tests.helpers import run_command

RNG = np.random.default_rng(0)
SAMPLES = (RNG.normal(0, 1000, 160_000) * (1.1 + np.sin(np.arange(160_000) / 3000))).astype(np.int16)


def matrix_of(rspecifier):
    ((_, matrix),) = read_table(rspecifier)
    return matrix


@pytest.fixture(autouse=True)
def files(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.wav", SAMPLES, 16000)
    soundfile.write("talk.flac", SAMPLES, 22050)
    Path("wav.scp").write_text("talk talk.wav\n")
    Path("flac.scp").write_text("talk talk.flac\n")
    run("compute-mfcc-feats scp:wav.scp ark,scp:mfcc.ark,mfcc.scp")


@pytest.fixture
def shrink(monkeypatch):
    """After the call, ten seconds of audio are long, and come in many blocks."""

    def apply():
        for module in (long_arrays, spool, recordings):
            monkeypatch.setattr(module, "MOST_HELD_VALUES", 3000)
        monkeypatch.setattr(long_arrays, "_BLOCK_VALUES", 1100)
        assert isinstance(dict(read_table("ark:mfcc.ark", read_matrix))["talk"], LongArray)

    return apply


@pytest.mark.parametrize(
    "command",
    [
        "compute-mfcc-feats --subtract-mean scp:wav.scp",
        "compute-plp-feats --allow-downsample --snip-edges=false scp:flac.scp",
        "extract-frames scp:wav.scp",
        "add-deltas --truncate=5 --delta-order=3 ark:mfcc.ark",
        "compute-cmvn-stats scp:mfcc.scp",
        "apply-cmvn --norm-vars ark:cmvn.ark scp:mfcc.scp",
        "compute-vad --vad-frames-context=2 --vad-energy-mean-scale=0.75 scp:mfcc.scp",
        "paste-feats --length-tolerance=999 scp:mfcc.scp scp:range.scp",
        "copy-feats scp:range.scp",
        "copy-feats scp:piped.scp",
        "copy-feats ark:text.ark",
        *(f"copy-feats --compress --compression-method={method} ark:mfcc.ark" for method in (1, 3, 5, 6)),
        "extract-supervectors ubm scp:mfcc.scp",
    ],
)
def test_a_binary_gives_for_a_long_recording_what_it_gives_in_memory(run, command, shrink):
    run("compute-cmvn-stats scp:mfcc.scp ark:cmvn.ark")
    run("gmm-global-init-from-feats --num-gauss=2 --num-iters=1 scp:mfcc.scp ubm")
    run("copy-feats scp:mfcc.scp ark,t:text.ark")
    Path("range.scp").write_text("talk mfcc.ark:5[7:900,1:11]\n")
    Path("piped.scp").write_text("talk tail -c +6 mfcc.ark |\n")
    run(f"{command} ark:held.ark")
    expected = matrix_of("ark:held.ark")

    shrink()
    run(f"{command} ark:long.ark")

    np.testing.assert_allclose(matrix_of("ark:long.ark"), expected, rtol=1e-6, atol=1e-5)


def test_kaldi_reads_long_matrices_and_writes_what_we_read_as_long(run, kaldi, shrink):
    shrink()
    run("copy-feats --compress ark:mfcc.ark ark:ours.ark")
    kaldi("copy-feats", "--compress=true", "ark:mfcc.ark", "ark:theirs.ark")
    for name in ("ours", "theirs"):
        kaldi("copy-feats", f"ark:{name}.ark", "ark:plain.ark")
        np.testing.assert_allclose(matrix_of(f"ark:{name}.ark"), matrix_of("ark:plain.ark"), atol=1e-4)
        np.testing.assert_allclose(matrix_of("ark:plain.ark"), matrix_of("ark:mfcc.ark"), atol=0.5)


@pytest.mark.parametrize("source", ["ark:cut.ark", "ark:cat cut.ark |"])
def test_a_long_matrix_that_was_cut_short_is_an_error_and_leaves_no_output(source, shrink, caplog, capfd):
    Path("cut.ark").write_bytes(Path("mfcc.ark").read_bytes()[:-4])
    shrink()
    assert main(["copy-feats", source, "ark:out.ark"]) == 1
    assert "cut short" in caplog.text + capfd.readouterr().err and not Path("out.ark").exists()


def test_more_long_matrices_than_the_usual_limit_of_open_files_can_wait_their_turn():
    rows = long_arrays.MOST_HELD_VALUES + 1
    with open("long.ark", "wb") as archive:  # holes, which take no space and read as zeros
        for number in range(40):
            archive.write(b"%d \0BFM " % number + struct.pack("<bibi", 4, rows, 4, 1))
            archive.truncate(archive.seek(4 * rows, 1))
    Path("last.ark").write_text("39 [ 1 ]\n")
    command = f"ulimit -Sn 30; sparsekit paste-feats --length-tolerance={rows} ark:last.ark ark:long.ark ark,t:-"
    assert run_command("bash", "-c", command).stdout.split() == ["39", "[", "1", "0", "]"]


def test_a_matrix_in_a_file_may_pass_4_gib(run):
    with open("huge.ark", "wb") as archive:
        archive.write(b"talk \0BFM " + struct.pack("<bibi", 4, 3_600_000, 4, 400))
        archive.seek(4 * (3_600_000 * 400 - 1), 1)
        archive.write(struct.pack("<f", 7))
    Path("end.scp").write_text("talk huge.ark:5[3599999:3599999,398:399]\n")
    run("copy-feats scp:end.scp ark:end.ark")
    assert matrix_of("ark:end.ark").tolist() == [[0, 7]]


def test_the_speakers_of_one_recording_share_a_reading_of_it_and_another_directory_does_not():
    tables = {"wav.scp": {"talk": "echo >>reads; cat talk.wav |"}, "utt2spk": {"a": "a", "b": "b"}}
    tables["segments"] = {"a": "talk 0 1", "b": "talk 1 2"}
    for data, reads in ((DataDir(tables), "\n"), (DataDir(tables), "\n\n")):
        for second, key in enumerate("ab"):
            ((_, blocks),) = recordings.read_utterances(data.subset([key]), 16000)
            np.testing.assert_array_equal(next(blocks), SAMPLES[16000 * second :][:16000])
        assert Path("reads").read_text() == reads


def test_ranges_of_one_matrix_read_it_once():
    Path("ranges.scp").write_text("".join(f"{n} echo >>reads; tail -c +6 mfcc.ark |[{n}:{n + 9}]\n" for n in range(5)))
    for key, rows in read_table("scp:ranges.scp"):
        np.testing.assert_array_equal(rows, matrix_of("ark:mfcc.ark")[int(key) :][:10])
    assert Path("reads").read_text() == "\n"


def test_any_slice_of_a_long_array_is_numpy_s(shrink):
    shrink()
    rng, whole = np.random.default_rng(1), RNG.normal(size=(900, 7))
    stored = gather(np.split(whole, [0, 3, 500, 500]))
    smoothed = map_rows(lambda rows: np.convolve(rows[:, 0], np.ones(3))[1:-1, None] + rows, stored, reach=1)
    expected = np.convolve(whole[:, 0], np.ones(3), "same")[:, None] + whole
    assert isinstance(smoothed, LongArray)
    for start, stop in rng.integers(-50, 950, (100, 2)):
        np.testing.assert_allclose(smoothed[start:stop], expected[start:stop], atol=1e-12)
        rows = start + rng.integers(-20, 20, (4, 3))
        np.testing.assert_array_equal(take_rows(stored, rows), whole[rows.clip(0, 899)])


def test_noise_on_a_long_recording_goes_round_and_meets_its_ratio(shrink):
    shrink()
    speech, ramp = gather([SAMPLES.astype(np.float32)]), np.arange(5000, dtype=np.float32)
    assert set(np.diff(excerpt(gather([ramp]), 12_345, RNG)[:])) == {1, -4999}
    noise = babble([at_unit_power(speech), at_unit_power(ramp)], len(speech), RNG)
    added = add_noise(speech, noise, 6.0)[:] - SAMPLES
    assert 10 * np.log10(np.mean(SAMPLES**2.0) / np.mean(added**2)) == pytest.approx(6, abs=1e-3)


@pytest.mark.parametrize("scale", patches.SCALES.values(), ids=patches.SCALES)
def test_patches_from_the_stretches_around_units_are_those_from_whole_recordings(scale, monkeypatch):
    spans = np.array([(1, 9.8, 10), (0, 3, 3.2), (1, 0, 0.01), (0, 0.1, 0.2), (1, 5, 5.4), (0, 3.1, 3.9), (0, 7, 7.1)])
    units = units_of_samples([SAMPLES.astype(np.float32), SAMPLES[::-1].astype(np.float32)], 16000, spans)

    def cut():
        stream = mel_energy_stream(scale.window_ms, scale.hop_ms, scale.num_bands)
        held = spectra.spectra_around(units, stream, scale, np.zeros(scale.num_bands))
        chosen = np.tile(np.arange(len(units)), 30)
        return len(held.frames), patches.cut_patches(held, chosen, scale, 0.0, np.random.default_rng(0)).slides

    count, found = cut()
    monkeypatch.setattr(spectra, "REACH", 10_000)
    all_frames, expected = cut()
    assert all_frames == 20_000 / scale.hop_ms > 4 * count
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("system", ["fused", "pooled", "pca", "l1"])
def test_units_of_a_long_recording_get_the_probabilities_that_they_get_in_memory(run, system, demo, shrink):
    run(f"train-unit-model --system={system} --calibrate=f --unknown=f --max-updates=2 {demo('letters', 2)} model.npz")
    Path("segments").write_text("late talk 9.7 -1\nearly talk 0 0.3\nmiddle talk 4 4.2\n")
    command = "classify-units --segments=segments --write-probabilities=ark:{} model.npz scp:wav.scp labels"
    run(command.format("held.ark"))
    shrink()
    run(command.format("long.ark"))
    held, long = dict(read_table("ark:held.ark")), dict(read_table("ark:long.ark"))
    assert list(long) == ["late", "early", "middle"]
    # Other blocks round the mel bands differently in float32. The encoder rounds each layer's input to one part in
    # 8191, so that moves its codes by up to 1e-3, as one bit of a float32 sample does, and probabilities by 0.3%.
    rtol = 1e-2 if system == "fused" else 1e-3
    np.testing.assert_allclose(list(long.values()), list(held.values()), rtol=rtol)
    np.testing.assert_allclose(list(long.values()), list(held.values()), atol=1e-3)


@pytest.mark.slow
def test_memory_does_not_grow_with_a_recording_and_an_endless_unit_is_refused(run, sparsekit, demo):
    def peak_megabytes(minutes):
        soundfile.write("talk.wav", np.tile(SAMPLES, 6 * minutes), 16000)
        tracemalloc.start()
        run("compute-fbank-feats --num-mel-bins=80 scp:wav.scp ark:fbank.ark")
        run("add-deltas ark:fbank.ark ark:/dev/null")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / 1e6

    assert peak_megabytes(40) < 1.1 * peak_megabytes(10) < 60
    sparsekit("train-unit-model", "--system=mfcc", "--calibrate=false", demo("letters", 2), "model.npz")
    refusal = sparsekit("classify-units", "model.npz", "scp:wav.scp", "labels", ok=False).stderr
    assert "talk lasts 600 s" in refusal and "--segments" in refusal and not Path("labels").exists()


def test_an_experiment_keeps_only_its_latest_features_and_reads_the_others_again(run, demo, monkeypatch):
    run(f"prepare-data {demo('letters', 2)} utterances")
    run("prepare-units utterances units")
    run("compute-unit-feats --systems=mfcc units exp")
    monkeypatch.setattr(archives, "_KEPT_BYTES", 20_000)
    units, stream = archives.StoredFeatures(Dataset.read("units"), [Path("exp")]).units(), mfcc_stream({})
    loaded = [weakref.ref(units.load(stream, number)) for number in range(len(units))]
    assert loaded[0]() is None and loaded[-1]() is units.load(stream, len(units) - 1)
    for number, (_, stored) in enumerate(read_table("scp:exp/mfcc.1.scp")):
        np.testing.assert_array_equal(units.load(stream, number).frames, stored)
