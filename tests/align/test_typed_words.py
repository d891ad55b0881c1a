"""Finding words by their spelling."""

import numpy as np
import pytest
import soundfile

from sparsekit import SparsekitError, WordFinder
from sparsekit.align import word_search
from sparsekit.align.pronunciations import Phone
from sparsekit.align.syllabic import spoken_forms
from sparsekit.encoder.phones import PHONES
from sparsekit.io.labels import read_ctm
from sparsekit.report.spotting import score_found


@pytest.fixture(scope="module")
def talk(sentences):
    """A recording whose voices are in turn loud and 30 dB quieter, and its long words."""
    parts, words = [], []
    for number, each in enumerate(sentences[:30]):
        start = sum(map(len, parts)) / 16000
        words += [word._replace(start=word.start + start, end=word.end + start) for word in each.words]
        parts.append(each.samples / np.abs(each.samples).max() * (0.9, 0.03)[number % 2])
    return np.concatenate(parts), [word for word in words if len(word.label) >= 8]


def test_typed_words_are_found_whatever_the_chunks_and_the_route(talk, run, tmp_path, monkeypatch):
    samples, words = talk
    typed = [*sorted({word.label for word in words}), "quartermaster", "purple umbrella"]
    soundfile.write(tmp_path / "talk.wav", samples, 16000, "FLOAT")
    (tmp_path / "words.txt").write_text("\r\n\r\n".join(typed), "utf-8-sig")

    run("find-units --words=words.txt --output=found.ctm default talk.wav")

    found = [unit._replace(recording="") for unit in read_ctm(tmp_path / "found.ctm")]
    assert len(words) > 20 and score_found(words, found).f1 >= 0.85
    monkeypatch.setattr(word_search, "_CHUNK_FRAMES", 1)
    in_python = WordFinder(typed).find(samples)
    np.testing.assert_allclose([unit[1:3] for unit in in_python], [unit[1:3] for unit in found], atol=1e-5)


def test_a_phrase_is_found_whole_and_a_lexicon_decides_how_a_word_sounds(sentences):
    each = max(sentences[:9], key=lambda each: len(each.words))
    phrase = each.words[1:5]
    (found,) = WordFinder([" ".join(word.label for word in phrase)]).find(each.samples)
    assert found[1:3] == pytest.approx((phrase[0].start, phrase[-1].end), abs=0.08)

    typed = [word.label for word in each.words if len(word.label) >= 6]
    assert WordFinder(typed).find(each.samples)
    jellyfish = [("JH", "EH1", "L", "IY0", "F", "IH2", "SH")]
    assert not WordFinder(typed, lexicon=dict.fromkeys(typed, jellyfish)).find(each.samples)


@pytest.mark.parametrize(
    ("words", "message"), [([" "], "has 0 words"), (["[cough]"], "no pronunciation"), (["..."], "no pron")]
)
def test_what_cannot_be_said_is_refused(words, message):
    with pytest.raises(SparsekitError, match=message):
        WordFinder(words)


def test_the_shipped_model_asks_for_words(run):
    assert "--words" in run("find-units default talk.wav", ok=False).err


def test_only_an_inner_schwa_before_a_sonorant_may_be_dropped():
    phones = [Phone(label, tuple(map(PHONES.index, label))) for label in ["ə", "n", "ə", "t", "ə", "n", "əl", "ə"]]

    forms = [["".join(PHONES[number] for number in form) for form in own] for own in spoken_forms(phones)]

    assert forms == [["ə"], ["n"], ["ə"], ["t"], ["ə", ""], ["n"], ["əl", "l"], ["ə"]]
