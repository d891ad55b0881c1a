import numpy as np
import pytest
from sklearn.svm import SVC

from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.audio import write_wave
from sparsekit.io.tables import read_table
from sparsekit.linear.nuisance import nap_basis, suppress
from sparsekit.speaker.conditions import MISMATCHES
from sparsekit.speaker.front_ends import FRONT_ENDS
from sparsekit.speaker.normalise import assign_roles, moments, nearest_cohorts, normalise
from sparsekit.speaker.protocol import make_protocol, make_session_protocols
from sparsekit.speaker.scorers import SupervectorSvm
from sparsekit.speaker.stored import parts_v1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_papers_front_end_is_kaldis_cepstra_1_to_12(kaldi, rng, tmp_path):
    samples = np.rint(rng.normal(0, 1000, 8000)).astype(np.float32)
    with open(tmp_path / "a.wav", "wb") as stream:
        write_wave(stream, samples, 16000)

    options = ["--dither=0", "--num-mel-bins=24", "--window-type=hamming"]
    kaldi("compute-mfcc-feats", *options, "scp:echo a a.wav |", "ark:a.ark")

    expected = dict(read_table(f"ark:{tmp_path}/a.ark"))["a"][:, 1:]
    np.testing.assert_allclose(FRONT_ENDS["paper"].frames(samples), expected, atol=2e-3)


def test_linear_bands_peak_at_evenly_spaced_frequencies():
    centres = np.linspace(20, 8000, 98)[1:-1]
    for band in (3, 40, 90):
        tone = 1000 * np.sin(2 * np.pi * centres[band] / 16000 * np.arange(400))

        front_end = parts_v1.FRONT_ENDS["linear"]
        assert front_end.band_energies(front_end.join([tone]))[0][:, 0].argmax() == band


@pytest.mark.parametrize("front_end", (FRONT_ENDS | parts_v1.FRONT_ENDS).values())
def test_digital_silence_gives_no_frames(rng, front_end):
    silence, noise = np.zeros(32000, np.float32), rng.normal(0, 30, 16000).astype(np.float32)

    assert len(front_end.frames(silence)) == 0
    assert 98 <= len(front_end.frames(np.concatenate([silence, noise, silence]))) <= 108


def test_normalisations_follow_their_formulas():
    scores, cohort = np.array([5.0, 1.0]), np.array([0.0, 2.0, 0.0, 2.0])
    fixed = moments(np.array([[1.0, -3.0], [5.0, 5.0]]), axis=0).T

    np.testing.assert_allclose(normalise("t", scores, cohort, fixed), [4, 0])
    np.testing.assert_allclose(normalise("z", scores, cohort, fixed), [1, 0])
    np.testing.assert_allclose(normalise("s", scores, cohort, fixed), [2.5, 0])
    np.testing.assert_allclose(normalise("none", scores, cohort, fixed), scores)
    assert np.isfinite(normalise("t", scores, np.zeros(3), fixed)).all()


def test_atnorm_with_the_whole_pool_is_tnorm(rng):
    scores, pool_scores = rng.normal(size=3), rng.normal(size=9)
    cohorts = nearest_cohorts(rng.normal(size=(20, 3)), rng.normal(size=(20, 9)), size=9)

    np.testing.assert_allclose(normalise("at", scores, pool_scores, cohorts), normalise("t", scores, pool_scores, None))


def test_atnorm_takes_the_nearest_half_of_the_pool_by_city_block_distance():
    pool_scores = np.array([[2, 2], [3.5, 0], [0, 3], [9, 9]]).T  # the first is nearest in Euclid's distance

    assert nearest_cohorts(np.zeros((2, 1)), pool_scores).tolist() == [[2, 1]]


def test_atnorms_pool_and_impostor_recordings_share_no_speaker():
    speakers = np.repeat(np.arange(470), 10)

    pool, impostors = assign_roles("at", speakers)

    assert len(set(impostors)) == 500
    assert len(pool) == 352
    assert not set(pool) & set(speakers[impostors])


@pytest.mark.parametrize("nap_rank", [0, 3])
def test_the_collapsed_svm_scores_as_scikit_learns_linear_one(rng, nap_rank):
    background, tests = rng.normal(size=(2, 30, 50)).astype(np.float32)
    scorer = SupervectorSvm(nap_rank)
    scorer.fit(list(background), np.arange(30) // 5)
    enrol = scorer.enroller()
    for count in (4, 4, 2):
        own = rng.normal(0.5, 1, (count, 50)).astype(np.float32)
        vectors = suppress(np.vstack([background, own]), scorer.nuisance)
        oracle = SVC(kernel="linear").fit(vectors, np.arange(30 + count) >= 30)

        found = scorer.matcher(enrol(list(own))[None])(list(tests))[:, 0]

        np.testing.assert_allclose(found, oracle.decision_function(suppress(tests, scorer.nuisance)), atol=5e-3)


def test_nap_removes_a_planted_channel_direction_and_keeps_the_speakers(rng):
    speakers, channel = np.arange(60) // 6, np.eye(80)[7]
    voices = 20 * rng.normal(size=(10, 80)) * (1 - channel)
    vectors = voices[speakers] + rng.normal(0, 5, (60, 1)) * channel + rng.normal(0, 0.001, (60, 80))

    np.testing.assert_allclose(suppress(vectors, nap_basis(vectors, speakers, 1)), voices[speakers], atol=0.05)
    assert len(nap_basis(rng.normal(size=(60, 80)), speakers, 70)) == 50


def corpus_of(speakers, sentences, **tables):
    return DataDir({"utt2spk": {f"{speaker}_{name}": speaker for speaker in speakers for name in sentences}} | tables)


def test_full_timit_gives_the_papers_160_speakers_and_trials():
    speakers = {f"{'mmf'[number // 8 % 3]}{number:03d}": f"dr{number % 8 + 1}" for number in range(630)}
    sentences = ["sa1", "sa2", "si1", "si2", "si3", "sx1", "sx2", "sx3", "sx4", "sx5"]
    data = corpus_of(speakers, sentences, spk2region=speakers, spk2gender={name: name[0] for name in speakers})

    protocol = make_protocol(data)

    groups = [(speakers[name], name[0]) for name in protocol.enrol.spk2utt]
    assert {groups.count(group) for group in groups} == {10}
    assert (sum(protocol.trials().values()), len(protocol.trials())) == (320, 320 + 50880)
    assert len(protocol.background.spk2utt.keys() - protocol.enrol.spk2utt.keys()) == 470
    assert {key[-3:] for key in protocol.test.utt2spk} == {"sx4", "sx5"}


def test_elsewhere_every_second_speaker_is_a_target():
    protocol = make_protocol(corpus_of("dcbae", "123"), num_enrol=2)

    assert list(protocol.background.spk2utt) == ["a", "c", "e"]
    assert protocol.enrol.spk2utt == {"b": ["b_1", "b_2"], "d": ["d_1", "d_2"]}
    assert protocol.trials() == {("b", "b_3"): True, ("d", "b_3"): False, ("b", "d_3"): False, ("d", "d_3"): True}


def test_across_sessions_targets_enrol_on_their_largest_chapter_and_are_tested_on_the_others():
    sizes = {"1-5": 24, "1-6": 25, "2-7": 10, "2-8": 1, "3-9": 4}
    keys = [f"{chapter}-{number:02d}" for chapter, size in sizes.items() for number in range(size)]
    tables = {"utt2spk": {key: key[0] for key in keys}, "utt2chapter": {key: key[2] for key in keys}}
    tables["utt2dur"] = dict.fromkeys(keys, "9") | {"1-6-00": "4.5", "1-5-00": "3"}

    across, within = make_session_protocols(DataDir(tables))

    assert list(across.background.spk2utt) == ["3"]
    assert across.enrol.spk2utt["1"] == [f"1-6-{number:02d}" for number in range(1, 9)]
    assert across.test.spk2utt == {"1": [f"1-5-{number:02d}" for number in range(1, 24, 2)], "2": ["2-8-00"]}
    assert within.test.spk2utt["1"] == [f"1-6-{number:02d}" for number in (0, *range(9, 18))]
    assert {part.end for part in across.enrol.segments.values()} == {5}
    assert {part.end for part in (across.test.segments | within.test.segments).values()} == {4}


def test_the_mismatches_have_their_band_noise_and_echo(rng):
    def degraded(name, samples):
        return np.concatenate(list(MISMATCHES[name].apply([samples.astype(np.float32)], rng)))

    tones = {hertz: np.sin(2 * np.pi * hertz / 16000 * np.arange(16000)) for hertz in (100, 300, 1000, 3400)}
    gains = [20 * np.log10(degraded("telephone", tone)[2000:6000].std() / tone.std()) for tone in tones.values()]
    echo = degraded("room", np.eye(1, 16000)[0]) ** 2

    assert gains[0] < -50 and gains[1:] == pytest.approx([-3, 0, -3], abs=0.3)
    assert (degraded("noise", tones[1000]) - tones[1000]).std() == pytest.approx(0.5**0.5 * 10 ** (-15 / 20), rel=0.01)
    assert echo[0] == pytest.approx(echo[1:].sum(), rel=0.02)
    assert 10 * np.log10(echo[4001:8001].sum() / echo[1:4001].sum()) == pytest.approx(-30, abs=1.5)


@pytest.mark.parametrize(
    "speakers, sentences, message", [("abc", "123456789", "3 speakers"), ("abcd", "12", "--num-enrol")]
)
def test_too_little_data_for_the_protocol_is_explained(speakers, sentences, message):
    with pytest.raises(SparsekitError, match=message):
        make_protocol(corpus_of(speakers, sentences))
