import functools
import http.server
import os
import shutil
import tarfile
import threading

import numpy as np
import pytest
import soundfile

from sparsekit.corpora.an4 import DIGEST, content_digest, download_an4
from sparsekit.corpora.hindi import consonant_vowel_units, hindi_lexicon, romanised
from sparsekit.corpora.units import cut_units
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import check_kaldi_form, load_data_dir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel, read_ctm, read_lexicon


def put(path, text=None, rate=16000, container=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, rate), rate, format=container)
    else:
        path.write_bytes(text.encode())


@pytest.fixture
def prepared(sparsekit, tmp_path):
    def prepare(*unit_options):
        sparsekit("prepare-data", "corpus", "utterances")
        sparsekit("prepare-units", *unit_options, "utterances", "units")
        data = load_data_dir(tmp_path / "units")
        check_kaldi_form(tmp_path / "units", data)
        return data

    return prepare


@pytest.mark.parametrize(("case", "twins"), [(str.lower, False), (str.upper, False), (str.upper, True)])
def test_full_timit_trains_on_train_and_tests_on_the_core_set(prepared, tmp_path, case, twins):
    phones = "0 2000 h#\n2000 4000 ax-h\n4000 5000 q\n5000 6000 bcl\n6000 7000 pau\n7000 16000 zh\n"
    for folder in ("train/dr1/fcjf0", "test/dr1/mdab0", "test/dr1/faks0"):
        for sentence in ("sa1", "sx37"):
            stem = tmp_path / "corpus" / "data" / case(f"{folder}/{sentence}")
            put(stem.with_suffix(case(".phn")), phones)
            put(stem.with_suffix(case(".wav")), container="NIST")
            if twins:
                put(stem.with_suffix(".WAV.wav"))
    units = prepared("--classes=timit39")
    assert list(units.tables["wav.scp"]) == ["fcjf0_sx37", "mdab0_sx37"]
    assert list(units.tables["text"].values()) == ["sil", "ah", "sil", "sil", "sh"] * 2
    assert list(units.tables["utt2fold"].values()) == ["0"] * 5 + ["1"] * 5
    assert units.segments["mdab0_sx37-0003"][1:3] == (5000 / 16000, 6000 / 16000)


def test_isolet_tests_on_its_fifth_set(prepared, tmp_path):
    for name in (
        "isolet1/fcmc0/fcmc0-B1-t",
        "isolet1/fcmc0/fcmc0-A1-t",
        "isolet2/mjc1/mjc1-D2-t",
        "ISOLET5/MTW0/MTW0-B2-T",
    ):
        put(tmp_path / "corpus" / f"{name}.wav")
    units = prepared("--classes=eset")
    assert units.tables["text"] == {"fcmc0-b1": "B", "mjc1-d2": "D", "mtw0-b2": "B"}
    assert list(units.tables["utt2fold"].values()) == ["0", "0", "1"]


def test_ti46_keeps_its_letters_split_and_rate(prepared, tmp_path):
    for name in ("ti_alpha/train/f1/0bf1set3", "ti_alpha/test/f1/0zf1s4t1", "ti20/train/f1/01f1set0"):
        put(tmp_path / "corpus" / f"{name}.wav", rate=12500, container="NIST")
    units = prepared("--classes=eset")
    assert units.tables["utt2fold"] == {"f1-0bf1set3": "0", "f1-0zf1s4t1": "1"}
    assert units.notes == {"corpus": "ti46", "sample_rate": "12500"}


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_common_voice_survives_open_quotes_an_empty_clip_and_speakers_1_and_13(sparsekit, tmp_path, locale):
    rows = ["sentence\tPATH\tclient_id", '"वह आया।\ta.mp3\t13', 'यह ""सच"" है\tb\t1', "खाली\tempty.mp3\t1"]
    put(tmp_path / "cv" / "hi" / "validated.tsv", "\ufeff" + "\r\n".join(rows))
    for name, rate in (("a", 48000), ("b", 32000)):
        put(tmp_path / "cv" / "hi" / "clips" / f"{name}.mp3", rate=rate)
    put(tmp_path / "cv" / "hi" / "clips" / "empty.mp3", "")
    log = sparsekit("prepare-data", "cv", "out", env=os.environ | {"LC_ALL": locale}).stderr
    assert "1-empty: its audio is empty" in log and "skipped 1" in log
    assert (tmp_path / "out" / "text").read_text("utf-8") == "1-b यह सच है\n13-a वह आया\n"
    sparsekit("validate-data-dir", "--no-feats", "out")


@pytest.mark.parametrize(
    ("word", "units"), [("कमल", ["क", "म"]), ("सामने", ["सा", "ने"]), ("नमस्ते", ["न", "म", "ते"]), ("हैं", ["है"]), ("आम", [])]
)
def test_hindi_words_become_consonant_vowel_units_without_silent_schwas(word, units):
    phones = [TimedLabel("r", n, n + 1, phone) for n, phone in enumerate(hindi_lexicon([word])[word][0])]
    assert [unit.label for unit in consonant_vowel_units(phones)] == units


def test_devanagari_labels_get_a_latin_spelling():
    assert [romanised(label) for label in ("क", "का", "ठी", "क्ष")] == ["ka", "kaa", "tthii", "kssa"]


TEXTGRID = """File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n1\n<exists>\n2\n"IntervalTier"\n"words"\n0\n1\n1
0\n1\n"काकी"\n"IntervalTier"\n"Units"\n0\n1\n3\n0\n0.25\n""\n0.25\n0.5\n"का"\n0.5\n1\n"की"\n"""


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("r.ctm", "\ufeff;; c\r\nr\tA 0.5 0.5 की 0.9\r\n\r\nr 1 0.25 0.25 का\r\n".encode(), ["--ctm=labels/r.ctm"]),
        ("r.txt", "0,25\t0,5\tका\n\\\t10\t20\n0.4\t0.4\tpoint\n0.5\t1\tकी\n".encode(), ["--labels=labels"]),
        ("r.TextGrid", TEXTGRID.encode(), ["--labels=labels", "--tier=units"]),
        ("r.textgrid", TEXTGRID.replace("\n", "\r\n").encode("utf-16"), ["--labels=labels", "--tier=units"]),
    ],
)
def test_every_label_format_gives_the_same_units(prepared, tmp_path, name, content, options):
    put(tmp_path / "labels" / "r.wav")
    (tmp_path / "labels" / name).write_bytes(content)
    tables = {"wav.scp": {"r": "labels/r.wav"}, "utt2spk": {"s-1": "s"}, "segments": {"s-1": "r 0.1 -1"}}
    DataDir(tables).write(tmp_path / "corpus")
    units = prepared(*options)
    assert list(units.tables["segments"].values()) == ["r 0.25 0.5", "r 0.5 1"]
    assert list(units.tables["text"].values()) == ["का", "की"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("r 1 0.5 -0.1 a", "must end after"), ("r 1 0,5 1 a", "expected a number"), ("r 0.5 1 a", "expected 'recording")],
)
def test_a_bad_ctm_line_is_named(tmp_path, line, cause):
    put(tmp_path / "a.ctm", f"r 1 0 1 a\n{line}\n")
    with pytest.raises(SparsekitError, match=f"a.ctm:2: .*{cause}"):
        read_ctm(tmp_path / "a.ctm")


def test_a_lexicon_gathers_a_word_s_pronunciations(tmp_path):
    put(tmp_path / "lexicon", "\ufeffA  AH\r\nA(2)\tEY\r\n\r\nA AH\r\n")
    assert read_lexicon(tmp_path / "lexicon") == {"A": [("AH",), ("EY",)]}


def test_a_folder_that_we_did_not_make_is_never_replaced(sparsekit, demo, tmp_path):
    shutil.copytree(demo("phones", 2), tmp_path / "mine")
    assert "its own input" in sparsekit("prepare-data", "mine", "mine", ok=False).stderr
    put(tmp_path / "notes" / "thesis.tex", "precious")
    assert "did not make" in sparsekit("prepare-data", "mine", "notes", ok=False).stderr
    assert (tmp_path / "notes" / "thesis.tex").exists()


def test_an4_is_downloaded_checked_and_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    put(tmp_path / "an4" / "wav" / "an4_clstk" / "fash" / "an251-fash-b.wav")
    put(tmp_path / "an4" / "etc" / "an4.dic", "YES Y EH S\n")
    with tarfile.open(tmp_path / "an4.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "an4", "an4-commit")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    digest = content_digest(tmp_path / "an4")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/an4.tar.gz"
        with pytest.raises(SparsekitError, match="not the expected one"):
            download_an4(tmp_path / "copy", url)
        assert not (tmp_path / "copy").exists()
        download_an4(tmp_path / "copy", url, digest)
        server.shutdown()
    download_an4(tmp_path / "copy", url, digest)  # the server is gone, and not needed
    assert (tmp_path / "copy" / "etc" / "an4.dic").read_text() == "YES Y EH S\n"
    with pytest.raises(SparsekitError, match="--corpus /path/to/an4"):
        download_an4(tmp_path / "other", url, digest)


def test_the_pinned_digest_is_an4_s(corpora):
    assert content_digest(corpora / "an4") == DIGEST


@pytest.mark.parametrize(
    ("corpus", "options", "size"),
    [
        ("an4", "--ctm=corpus/words.ctm --classes=eset", (1227, 9)),
        ("timit_sample", "--classes=timit39", (4893, 39)),
        ("common_voice_hi", "--ctm=corpus/cv.ctm --min-count=15", (534, 26)),
    ],
)
def test_the_real_corpora_give_the_protocols_units(prepared, corpora, tmp_path, corpus, options, size):
    (tmp_path / "corpus").symlink_to(corpora / corpus)
    units = prepared(*options.split())
    assert (len(units.utt2spk), len(set(units.tables["text"].values()))) == size
    assert len({(units.utt2spk[key], fold) for key, fold in units.tables["utt2fold"].items()}) == len(units.spk2utt)


def test_a_label_in_two_speakers_segments_is_refused():
    segments = {"a-1": "r 0 2 0", "b-1": "r 0 2 1"}
    data = DataDir({"utt2spk": {"a-1": "a", "b-1": "b"}, "segments": segments, "utt2dur": dict.fromkeys(segments, "2")})
    with pytest.raises(SparsekitError, match="both a-1 and b-1"):
        cut_units(data, [TimedLabel("r", 1.0, 1.3, "y")], "all", 0)
