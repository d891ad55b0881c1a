import importlib
import shutil

import kaldiio
import numpy as np
import pytest
import soundfile
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sparsekit.encoder.extractor_file import read_extractor
from sparsekit.errors import SparsekitError
from sparsekit.features.frame_labels import label_frames
from sparsekit.features.framing import Framing
from sparsekit.features.resample import resample
from sparsekit.io.models import read_model, write_model
from sparsekit.io.text import read_map, write_map
from sparsekit.units.frame_estimator import SparseFrameFeatures
from tests.helpers import STORED, run_command


def load(data, name="feats.scp"):
    return dict(kaldiio.load_scp(str(data / name)))


@pytest.fixture(scope="module")
def trained(demo, tmp_path_factory):
    """A data directory with a CTM, an extractor trained on it, and the features of that."""
    data, folder = demo("phones", 4), tmp_path_factory.mktemp("extractor")
    run_command("sparsekit", "train-sparse-extractor", data, data / "labels.ctm", folder / "model")
    run_command("sparsekit", "make-sparse-feats", folder / "model", data, folder / "new dir")
    return data, folder / "model", folder / "new dir"


def sweeps(count, seed):
    """Noisy tones that rise or fall. Both classes hold the same spectra, so no single frame tells them apart."""
    rng, clips = np.random.default_rng(seed), []
    for index in range(count):
        pitch = np.linspace(400, 3000, 4000)[:: 1 if index % 2 else -1] * rng.uniform(0.9, 1.1)
        clips.append(0.1 * np.sin(2 * np.pi * np.cumsum(pitch) / 16000) + 0.01 * rng.standard_normal(4000))
    return clips, np.array(["fall", "rise"])[np.arange(count) % 2]


def test_a_frame_takes_the_part_of_the_label_that_holds_its_centre():
    labels = label_frames([(0.02, 0.06, 0), (0.07, 0.09, 1)], 9, Framing(), states=2)  # centres: 12.5, 22.5, ... ms

    assert labels.tolist() == [-1, 0, 0, 1, 1, -1, 2, 3, -1]


def test_the_new_directory_is_valid_and_has_no_constant_column(trained, sparsekit):
    data, _, made = trained
    sparsekit("validate-data-dir", made)

    features = load(made)
    assert read_map(made / "utt2num_frames") == {key: str(len(rows)) for key, rows in features.items()}
    assert features.keys() == read_map(data / "utt2spk").keys()
    assert (made / "frame_shift").read_text() == "0.01\n"
    assert all(rows.shape[1] == 38 and rows.std(axis=0).min() > 0.01 for rows in features.values())


@pytest.mark.parametrize("config", ["", "--use-energy=false\n--snip-edges=false\n--frame-shift=12.5\n--num-ceps=9\n"])
@pytest.mark.slow
def test_frames_mfcc_and_speaker_statistics_are_those_of_kaldi(config, demo, sparsekit, kaldi, tmp_path):
    data = demo("phones", 4)
    (tmp_path / "mfcc.conf").write_text(config)
    sparsekit("train-sparse-extractor", "--config=mfcc.conf", data, data / "labels.ctm", "model")
    sparsekit("make-sparse-feats", "model", data, "new")

    kaldi("compute-mfcc-feats", "--config=mfcc.conf", "--dither=0", f"scp:{data}/wav.scp", "ark:mfcc")
    kaldi("compute-cmvn-stats", "--spk2utt=ark:new/spk2utt", "scp:new/feats.scp", "ark:cmvn")
    features, stats = load(tmp_path / "new"), load(tmp_path / "new", "cmvn.scp")
    for key, mfcc in kaldiio.load_ark(str(tmp_path / "mfcc")):
        np.testing.assert_allclose(features[key][:, :-25], mfcc, atol=0.01)
    for speaker, expected in kaldiio.load_ark(str(tmp_path / "cmvn")):
        np.testing.assert_allclose(stats[speaker], expected, rtol=1e-5, atol=1e-3)


def test_exported_codes_keep_their_zeros(trained, sparsekit, tmp_path):
    data, model, made = trained
    sparsekit("make-sparse-feats", "--output=codes", model, data, "codes")

    features = load(made)
    for key, codes in load(tmp_path / "codes").items():
        assert codes.shape == (len(features[key]), 512) and codes.min() == 0 and 0.7 < np.mean(codes == 0) < 0.95


def test_segments_of_one_recording_train_and_extract_as_separate_files_do(trained, sparsekit, tmp_path):
    data, _, made = trained
    clips = {key: soundfile.read(path, dtype="int16")[0] for key, path in read_map(data / "wav.scp").items()}
    ends = dict(zip(clips, np.cumsum([len(clip) for clip in clips.values()]) / 16000, strict=True))
    starts = {key: ends[key] - len(clip) / 16000 for key, clip in clips.items()}
    soundfile.write(tmp_path / "long.flac", np.concatenate(list(clips.values())), 16000)
    write_map(tmp_path / "cut/wav.scp", {"long": tmp_path / "long.flac"})
    write_map(tmp_path / "cut/segments", {key: f"long {starts[key]:.7f} {ends[key]:.7f}" for key in clips})
    shutil.copy(data / "utt2spk", tmp_path / "cut")
    lines = (line.split() for line in (data / "labels.ctm").read_text().splitlines())
    (tmp_path / "ctm").write_text("".join(f"long 1 {starts[k] + float(t):.7f} {d} {x}\n" for k, _, t, d, x in lines))

    sparsekit("train-sparse-extractor", "cut", "ctm", "model")
    sparsekit("make-sparse-feats", "model", "cut", "new")

    expected = load(made)
    for key, rows in load(tmp_path / "new").items():
        np.testing.assert_allclose(rows, expected[key], atol=1e-3)


def test_silence_gives_finite_features_and_a_clip_shorter_than_a_frame_is_named(trained, sparsekit, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(800), 8000)
    soundfile.write(tmp_path / "short.wav", np.zeros(100), 8000)
    waves = {f"a{number:02d}": "silent.wav" for number in range(20)} | {"b": "short.wav"}
    write_map(tmp_path / "data/wav.scp", waves)
    write_map(tmp_path / "data/utt2spk", {key: key[0] for key in waves})

    messages = sparsekit("make-sparse-feats", trained[1], "data", "new").stderr

    assert "b: is shorter than a frame" in messages and "8000 Hz" in messages
    assert list(read_map(tmp_path / "new/cmvn.scp")) == ["a"]
    assert all(rows.shape == (8, 38) and np.isfinite(rows).all() for rows in load(tmp_path / "new").values())


def test_a_failed_extraction_leaves_no_directory_and_the_source_is_never_the_target(trained, sparsekit, tmp_path):
    write_map(tmp_path / "data/wav.scp", {"a": trained[0] / "wav/synth000-00.wav", "b": "missing.wav"})
    write_map(tmp_path / "data/utt2spk", {"a": "a", "b": "b"})

    assert "missing.wav" in sparsekit("make-sparse-feats", trained[1], "data", "new", ok=False).stderr
    assert "its own input" in sparsekit("make-sparse-feats", trained[1], "data", "data", ok=False).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ([], "synth000-00 1 2 3\n", "synth000-00 has 3 labels, but its audio has"),
        ([], "other 1 2 3\n", "labels no utterance"),
        (["--dim=0"], "", "--dim and --epochs must be 1 or more"),
    ],
)
def test_bad_training_input_is_refused(options, table, message, trained, sparsekit, tmp_path):
    (tmp_path / "ali").write_text(table)

    assert message in sparsekit("train-sparse-extractor", *options, trained[0], "ark:ali", "model", ok=False).stderr
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(("version", "array"), [(1, "biases"), (2, "code/scales"), (2, "projection")])
def test_a_model_whose_arrays_do_not_fit_is_refused(version, array, tmp_path):
    _, settings, arrays = read_model(STORED / f"frame_extractor_v{version}.npz", "frame-extractor", version)
    write_model(tmp_path / "model", "frame-extractor", version, settings, arrays | {array: np.zeros(3, np.float32)})

    with pytest.raises(SparsekitError, match="not fit"):
        read_extractor(tmp_path / "model")


@pytest.mark.parametrize("name", ["frame_extractor_v1", "frame_extractor_v2", "sparse_encoder_v1"])
def test_a_stored_extractor_gives_the_features_that_it_did(name):
    chirp = np.sin(np.arange(1200) ** 2 / 1500) / 4 + np.cos(np.arange(1200) ** 3.0) / 100

    (features,) = SparseFrameFeatures.load(STORED / f"{name}.npz", output="projected").transform([chirp])

    np.testing.assert_allclose(features, np.loadtxt(STORED / f"{name}.txt"), atol=0.01)


def test_the_transformer_gives_what_the_binary_does(trained):
    data, model, made = trained
    clips = [soundfile.read(path)[0] for path in read_map(data / "wav.scp").values()]

    features = SparseFrameFeatures.load(model).transform(clips, speakers=list(read_map(data / "utt2spk").values()))

    for found, expected in zip(features, load(made).values(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_grid_search_over_a_pipeline_learns_the_direction_of_a_sweep():
    features = SparseFrameFeatures(output="projected", epochs=2)
    means = FunctionTransformer(lambda clips: np.array([rows.mean(axis=0) for rows in clips]))
    pipeline = make_pipeline(features, means, LinearDiscriminantAnalysis())

    search = GridSearchCV(pipeline, {"sparseframefeatures__dim": [2, 4]}, cv=2).fit(*sweeps(24, seed=0))

    assert search.score(*sweeps(20, seed=1)) >= 0.9


def test_frame_labels_of_the_wrong_length_are_refused():
    with pytest.raises(SparsekitError, match=r"y\[0\] has shape \(5,\), but X\[0\] has 23 frames"):
        SparseFrameFeatures().fit(sweeps(2, seed=0)[0], [np.zeros(5), np.ones(23)])


@pytest.mark.parametrize("config", ["", "--use-energy=false\n--snip-edges=false\n--frame-shift=12.5\n--dither=0\n"])
@pytest.mark.slow
def test_the_default_features_have_kaldi_s_frames_and_are_the_same_by_every_route(
    config, demo, sparsekit, kaldi, tmp_path
):
    data = demo("phones", 4)
    (tmp_path / "mfcc.conf").write_text(config)
    kaldi("compute-mfcc-feats", "--config=mfcc.conf", f"scp:{data}/wav.scp", "ark:mfcc")
    sparsekit("compute-sparse-feats", "--config=mfcc.conf", f"scp:{data}/wav.scp", "ark:sparse")
    sparsekit("make-sparse-feats", "--config=mfcc.conf", "default", data, "new")

    features, made = dict(kaldiio.load_ark(str(tmp_path / "sparse"))), load(tmp_path / "new")
    for key, mfcc in kaldiio.load_ark(str(tmp_path / "mfcc")):
        assert features[key].shape == (len(mfcc), 20)
        np.testing.assert_array_equal(made[key], features[key])
    if not config:
        (found,) = SparseFrameFeatures().transform([soundfile.read(read_map(data / "wav.scp")[key])[0]])
        np.testing.assert_allclose(found, features[key], atol=1e-4)


def read_ark(path):
    return dict(kaldiio.load_ark(str(path)))


@pytest.mark.parametrize("config", ["", "--use-energy=false", "--raw-energy=false", "--htk-compat=true"])
def test_kaldi_s_voice_detection_decides_as_on_mfcc(config, demo, run, kaldi, tmp_path):
    (tmp_path / "mfcc.conf").write_text(f"--dither=0\n--max-feature-vectors=100\n{config}\n")
    waves, column = f"scp:{demo('phones', 4)}/wav.scp", -1 if "htk" in config else 0
    kaldi("compute-mfcc-feats", "--config=mfcc.conf", waves, "ark:mfcc")
    run("compute-sparse-feats", "--config=mfcc.conf", waves, "ark:sparse")

    features = read_ark(tmp_path / "sparse")
    for key, mfcc in read_ark(tmp_path / "mfcc").items():
        np.testing.assert_allclose(features[key][:, column], mfcc[:, column], atol=0.01)


def test_num_ceps_gives_that_many_values_and_a_warp_moves_them(demo, sparsekit, run, tmp_path):
    waves = f"scp:{demo('phones', 4)}/wav.scp"
    assert "has 40 values" in sparsekit("compute-sparse-feats", "--num-ceps=40", waves, "ark:wide").stderr
    run("compute-sparse-feats", waves, "ark:plain")
    run("compute-sparse-feats", "--vtln-warp=1.2", waves, "ark:warped")

    wide, plain, warped = (np.vstack([*read_ark(tmp_path / name).values()]) for name in ("wide", "plain", "warped"))
    assert np.linalg.eigvalsh(np.corrcoef(wide.T)).min() > 0.01
    np.testing.assert_array_equal(wide[:, :20], plain)
    assert np.abs(warped - plain).mean() > 0.1
    assert "ask for fewer" in run("compute-sparse-feats", "--num-ceps=200", waves, "ark:x", ok=False).err


@pytest.mark.parametrize(("rate", "length"), [(44100, 9920), (44100, 9921), (22050, 4960), (48000, 1678), (8000, 1000)])
def test_resampled_audio_has_kaldi_s_number_of_frames(rate, length, run, kaldi, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-0.3, 0.3, length), rate)
    write_map(tmp_path / "wav.scp", {"a": "a.wav"})
    kaldi("compute-mfcc-feats", "--allow-downsample", "--allow-upsample", "scp:wav.scp", "ark:mfcc")
    run("compute-sparse-feats scp:wav.scp ark:sparse")
    assert len(read_ark(tmp_path / "sparse")["a"]) == len(read_ark(tmp_path / "mfcc")["a"])


def test_an_extractor_keeps_its_frames_in_both_binaries_at_any_number_of_jobs(demo, run, tmp_path):
    data = demo("phones", 4)
    run("train-sparse-extractor", "--frame-shift=12.5", "--sample-frequency=8000", data, data / "labels.ctm", "model")
    run("make-sparse-feats", "--output=projected", "--nj=3", "model", data, "new")
    run("compute-sparse-feats", "--model=model", data, "ark:sparse")

    features = read_ark(tmp_path / "sparse")
    for key, rows in load(tmp_path / "new").items():
        np.testing.assert_array_equal(rows, features[key])
    refusal = run("compute-sparse-feats", "--model=model", "--frame-shift=10", data, "ark:x", ok=False).err
    assert "trained with --frame-shift=12.5" in refusal


def test_chain_labels_stand_for_the_frames_around_them(trained, run, tmp_path):
    data, _, made = trained
    chain = {key: np.arange(-(-len(rows) // 3)) // 4 % 30 for key, rows in load(made).items()}
    full = {
        key: np.append(np.repeat(chain[key], 3)[1:], chain[key][-1])[: len(rows)] for key, rows in load(made).items()
    }
    for name, labels in (("chain", chain), ("full", full)):
        write_map(tmp_path / f"{name}.ali", {key: " ".join(map(str, own)) for key, own in labels.items()})
        run("train-sparse-extractor", data, f"ark:{name}.ali", name)
    assert (tmp_path / "chain").read_bytes() == (tmp_path / "full").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("rate", [16000, 44100])
def test_lhotse_stores_the_features_and_restores_the_extractor(rate, demo, tmp_path):
    lhotse = pytest.importorskip("lhotse")
    extractor = importlib.import_module("sparsekit.encoder.lhotse_extractor").SparseFeatures()
    samples = soundfile.read(demo("phones", 4) / "wav/synth000-00.wav")[0]
    soundfile.write(tmp_path / "a.wav", resample(samples, 16000, rate), rate)
    cut = lhotse.Recording.from_file(tmp_path / "a.wav").to_cut()

    with lhotse.NumpyFilesWriter(tmp_path / "stored") as storage:
        stored = cut.compute_and_store_features(extractor, storage)

    lhotse.validate(stored, read_data=True)
    restored = lhotse.FeatureExtractor.from_dict(extractor.to_dict())
    np.testing.assert_array_equal(stored.load_features(), restored.extract(cut.load_audio(), rate))
    assert stored.num_features == 20
