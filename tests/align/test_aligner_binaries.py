import shutil

import numpy as np
import pytest
import soundfile

from sparsekit import ForcedAligner
from sparsekit.align.monophones import Monophones
from sparsekit.cli._main import main
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.hmm.aligner import Graph
from sparsekit.io.labels import read_audacity, read_ctm, read_lexicon, read_textgrid, write_lexicon
from sparsekit.io.models import write_model
from sparsekit.io.text import read_map
from tests.helpers import ROOT, run_command


@pytest.fixture(scope="module")
def folder(demo, tmp_path_factory):
    """Prepared utterances, monophones trained on them, and the CTM of those."""
    folder = tmp_path_factory.mktemp("aligner")
    run_command("sparsekit", "prepare-data", demo("words", 6), folder / "data")
    run_command("sparsekit", "train-aligner", folder / "data", folder / "aligner.npz")
    run_command("sparsekit", "align-data", f"--model={folder}/aligner.npz", folder / "data", folder / "words.ctm")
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


def without_lexicon(source, target, count):
    """A copy in which the first `count` utterances also have no words."""
    data = DataDir.read(source)
    data.tables["text"] |= dict.fromkeys(sorted(data.utt2spk)[:count], "...")
    data.write(target)
    (target / "lexicon.txt").unlink(missing_ok=True)
    return target


@pytest.mark.slow
def test_the_recipe_s_jobs_find_the_times_of_one_process(demo, run, tmp_path):
    data = without_lexicon(demo("words", 6), tmp_path / "data", 0)
    run_stage_1(data, tmp_path / "work", 3)
    run("align-data data words.ctm")
    assert (tmp_path / "work/exp/log/align.3.log").exists()
    assert (tmp_path / "work/exp/align/units.ctm").read_text() == (tmp_path / "words.ctm").read_text()


@pytest.mark.slow
def test_skips_are_counted_over_all_jobs(folder, tmp_path):
    allowed = len(read_map(folder / "data/text")) // 20
    result = run_stage_1(without_lexicon(folder / "data", tmp_path / "few", allowed), tmp_path / "passes", 3)
    assert result.stderr.count("has no transcript") == allowed > 0
    many = without_lexicon(folder / "data", tmp_path / "many", allowed + 1)
    assert "over 5%" in run_stage_1(many, tmp_path / "fails", 3, ok=False).stderr
    assert not (tmp_path / "fails/exp/align/units.ctm").exists()


def test_a_lexicon_in_other_phones_trains_monophones_if_there_is_speech_enough(folder, run, tmp_path):
    lexicon = read_lexicon(folder / "data/lexicon.txt")
    names = {phone: f"p{n:02}" for n, phone in enumerate(sorted({p for own in lexicon.values() for p in own[0]}))}
    write_lexicon(tmp_path / "lexicon", {word: [tuple(map(names.get, own[0]))] for word, own in lexicon.items()})
    run("align-data", "--lexicon=lexicon", folder / "data", "ctm")
    assert (tmp_path / "ctm").read_text() == (folder / "words.ctm").read_text()
    data = DataDir.read(folder / "data")
    data.subset(sorted(data.utt2spk)[:1]).write(tmp_path / "one")
    assert "too few to train" in run("align-data --lexicon=lexicon one one.ctm", ok=False).err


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


def aligned(folder, data, target):
    """The words of a changed copy of the utterances, by the trained aligner."""
    data.write(target)
    shutil.copy(folder / "data/lexicon.txt", target)
    assert not main(["align-data", f"--model={folder}/aligner.npz", str(target), str(target / "ctm")])
    return read_ctm(target / "ctm")


def test_punctuation_changes_neither_words_nor_times(folder, tmp_path):
    data = DataDir.read(folder / "data")
    data.tables["text"] = {key: f"\u201c{', '.join(text.split())}.\u201d -" for key, text in data.table("text").items()}
    expected = read_ctm(folder / "words.ctm")
    assert [unit[:4] for unit in aligned(folder, data, tmp_path / "data")] == [unit[:4] for unit in expected]


def test_punctuated_text_aligns_without_a_lexicon(folder, tmp_path):
    data = DataDir.read(folder / "data")
    data = data.subset(sorted(data.utt2spk)[:4])
    words = [word for text in data.table("text").values() for word in text.split()]
    data.tables["text"] = {key: "(" + text.replace(" ", "\u2014") + ") ..." for key, text in data.table("text").items()}
    data.write(tmp_path)
    assert not main(["align-data", "--language=en-gb", str(tmp_path), str(tmp_path / "ctm")])
    assert [unit.label for unit in read_ctm(tmp_path / "ctm")] == words


@pytest.mark.parametrize("before", [16000, 1234])
def test_zeros_around_an_utterance_only_shift_its_times(folder, tmp_path, before):
    data = DataDir.read(folder / "data")
    for key, path in data.table("wav.scp").items():
        data.table("wav.scp")[key] = str(tmp_path / f"{key}.wav")
        soundfile.write(tmp_path / f"{key}.wav", np.pad(soundfile.read(path, dtype="int16")[0], (before, 16000)), 16000)
    found = np.array([unit[1:3] for unit in aligned(folder, data, tmp_path / "data")])
    np.testing.assert_allclose(
        found - before / 16000, [unit[1:3] for unit in read_ctm(folder / "words.ctm")], atol=1e-6
    )


def test_no_word_takes_in_the_zeros_between_two_sentences(folder, tmp_path):
    data = DataDir.read(folder / "data")
    key = min(data.utt2spk)
    data, samples = data.subset([key]), soundfile.read(data.table("wav.scp")[key], dtype="int16")[0]
    soundfile.write(tmp_path / "twice.wav", np.concatenate([samples, np.zeros(32000, np.int16), samples]), 16000)
    data.tables["wav.scp"][key], data.tables["text"][key] = (
        str(tmp_path / "twice.wav"),
        f"{data.table('text')[key]} " * 2,
    )
    once = np.array([unit[1:3] for unit in read_ctm(folder / "words.ctm") if unit.recording == key])
    found = [unit[1:3] for unit in aligned(folder, data, tmp_path / "data")]
    np.testing.assert_allclose(found, np.vstack([once, once + 2 + len(samples) / 16000]), atol=0.02)


def test_a_folder_of_audio_and_transcripts_gives_textgrids_with_words_and_phones(folder, sparsekit, tmp_path):
    data, options = (
        DataDir.read(folder / "data"),
        [f"--model={folder}/aligner.npz", f"--lexicon={folder}/data/lexicon.txt"],
    )
    keys = sorted(data.utt2spk)[:2]
    (tmp_path / "clips").mkdir()
    for key in keys:
        shutil.copy(data.table("wav.scp")[key], tmp_path / "clips" / f"{key}.wav")
        (tmp_path / "clips" / f"{key}.txt").write_text(data.table("text")[key] + ".\r\n", "utf-8-sig")
    sparsekit("align-data", *options, "--format=textgrid", "clips", "grids")
    sparsekit("align-data", *options, "--format=audacity", f"clips/{keys[0]}.wav", "one.txt")

    expected = [unit for unit in read_ctm(folder / "words.ctm") if unit.recording == keys[0]]
    grid = tmp_path / "grids" / f"{keys[0]}.TextGrid"
    for found in (read_textgrid(grid, "words"), list(read_audacity(tmp_path / "one.txt"))):
        assert [unit.label for unit in found] == [unit.label for unit in expected]
        np.testing.assert_allclose([unit[1:3] for unit in found], [unit[1:3] for unit in expected], atol=1e-5)
    assert len(read_textgrid(grid, "phones")) > len(expected)
    assert "is an input" in sparsekit("align-data", *options, "--format=audacity", "clips", "clips", ok=False).stderr


def test_the_estimator_gives_the_binary_s_times_and_names_what_it_cannot_align(folder):
    data = DataDir.read(folder / "data")
    waves, texts = (
        [soundfile.read(path)[0] for path in data.table("wav.scp").values()],
        list(data.table("text").values()),
    )
    expected = [unit[1:3] for unit in read_ctm(folder / "words.ctm")]
    stored = ForcedAligner.load(folder / "aligner.npz", lexicon=folder / "data/lexicon.txt")
    np.testing.assert_allclose(
        [unit[1:3] for units in stored.predict(waves, texts) for unit in units], expected, atol=1e-5
    )
    own = ForcedAligner().fit(waves, texts).predict(waves, texts)
    assert np.median(np.abs(np.subtract([unit[1:3] for units in own for unit in units], expected))) <= 0.02
    with pytest.raises(SparsekitError, match=r"X\[1\]: the lexicon lacks 'zyzzyva'"):
        stored.predict(waves[:2], [texts[0], "zyzzyva"])
