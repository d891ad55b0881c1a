"""Labels, lexicons and transcripts as people have them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sparsekit.cli._main import main
from sparsekit.corpora.espeak import espeak_lexicon
from sparsekit.corpora.transcripts import spoken_words, words_of
from sparsekit.corpora.units import whole_utterances
from sparsekit.data.datadir import DataDir
from sparsekit.data.leaks import check_speakers_share_no_audio
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import read_ctm, read_lexicon, read_textgrid
from sparsekit.io.text import read_map


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, encoding="utf-8"):
    Path("file").write_bytes(text.encode(encoding))
    return Path("file")


@pytest.mark.parametrize(
    "text",
    [
        "suit 1.0 S UW1 T\nex 0.5 9 k s\n",
        "suit 1 S UW1 T\nex 1 9 k s\n",
        "suit 1 S UW1 T\nex 1e-05 9 k s\n",
        "suit\t0.99\t0.13\t1.03\t0.99\tS UW1 T\nex\t9 k s\n",
        "suit\t1\t0.04\t1\t1\tS UW1 T\r\nex\t0.01\t0.0\t2.5\t1.0\t9 k s\r\n",
        ";;; comment\nsuit  S UW1 T # clothing, french\nsuit(2)  S UW1 T\nex 9 k s",
    ],
)
def test_probabilities_and_comments_are_not_phones_but_digits_may_be(text):
    assert read_lexicon(saved(text)) == {"suit": [("S", "UW1", "T")], "ex": [("9", "k", "s")]}


@pytest.mark.parametrize("text", ["a 1 2 3 4 5\nb 2 # 1\n", "a 1.0 1 2 3 4 5\nb 0.5 2 # 1\n"])
def test_phones_may_all_be_numbers(text):
    assert read_lexicon(saved(text)) == {"a": [tuple("12345")], "b": [tuple("2#1")]}


LISTED = {"don't", "mr.", "'em", "<unk>", "well", "known", "x-ray", "suit", "boys'", "u.s.", "noise"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\u201cDon\u2019t,\u201d Mr. Suit.", "Don't Mr. Suit"),
        ("'suit' 'em, boys'! (U.S.), <unk>", "suit 'em boys' U.S. <unk>"),
        ("well-known x-ray - suit\u2014well...known,suit", "well known x-ray suit well known suit"),
        ("[noise] 1,000.5 & ill-known?", "[noise] 1,000.5 & ill-known"),
        ("वह आया। ¿Qué?", "वह आया Qué"),
    ],
)
def test_punctuation_goes_unless_the_lexicon_lists_it(text, words):
    assert spoken_words(text, lambda word: word.casefold() in LISTED) == words.split()


def test_common_voice_keeps_a_word_with_a_curly_apostrophe_whole():
    assert words_of("Don\u2019t \u2018go\u2019.") == ["Don't", "go"]


@pytest.mark.parametrize(("language", "word", "phones"), [("en-gb", "go", "ɡ əʊ"), ("fr-fr", "rue", "ʁ y")])  # noqa: RUF001
def test_espeak_takes_its_own_language_codes(language, word, phones):
    assert espeak_lexicon([word], language) == {word: [tuple(phones.split())]}


def test_an_unknown_language_is_named():
    with pytest.raises(SparsekitError, match="no language 'english-uk'"):
        espeak_lexicon(["go"], "english-uk")


HEAD = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
SHORT = HEAD + '0\n1\n<exists>\n1\n"IntervalTier"\n"words"\n0\n1\n3\n0\n6.25e-05\n""\n6.25e-05\n0.5\n"1e3"\n0.5\n1\n"é"'
LONG = f"""{HEAD}xmin = 0\nxmax = 1\ntiers? <exists>\nsize = 1\nitem []:
    item [1]:\n class = "IntervalTier"\n name = "words"\n xmin = 0\n xmax = 1\n intervals: size = 3
        intervals [1]:\n xmin = 0\n xmax = 6.25e-05 \n text = ""
        intervals [2]:\n xmin = 6.25e-05 \n xmax = 0.5\n text = "1e3"
        intervals [3]:\n xmin = 0.5\n xmax = 1\n text = "é" """


@pytest.mark.parametrize("text", [SHORT, LONG], ids=["short", "long"])
@pytest.mark.parametrize(("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\n\n", "utf-8-sig")])
def test_a_textgrid_gives_every_interval(text, end, encoding):
    labels = read_textgrid(saved(text.replace("\n", end), encoding))
    assert [unit[1:4] for unit in labels] == [(6.25e-05, 0.5, "1e3"), (0.5, 1, "é")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SHORT[:-2], "2 of its 3 intervals"),
        (LONG[: LONG.index("intervals [3]")], "2 of its 3 intervals"),
        (LONG.replace("xmin = 6", "xmin = -6"), "the time -6.25e-05"),
    ],
)
def test_a_textgrid_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(SparsekitError, match=cause):
        read_textgrid(saved(text))


@pytest.mark.parametrize(
    ("read", "text", "line"),
    [(read_textgrid, SHORT, 21), (read_map, "a b\n\nc café\n", 3), (read_lexicon, "a b\n" * 9000 + "é e", 9001)],
    ids=["TextGrid", "table", "lexicon"],
)
def test_a_file_that_is_not_utf8_is_named_with_the_line(read, text, line):
    with pytest.raises(SparsekitError, match=f"file:{line}: is not UTF-8 text, as it holds the byte 0xe9"):
        read(saved(text, "latin-1"))


def test_a_word_of_zero_length_is_named_counted_and_skipped(caplog):
    assert [unit.label for unit in read_ctm(saved("r 1 0 1 a\nr 1 1 0.00 b\nr 1 1 1 c\n"))] == ["a", "c"]
    assert "file:2: 'b' in r has zero length" in caplog.text and "skipped 1 of 3" in caplog.text


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("SIL s_B uw_I t_E sil ah_S", "SIL s uw t sil ah"),
        ("ah_I iy_E ah_B uw_I iy_I uw_E", "ah iy ah uw iy uw"),
        ("letter_B letter_E letter_B letter_E", None),
        ("letter_E letter_B plan_B other", None),
        ("size_S size_M shirt_S", None),
    ],
)
def test_suffixes_are_dropped_only_where_they_are_kaldi_s_word_positions(labels, classes):
    ctm = saved("".join(f"r 1 {start} 1 {label}\n" for start, label in enumerate(labels.split())))
    assert [unit.label for unit in read_ctm(ctm)] == (classes or labels).split()


def test_composed_and_decomposed_text_is_one_class():
    tables = {name: dict.fromkeys("ab", "1") for name in ("wav.scp", "utt2spk", "utt2dur")}
    units = whole_utterances(DataDir(tables | {"text": {"a": "caf\xe9", "b": "cafe\u0301"}}), "all")
    assert set(units.table("text").values()) == {"caf\xe9"}


@pytest.fixture
def two_speakers():
    for seed in range(2):  # alike in size and in their first five seconds
        noise = np.random.default_rng(seed).normal(0, 0.1, 800)
        soundfile.write(f"{seed}.wav", np.pad(noise, (40000, 0)), 8000)
    shutil.copy("0.wav", "copy.wav")
    Path("link.wav").symlink_to("0.wav")
    return DataDir({"utt2spk": {"a-1": "a", "b-1": "b"}, "text": {"a-1": "yes", "b-1": "no"}})


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ("0.wav", "1.wav", 0),
        ("0.wav", "0.wav", 1),
        ("0.wav", "link.wav", 1),
        ("0.wav", "copy.wav", 1),
        ("cat 0.wav |", "cat  0.wav |", 1),
    ],
)
def test_the_same_audio_under_two_speakers_is_refused(two_speakers, first, second, status, capsys):
    two_speakers.tables["wav.scp"] = {"a-1": first, "b-1": second}
    two_speakers.write("data")
    assert not main(["prepare-data", "data", "utterances"])
    assert main(["prepare-units", "utterances", "units"]) == status
    assert ("a-1 of a and b-1 of b are the same audio" in capsys.readouterr().err) == bool(status)


def test_speakers_may_share_a_recording_in_overlapping_segments(two_speakers):
    two_speakers.tables |= {"wav.scp": {"r": "0.wav"}, "segments": {"a-1": "r 0 3", "b-1": "r 2 5"}}
    check_speakers_share_no_audio(two_speakers)
