"""The shipped speaker model, its parts, and its use."""

import numpy as np
import pytest
from scipy.linalg import logm

from sparsekit.errors import SparsekitError
from sparsekit.features.augment import telephone_band
from sparsekit.features.resample import resample
from sparsekit.io.tables import read_table
from sparsekit.linear.nuisance import leading_wccn_basis, suppress
from sparsekit.speaker import storage
from sparsekit.speaker.descriptors import log_covariance
from sparsekit.speaker.embedding_model import EmbeddingModel
from sparsekit.speaker.pretraining import pretrain
from sparsekit.speaker.recogniser import SpeakerRecogniser
from sparsekit.speaker.speech import Unusable, find_speech
from sparsekit.voices.batches import voice_augmenter
from tests.speaker.voices import RATE, save, voice, without_speech


@pytest.mark.parametrize("sound", without_speech())
def test_silence_noise_hum_and_a_syllable_are_unusable(sound):
    with pytest.raises(Unusable):
        find_speech(sound)


def test_speech_is_found_where_it_is_and_so_is_its_band():
    rng, spoken = np.random.default_rng(0), voice(150, 0)
    samples = np.concatenate([np.zeros(RATE), spoken, np.zeros(RATE)]) + rng.normal(0, 3, 4 * RATE)
    narrow = telephone_band(samples, RATE)

    speech = find_speech(samples)

    assert 0.95 < speech.frames[0] * 0.016 < 1.05 < 2.85 < speech.frames[-1] * 0.016 < 3.05 and speech.is_wide
    assert not find_speech(narrow).is_wide
    assert not find_speech(narrow + rng.normal(0, narrow.std() / 30, len(narrow))).is_wide
    assert not find_speech(resample(resample(samples, RATE, 8000), 8000, RATE)).is_wide


@pytest.mark.parametrize(
    "change, is_wide, is_muffled",
    [
        (lambda samples: resample(resample(samples, RATE, 48000), 48000, RATE), True, False),
        (lambda samples: resample(resample(samples, RATE, 12000), 12000, RATE), False, False),
        (lambda samples: np.repeat(resample(samples, RATE, 8000), 2), False, False),
        (lambda samples: np.repeat(resample(samples, RATE, 4000), 4), False, True),
        (lambda samples: resample(resample(samples, RATE, 4000), 4000, RATE), False, True),
    ],
)
def test_a_band_that_is_empty_or_holds_only_a_mirror_image_does_not_count(change, is_wide, is_muffled):
    assert find_speech(change(voice(150, 0)))[-2:] == (is_wide, is_muffled)


def test_strangers_are_not_let_in_by_a_muffling_that_they_share(voices):
    own, other, *_ = ([np.repeat(resample(clip, RATE, 4000), 4) for clip in clips] for clips in voices.values())

    scores = SpeakerRecogniser().enrol("a", own[:6]).score(other[:4])

    assert -1000 < scores.min() <= scores.max() < 2.5


def test_the_leading_wccn_basis_whitens_as_the_inverse_of_the_ridged_scatter_does():
    vectors, speakers = np.random.default_rng(0).normal(size=(40, 6)) * np.arange(1, 7), np.arange(40) // 4
    residuals = vectors - vectors.reshape(10, 4, 6).mean(axis=1)[speakers]
    scatter = residuals.T @ residuals

    transform = suppress(np.eye(6), leading_wccn_basis(vectors, speakers, ridge=2, rank=9, seed=0))

    np.testing.assert_allclose(
        transform @ transform, np.linalg.inv(np.eye(6) + 3 * scatter / np.trace(scatter)), atol=1e-6
    )


def test_the_log_covariance_is_scipys_matrix_logarithm():
    frames = np.random.default_rng(0).normal(size=(70, 5)) * np.arange(1, 6)

    expected = logm((70 * np.cov(frames.T, bias=True) + 30 * np.eye(5)) / 100)[np.triu_indices(5)]

    np.testing.assert_allclose(log_covariance(frames), expected, atol=1e-8)


def test_the_default_model_ignores_gain_rate_pauses_and_the_type_of_samples(timit):
    first, *_ = timit.values()
    recogniser, test = SpeakerRecogniser().enrol("a", first[:6]), first[8]
    padded = np.concatenate([np.zeros(RATE), test, np.zeros(3 * RATE)])

    scores = recogniser.score([test, test / 8, (test * 32768).astype(np.int16), padded])[:, 0]
    resampled = recogniser.score([resample(test, RATE, 48000)], sample_rate=48000)[0, 0]

    assert scores[0] > 2.5
    np.testing.assert_allclose(scores[:3], scores[0], atol=0.01)
    np.testing.assert_allclose([scores[3], resampled], scores[0], rtol=0.1)
    assert (recogniser.score([sound / 32768 for sound in without_speech()]) == -1000).all()


@pytest.mark.parametrize("narrow_sides", [0, 1, 2])
def test_a_threshold_holds_on_real_speakers_in_either_band(timit, narrow_sides):
    speakers = list(timit.values())
    recogniser, tests = SpeakerRecogniser(), []
    for number, clips in enumerate(speakers):
        narrow = [telephone_band(clip, RATE) for clip in clips]
        recogniser.enrol(str(number), (narrow if narrow_sides == 2 else clips)[:8])
        tests += (narrow if narrow_sides else clips)[8:]

    accepted, own = recogniser.score(tests) >= 2.5, np.repeat(np.eye(len(speakers), dtype=bool), 2, axis=0)

    assert accepted[~own].mean() <= 0.02
    assert accepted[own].mean() >= (0.5 if narrow_sides else 0.9)


def test_python_and_the_binaries_agree_and_enrolments_outlive_the_shipped_model(run, voices, tmp_path, monkeypatch):
    (name, own), (_, other), *_ = voices.items()
    for number, samples in enumerate([*own[:4], other[0], np.zeros(RATE)]):
        save(tmp_path / f"{number}.wav", samples * 32768)
    run("enrol-speakers", f"--speaker={name}", "default", "speakers.npz", "0.wav", "1.wav", "2.wav")
    expected = SpeakerRecogniser().enrol(name, own[:3]).score([own[3], other[0]])[:, 0]
    shipped = storage.load_model("default")
    storage.save_model(tmp_path / "next.npz", shipped.changed({"calibration": {"wariness": np.array(9.0)}}))
    monkeypatch.setattr(storage, "SHIPPED", tmp_path / "next.npz")

    run("enrol-speakers", "--append", "--speaker=later", "default", "speakers.npz", "0.wav")
    lines = run("verify-speakers", f"--speaker={name}", "default", "speakers.npz", "3.wav", "4.wav").out.splitlines()
    named = run("verify-speakers", "--identify", "--threshold=99", "default", "speakers.npz", "3.wav", "5.wav").out
    forced = run("verify-speakers", "--identify", "--unknown=false", "default", "speakers.npz", "5.wav").out

    np.testing.assert_allclose([float(line.split()[2]) for line in lines], expected, atol=1e-3)
    assert named.split()[::4] == ["<unknown>"] * 2 and forced.split()[0] == name
    assert SpeakerRecogniser(speakers=tmp_path / "speakers.npz").identify([own[3], np.zeros(9)]) == [name, "<unknown>"]


def test_pairs_of_utterances_score_alike_in_both_layouts_and_either_order(run, voices, tmp_path):
    first, second, *_ = voices.values()
    for name, samples in {
        "a/1.wav": first[0],
        "a/2.wav": first[1],
        "b/1.wav": second[0],
        "mute.wav": first[0] * 0,
    }.items():
        save(tmp_path / "wav" / name, samples * 32768)
    (tmp_path / "vox").write_bytes(
        b"\xef\xbb\xbf1 a/1.wav a/2.wav\r\n\r\n0\ta/1.wav\tb/1.wav\r\n0 mute.wav b/1.wav\r\n"
    )
    (tmp_path / "kaldi").write_text("a/2.wav a/1.wav target\nb/1.wav a/1.wav nontarget\nb/1.wav mute.wav nontarget\n")
    (tmp_path / "lost").write_text("1 a/1.wav a/3.wav\n")

    for layout in ("vox", "kaldi"):
        run("compare-utterances", f"--output={layout}.scores", "default", layout, "wav")

    vox, kaldi = (np.loadtxt(tmp_path / f"{layout}.scores", usecols=2) for layout in ("vox", "kaldi"))
    np.testing.assert_allclose(vox, kaldi, atol=1e-3)
    assert vox[0] > vox[1] > vox[2] == -1000
    assert run("compute-eer", "--trials=vox", "vox.scores").out == "0\n"
    run("compare-utterances", "default", "lost", "wav", ok=False)


def test_kaldi_reads_the_embeddings_which_are_pythons(run, kaldi, voices, tmp_path):
    wide, *_ = next(iter(voices.values()))
    save(tmp_path / "wide.wav", wide * 32768)
    save(tmp_path / "call.wav", resample(wide * 32768, RATE, 8000), 8000)

    run("extract-speaker-embeddings", "default", "ark:a.ark", "wide.wav", "call.wav")
    kaldi("copy-vector", "ark:a.ark", "ark,t:b.ark")

    vectors = {key: np.ravel(vector) for key, vector in read_table(f"ark:{tmp_path}/b.ark")}
    np.testing.assert_allclose(vectors["wide.wav"], SpeakerRecogniser().embed([wide])[0], atol=1e-4)
    assert not vectors["call.wav"][5982:].any() and vectors["call.wav"] @ vectors["wide.wav"] > 0.65
    run("extract-speaker-embeddings", "--band=wide", "default", "ark:c.ark", "call.wav", ok=False)


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda recogniser: recogniser.score([np.ones(9)]), "nobody is enrolled"),
        (lambda recogniser: recogniser.enrol("a b", []), "speaker is 'a b'"),
        (lambda recogniser: recogniser.enrol("a", np.ones(9)), r"X\[0\]: has the shape"),
        (lambda recogniser: recogniser.embed([np.ones((9, 2))]), r"X\[0\]: has the shape"),
        (lambda recogniser: recogniser.embed([np.ones(9)]), r"X\[0\]: has too little speech"),
        (lambda recogniser: recogniser.embed([np.ones(9)], sample_rate=16), "sample_rate is 16"),
        (lambda recogniser: recogniser.train([np.ones(9)], "ab"), "y has 2"),
        (lambda recogniser: recogniser.train([], [], system="gmm"), "system is 'gmm'"),
    ],
)
def test_the_python_errors_name_parameters(mistake, message):
    with pytest.raises(SparsekitError, match=message):
        mistake(SpeakerRecogniser())


def test_adapting_to_a_background_makes_its_kind_of_stranger_less_alike(voices, tmp_path):
    clips = list(voices.values())
    SpeakerRecogniser.train([clip for own in clips[:4] for clip in own[:4]], np.arange(16) // 4).save_model(
        tmp_path / "m"
    )

    before, after = (SpeakerRecogniser(model).enrol("a", clips[4][:6]) for model in ("default", tmp_path / "m"))

    assert after.score(clips[5][:4]).mean() < before.score(clips[5][:4]).mean()
    assert after.score(clips[4][6:9]).min() > after.score(clips[5][:4]).max()


def test_pretraining_without_labels_tells_new_voices_apart():
    pitches, augmenter = np.geomspace(90, 280, 24), voice_augmenter()
    labelled = {str(pitch): [voice(pitch, seed) for seed in range(8)] for pitch in (100, 140, 200, 260)}
    utterances = ((0, voice(pitch, 100 + at, 4.5)) for at, pitch in enumerate(pitches))

    model = pretrain(utterances, labelled, storage.load_model("default").arrays.under("learned/network"), augmenter, 0)
    recogniser = SpeakerRecogniser(model)

    for pitch in (110, 230):
        recogniser.enrol(str(pitch), [voice(pitch, seed) / 32768 for seed in (20, 21)])
    scores = recogniser.score([voice(pitch, 22) / 32768 for pitch in (110, 230)])
    assert isinstance(model, EmbeddingModel) and scores.diagonal().min() > 0 > np.fliplr(scores).diagonal().max()


@pytest.mark.parametrize("system", ["default", "ubm"])
def test_fit_predict_save_and_load_work_as_the_other_estimators_do(voices, system, tmp_path):
    (a, first), (b, second), (_, third), *_ = voices.items()
    blank = SpeakerRecogniser() if system == "default" else SpeakerRecogniser.train(third, [0] * 12, system=system)
    fitted = blank.enrol("earlier", third[:4]).fit(second[:6] + first[:6], [b] * 6 + [a] * 6)

    fitted.save(tmp_path / "both.npz")
    loaded, tests = SpeakerRecogniser.load(tmp_path / "both.npz"), [first[8], second[8]]

    assert loaded.classes_.tolist() == loaded.predict(tests).tolist() == [a, b]
    np.testing.assert_array_equal(loaded.score(tests), fitted.score(tests))


def test_enrolling_on_under_five_seconds_warns(caplog):
    recogniser = SpeakerRecogniser().enrol("enough", [voice(120, 0, 7) / 32768])
    assert "has only" not in caplog.text

    recogniser.enrol("brief", [np.pad(voice(120, 0, 3), 4 * RATE) / 32768])

    assert "brief: has only 2." in caplog.text


def test_the_binaries_take_every_kind_of_audio_argument(run, voices, tmp_path):
    paths = {f"people/{name}/{at}.wav": name for name in list(voices)[:2] for at in range(3)}
    for path, name in paths.items():
        save(tmp_path / path, voices[name][int(path[-5])] * 32768)
    (tmp_path / "sheet.csv").write_text("path,speaker\n" + "".join(f"{path},{name}\n" for path, name in paths.items()))
    (tmp_path / "wav.scp").write_text("".join(f"{path} {path}\n" for path in paths))

    run("enrol-speakers default folder.npz people")
    run("enrol-speakers default sheet.npz sheet.csv")
    run("enrol-speakers --speaker=both default table.npz scp:wav.scp")
    scores = [
        run("verify-speakers", "default", *pair).out
        for pair in (("folder.npz", "people"), ("sheet.npz", "scp:wav.scp"))
    ]
    vectors = [
        run("extract-speaker-embeddings", "default", "ark,t:-", audio).out for audio in ("people", "scp:wav.scp")
    ]

    assert scores[0] == scores[1] and len(scores[0].splitlines()) == 12
    assert vectors[0] == vectors[1] and len(vectors[0].splitlines()) == 6
    assert storage.enrolled_names("table.npz") == ["both"]
    assert "--speaker=" in run("enrol-speakers default none.npz scp:wav.scp", ok=False).err
