import re
import shutil

import numpy as np
import pytest

from sparsekit.io.text import read_map, write_map
from sparsekit.report.word_errors import percent_of, word_errors
from tests.helpers import ROOT, read_results, run_command

RECIPE = ROOT / "egs" / "an4" / "run_kaldi.sh"


def kaldi_errors(kaldi, reference, hypotheses):
    report = kaldi("compute-wer", "--text", "--mode=strict", f"ark:{reference}", f"ark:{hypotheses}").stdout
    return tuple(map(int, re.search(r"\[ (\d+) / (\d+),", report).groups()))


def test_word_errors_are_those_that_kaldi_counts(kaldi, tmp_path):
    rng = np.random.default_rng(0)
    said, heard = ({f"u{n}": list(rng.choice(list("abc"), rng.integers(8))) for n in range(200)} for _ in range(2))
    for name, table in (("said", said), ("heard", heard)):
        write_map(tmp_path / name, {key: " ".join(words) for key, words in table.items()})

    assert sum(word_errors(said[key], heard[key]) for key in said) == kaldi_errors(kaldi, "said", "heard")[0]


def test_the_interval_is_the_normal_one_for_many_speakers():
    errors = np.random.default_rng(0).poisson(10, 400)

    rate, interval = percent_of(errors, np.full(400, 100), seed=0)

    assert rate == pytest.approx(errors.mean())
    assert interval == pytest.approx(1.96 * errors.std() / 20, rel=0.1)


def test_a_folds_own_errors_never_choose_its_language_weight(sparsekit, tmp_path):
    write_map(tmp_path / "data/utt2spk", {key: key for key in "abcd"})
    write_map(tmp_path / "data/text", dict.fromkeys("abcd", "one two three four"))
    # Weight 7 is best for speaker a and over all, but weight 9 is best for the others.
    for fold, key in enumerate("abcd", 1):
        folder = tmp_path / f"exp/mfcc/tri/fold{fold}/decode"
        write_map(folder / "7.txt", {key: "one two three four" if key == "a" else "one two three"})
        write_map(folder / "9.txt", {key: "" if key == "a" else "one two three four"})
    (tmp_path / "plan").write_text(sparsekit("plan-run", "kaldi").stdout)
    score = "report-results", "plan", "data", "exp", "mfcc/tri"

    sparsekit(*score)

    assert float(read_results(tmp_path)["mfcc", "tri", "wer"]["value"]) == 100 * (4 + 1 + 1 + 1) / 16
    write_map(folder / "9.txt", {})
    assert "fold 4 differ in d" in sparsekit(*score, ok=False).stderr


def test_an_unknown_system_is_refused_before_any_work(tmp_path):
    assert "not 'plp'" in run_command(RECIPE, "--systems", "mfcc plp", "--work", tmp_path / "work", ok=False).stderr
    assert not (tmp_path / "work").exists()


@pytest.mark.skipif(not shutil.which("gmm-init-mono"), reason="Kaldi's binaries are not on PATH")
def test_the_demo_trains_real_kaldi_on_both_features_and_tests_every_speaker_once(kaldi, tmp_path):
    work = tmp_path / "my wörk"

    finished = run_command(RECIPE, "--work", work.name, "--nj", 2, cwd=tmp_path)

    results = read_results(work)
    assert list(results) == [
        (system, model, "wer") for system in ("mfcc", "sparse") for model in ("mono", "tri", "lda", "sat")
    ]
    assert "SYNTHETIC" in finished.stderr and "errors saved" in finished.stdout
    for (system, condition, _), row in results.items():
        errors, words = kaldi_errors(kaldi, work / "data/all/text", work / "exp" / system / condition / "hypotheses")
        assert float(row["value"]) == pytest.approx(100 * errors / words, abs=1e-3)
        assert (int(row["count"]), row["corpus"]) == (words, "synthetic-demo")
        assert errors < words / 2  # guessing among 17 words gets nearly all wrong
    speakers = list(read_map(work / "data/all/spk2utt"))
    for fold in range(4):
        train, test = (
            read_map(work / f"data/kaldi/sparse/fold{fold + 1}/{part}/spk2utt") for part in ("train", "test")
        )
        assert list(test) == speakers[fold::4] and train.keys() == set(speakers) - test.keys()
