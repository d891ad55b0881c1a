import shutil

import numpy as np
import pytest
from conftest import ROOT, run_command

from sparsekit.corpora.monophones import Monophones
from sparsekit.hmm.aligner import Graph
from sparsekit.io.datadir import DataDir
from sparsekit.io.models import write_model
from sparsekit.io.text import read_map


@pytest.fixture(scope="module")
def folder(demo, tmp_path_factory):
    """Prepared utterances, an aligner trained on them, and the CTM of one process that did both."""
    folder = tmp_path_factory.mktemp("aligner")
    run_command("sparsekit", "prepare-data", demo("words", 6), folder / "data")
    run_command("sparsekit", "train-aligner", folder / "data", folder / "aligner.npz")
    run_command("sparsekit", "align-data", folder / "data", folder / "words.ctm")
    return folder


def run_stage_1(data, work, jobs, **options):
    words = ("--data", data, "--align", "word", "--work", work, "--nj", jobs, "--stop-stage", 1)
    return run_command(ROOT / "egs/custom/run.sh", *words, **options)


def with_unknown_words(source, target, count):
    shutil.copytree(source, target)
    data = DataDir.read(target)
    data.tables["text"] |= dict.fromkeys(sorted(data.utt2spk)[:count], "zyzzyva")
    data.write(target)
    return target


def test_the_recipe_s_jobs_find_the_times_of_one_process(folder, tmp_path):
    run_stage_1(folder / "data", tmp_path, 3)
    assert (tmp_path / "exp/log/align.3.log").exists()
    assert (tmp_path / "exp/align/units.ctm").read_text() == (folder / "words.ctm").read_text()


def test_skips_are_counted_over_all_jobs(folder, tmp_path):
    allowed = len(read_map(folder / "data/text")) // 20
    result = run_stage_1(with_unknown_words(folder / "data", tmp_path / "few", allowed), tmp_path / "passes", 3)
    assert result.stderr.count("the lexicon lacks 'zyzzyva'") == allowed > 0
    many = with_unknown_words(folder / "data", tmp_path / "many", allowed + 1)
    assert "over 5%" in run_stage_1(many, tmp_path / "fails", 3, ok=False).stderr
    assert not (tmp_path / "fails/exp/align/units.ctm").exists()


def test_a_phone_that_the_model_lacks_is_named_by_its_word(folder, sparsekit, tmp_path):
    data = with_unknown_words(folder / "data", tmp_path / "data", 1)
    with open(data / "lexicon.txt", "a") as lexicon:
        lexicon.write("ZYZZYVA click\n")
    result = sparsekit("align-data", f"--model={folder}/aligner.npz", data, "ctm")
    assert "the model lacks a phone of 'zyzzyva'" in result.stderr
    assert (folder / "words.ctm").read_text().endswith((tmp_path / "ctm").read_text())


def test_a_model_whose_parts_do_not_fit_is_refused(folder, sparsekit, tmp_path):
    states = vars(Monophones.read(folder / "aligner.npz").states)
    write_model(tmp_path / "bad.npz", "aligner", 1, {"phones": ["", "a"], "sample_rate": 16000}, states)
    assert "train it again" in sparsekit("align-data", "--model=bad.npz", folder / "data", "ctm", ok=False).stderr


def test_a_stored_aligner_of_version_1_finds_its_planted_phone():
    model = Monophones.read(ROOT / "tests/stored/aligner_v1.npz")
    frames = np.repeat([0, 4, 0], [10, 12, 8])[:, None] * np.ones(39, np.float32)
    assert (model.phones, model.rate) == (["", "a"], 8000)
    assert Graph([[[1]]]).align(model.states, frames) == [(0, 1, 10, 22)]
