"""Aligning with the shipped phone model: no training, any length, and transcripts that are not quite right."""

import numpy as np
import pytest
import soundfile

from sparsekit import ForcedAligner, SparsekitError
from sparsekit.align import transcript_path
from sparsekit.align.edges import refined_edges
from sparsekit.corpora.espeak import espeak
from sparsekit.io.labels import read_ctm, read_textgrid
from sparsekit.io.textgrid import format_textgrid

UNSPOKEN = "meanwhile the quartermaster polished eleven bicycles beneath a purple umbrella"


def aligned(samples, text, **parameters):
    return ForcedAligner(**parameters).predict([samples], [text])[0]


def times(units):
    return np.array([unit[1:3] for unit in units])


def joined(sentences):
    """One recording, and the words of each sentence at their times in it."""
    starts = np.cumsum([0, *(len(each.samples) for each in sentences)]) / 16000
    words = [
        [word._replace(start=word.start + start, end=word.end + start) for word in each.words]
        for each, start in zip(sentences, starts, strict=False)
    ]
    return np.concatenate([each.samples for each in sentences]), words


def test_lone_sentences_get_their_authors_times_and_another_s_transcript_is_refused(sentences):
    errors = [times(aligned(each.samples, each.text)) - times(each.words) for each in sentences[:12]]
    assert np.abs(np.concatenate(errors)).mean() < 0.025
    for each, other in zip(sentences[:6], sentences[6:], strict=False):
        with pytest.raises(SparsekitError, match=r"X\[0\]: its transcript does not fit"):
            aligned(each.samples, other.text)
    with pytest.raises(SparsekitError, match="holds no speech"):
        aligned(np.zeros(16000), "hello")


def test_speech_with_no_text_and_text_with_no_speech_leave_the_other_words_in_place(sentences, monkeypatch, caplog):
    samples, words = joined(sentences[:24])
    texts = [each.text for each in sentences[:24]]
    texts[5], texts[14], texts[23] = "", f"{UNSPOKEN} {texts[14]}", ""
    expected = [word for number, own in enumerate(words) if number not in (5, 23) for word in own]

    found = aligned(samples, " ".join(texts))

    assert len(expected) > transcript_path._SHORT_WORDS
    assert [unit.label for unit in found] == [word.label for word in expected]
    assert np.quantile(np.abs(times(found) - times(expected)), 0.95) < 0.08
    assert "not heard, and has no times: 'meanwhile the" in caplog.text and "speech with no text" in caplog.text
    monkeypatch.setattr(transcript_path, "_SHORT_WORDS", 1000)  # so with no rough pass, and no window
    assert aligned(samples, " ".join(texts)) == found


def test_a_wrong_word_has_the_least_confidence_or_no_times(sentences):
    each = max(sentences[:12], key=lambda each: len(each.words))
    longest = max(each.words, key=lambda word: word.end - word.start).label
    found = aligned(each.samples, each.text.replace(longest, "jellyfish"))
    others = [unit.confidence for unit in found if unit.label != "jellyfish"]
    assert np.median(others) > 0.8
    assert all(unit.confidence < min(*others, 0.5) for unit in found if unit.label == "jellyfish")


def test_marked_and_broken_sounds_take_their_audio_and_no_phones(sentences):
    first, second = sentences[:2]
    noise = np.random.default_rng(0).normal(0, first.samples.std(), 8000)
    samples, begins = np.concatenate([first.samples, noise, second.samples]), len(first.samples) / 16000
    for mark in ("[door slams]", "<noise>", "sh-"):
        found = aligned(samples, f"{first.text} {mark} {second.text}", level="phone")
        (sound,) = (unit for unit in found if unit.label == mark.replace(" ", "_"))
        assert sound.start <= begins + 0.1 and sound.end >= begins + 0.4
        assert sound.start > first.words[-1].end - 0.1 and sound.end < begins + 0.6 + second.words[0].start


def test_words_that_a_lexicon_lacks_are_all_named_and_aligned_in_its_notation(sentences, caplog):
    each = sentences[0]
    found = aligned(each.samples, each.text, level="phone", lexicon={"THE": [("DH", "AH0")], "ZOO": [("Z", "UW1")]})
    assert all(word.label in caplog.text for word in each.words if word.label != "the")
    assert len(found) > 2 * len(each.words) and all(unit.label.isupper() and unit.label.isascii() for unit in found)


def test_chinese_is_aligned_by_character_and_what_espeak_cannot_read_is_refused():
    text = "我们今天下午去北京。"
    samples = espeak().speak(text, "cmn", words_per_minute=130, pitch=50).samples / 32768  # synthetic
    found = aligned(samples, text, language="cmn", sample_rate=espeak().rate)
    assert [unit.label for unit in found] == list(text[:-1])
    for language, said, cause in (
        ("en-us", text, "language=cmn"),
        ("ja", "東京へ行く", "kanji"),
        ("th", "สวัสดี", "Thai"),
    ):
        with pytest.raises(SparsekitError, match=cause):
            aligned(samples, said, language=language)


def test_a_textgrid_of_utterances_gives_tiers_for_each_speaker_in_a_folder(sentences, run, tmp_path):
    samples, words = joined(sentences[:3])
    spans = [(own[0].start - 0.05, own[-1].end + 0.05, each.text) for own, each in zip(words, sentences, strict=False)]
    soundfile.write(tmp_path / "talk.wav", samples, 16000)
    given = format_textgrid({"Ann": spans[::2], "Bo": spans[1:2], "notes": [(0, 1, "a cough")]}, len(samples) / 16000)
    (tmp_path / "talk.TextGrid").write_text(given)

    run("align-data talk.wav out/")

    found = read_textgrid(tmp_path / "out/talk.TextGrid", "Ann - words")
    assert np.abs(times(found) - times(words[0] + words[2])).mean() < 0.04
    assert len(read_textgrid(tmp_path / "out/talk.TextGrid", "Bo - phones confidence")) > len(words[1])
    run("align-data talk.wav talk.TextGrid", ok=False)
    assert (tmp_path / "talk.TextGrid").read_text() == given


def test_the_binary_gives_confidences_and_lists_its_worst_utterances(sentences, sparsekit, tmp_path):
    for name, each in zip("abc", sentences, strict=False):
        soundfile.write(tmp_path / f"{name}.wav", each.samples, 16000)
        (tmp_path / f"{name}.txt").write_text(f"{each.text.capitalize()}.\r\n", "utf-8-sig")
    (tmp_path / "c.txt").write_text(UNSPOKEN)

    assert "c: its transcript does not fit" in sparsekit("align-data", ".", "words.ctm", ok=False).stderr
    assert "least confident" in sparsekit("align-data", "--write-skipped=skipped", ".", "words.ctm").stderr

    found = [unit for unit in read_ctm(tmp_path / "words.ctm") if unit.recording == "a"]
    np.testing.assert_allclose(times(found), times(aligned(sentences[0].samples, sentences[0].text)), atol=1e-5)
    assert all(0 < float(line.split()[5]) < 1 for line in (tmp_path / "words.ctm").read_text().splitlines())
    assert (tmp_path / "skipped").read_text().startswith("c ")


def test_a_channel_can_be_chosen_and_an_unknown_language_is_refused_once(sentences, run, tmp_path):
    left, right = (np.resize(np.pad(each.samples, (0, 120_000)), 120_000) for each in sentences[:2])
    soundfile.write(tmp_path / "talk.wav", np.column_stack([left, right]), 16000)
    (tmp_path / "talk.txt").write_text(sentences[1].text)
    run("align-data --channel=1 talk.wav talk.lab")  # which must not pass for the transcript
    run("align-data --channel=1 talk.wav talk.TextGrid")
    assert np.abs(times(read_textgrid(tmp_path / "talk.TextGrid", "words")) - times(sentences[1].words)).mean() < 0.04
    assert run("align-data --language=xx talk.wav -", ok=False).err.count("has no language 'xx'") == 1


@pytest.mark.parametrize("offset", [-0.015, 0.0, 0.02])
def test_an_edge_moves_to_a_planted_change_of_spectrum(offset):
    time = np.arange(16000) / 16000
    samples = 3000 * np.sin(2 * np.pi * np.where(time < 0.5, 500, 3000) * time)
    assert refined_edges(samples, np.array([0.5 + offset])) == pytest.approx(0.5, abs=0.006)
