import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve

from sparsekit.report.det_plot import det_points
from sparsekit.report.detection import DetectionCost, RankedTrials, identification_hits
from sparsekit.speaker.evaluate import evaluate


def curve_of(targets, nontargets):
    scores = np.concatenate([targets, nontargets]).astype(float)
    return RankedTrials(scores, np.arange(len(scores)) < len(targets)).curve()


@pytest.mark.parametrize(
    "targets, nontargets, eer",
    [([3] * 10, [3] * 10, 0.5), ([0], [1], 1), ([1], [0], 0), ([1, 2], [0, 1], 0.25), ([1, 3], [0, 0, 0, 2], 0.25)],
)
def test_eer_is_right_on_ties_and_tiny_lists(targets, nontargets, eer):
    assert curve_of(targets, nontargets).eer() == pytest.approx(eer)


def test_gaussian_scores_give_the_closed_form_eer_and_a_det_line_of_slope_minus_one():
    rng = np.random.default_rng(0)
    curve = curve_of(rng.normal(2, 1, 50000), rng.normal(0, 1, 50000))

    assert curve.eer() == pytest.approx(norm.cdf(-1), abs=0.004)
    assert curve.eer_threshold() == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(np.polyfit(*det_points(curve), 1), [-1, -2], atol=0.03)


def test_min_dcf_equals_the_least_cost_on_scikit_learns_roc():
    rng = np.random.default_rng(0)
    labels = rng.random(3000) < 0.2
    scores = np.round(rng.normal(2.0 * labels), 1)
    false_alarms, hits, _ = roc_curve(labels, scores)

    found = RankedTrials(scores, labels).curve().min_dcf(DetectionCost(0.05, 10, 1))

    assert found == pytest.approx((0.5 * (1 - hits) + 0.95 * false_alarms).min() / 0.5)
    assert curve_of([0], [1]).min_dcf(DetectionCost()) == 1


def test_cllr_and_actual_dcf_follow_their_definitions():
    rng = np.random.default_rng(0)
    targets, nontargets = np.round(rng.normal(4, 3, 300), 1), np.round(rng.normal(-3, 3, 900), 1)
    curve, bar = curve_of(targets, nontargets), np.log(0.95 / 0.5)

    bits = np.log2(1 + np.exp(-targets)).mean() + np.log2(1 + np.exp(nontargets)).mean()
    cost = 0.5 * np.mean(targets < bar) + 0.95 * np.mean(nontargets >= bar)

    assert curve.cllr() == pytest.approx(bits / 2)
    assert curve.actual_dcf(DetectionCost(0.05, 10, 1)) == pytest.approx(cost / 0.5)
    assert (curve_of([0], [0]).cllr(), curve_of([1], [0]).actual_dcf(DetectionCost())) == pytest.approx((1, 1))


def test_voxcelebs_trials_are_read_and_a_speaker_called_1_is_not_taken_for_them(sparsekit, tmp_path):
    (tmp_path / "vox").write_text("1 1 x\n0 0 x\n")
    (tmp_path / "kaldi").write_text("1 x target\n0 x nontarget\n")
    (tmp_path / "scores").write_text("1 x 5\n0 x 0\n")

    assert sparsekit("compute-act-dcf", "--trials=vox", "scores").stdout == "0.0000\n"
    assert sparsekit("compute-cllr", "--trials=kaldi", "scores").stdout == "0.5048\n"


def test_a_tie_for_the_best_speaker_earns_a_share():
    scores, is_target = np.array([2, 1, 1, 2, 5, 5.0]), np.array([1, 0, 1, 0, 1, 0], bool)

    np.testing.assert_array_equal(identification_hits(scores, is_target, np.repeat([0, 1, 2], 2)), [1, 0, 0.5])


def test_intervals_follow_the_number_of_speakers_not_of_utterances():
    def figures(copies):
        """Of 40 speakers, every fourth is never recognised."""
        tests = [(speaker, copy) for speaker in range(40) for copy in range(copies)]
        trials = {(f"s{model}", f"u{test}"): model == test[0] for test in tests for model in range(40)}
        scores = [(-1 if test[0] % 4 == 0 else 1) * (model == test[0]) for test in tests for model in range(40)]
        return evaluate(trials, [np.array(scores, float)], DetectionCost())

    few, many = figures(1), figures(5)

    assert (few["eer"].value, few["id_accuracy"].value) == pytest.approx((25, 75))
    assert few["id_accuracy"].ci95 == pytest.approx(196 * (0.25 * 0.75 / 40) ** 0.5, rel=0.15)
    assert many["eer"].ci95 == pytest.approx(few["eer"].ci95)
    assert (many["eer"].size, many["id_accuracy"].size) == (8000, 200)


def test_compute_eer_is_within_a_step_of_kaldis_on_untied_scores(sparsekit, kaldi):
    rng = np.random.default_rng(0)
    lines = "".join(f"{rng.normal(2)} target\n{rng.normal()} nontarget\n" for _ in range(500))

    ours, theirs = (float(run("compute-eer", "-", input=lines).stdout) for run in (sparsekit, kaldi))

    assert ours == pytest.approx(theirs, abs=0.201)


def test_trials_and_scores_are_joined_by_pair_however_they_were_saved(sparsekit, tmp_path):
    (tmp_path / "trials").write_bytes(b"\xef\xbb\xbfa\tx\tTarget\r\n\r\nb x nontarget\r\na y nontarget\r\nb y target")
    (tmp_path / "scores").write_text("b y 2\na y 1\nc z 9\nb x 0\na x 1\n")

    assert sparsekit("compute-eer", "--trials=trials", "scores").stdout == "25\n"
    assert sparsekit("compute-min-dcf", "--trials=trials", "scores").stdout == "0.5000\n"


@pytest.mark.parametrize(
    "trials, scores, message",
    [
        ("a x target\nb x nontarget\nc x nontarget", "a x 1", "2 of 3 trials have no score, the first being 'b x'"),
        ("a x target\nb x nontarget", "a x 1\nb x nan", "scores:2: expected a number"),
        ("a x target\nb x nontarget", "a x 1\nb x 0\na x 2", "scores:3: 'a x' is listed twice"),
        ("a x target\nb x impostor", "a x 1\nb x 0", "trials:2: expected 'target' or 'nontarget'"),
        ("1 a x\n2 b x", "a x 1\nb x 0", "trials:2: expected 1 or 0"),
        ("a x target", "a x 1", "1 target and 0 nontarget"),
    ],
)
def test_faulty_trials_and_scores_are_named(sparsekit, tmp_path, trials, scores, message):
    (tmp_path / "trials").write_text(trials)
    (tmp_path / "scores").write_text(scores)

    assert message in sparsekit("compute-eer", "--trials=trials", "scores", ok=False).stderr
