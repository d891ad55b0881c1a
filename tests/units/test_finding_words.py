"""From folders and spreadsheets of clips to labels, <unknown>, and words found in uncut audio."""

import shutil
import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from sparsekit import UnitClassifier
from sparsekit.corpora.layouts import read_corpus
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel, read_ctm, read_timed_labels, write_ctm
from sparsekit.io.text import read_map
from sparsekit.report.spotting import score_found
from sparsekit.units import search
from sparsekit.units.windows import part_means, running_sums
from tests.helpers import ROOT, read_results, run_command

KNOWN = ("ZERO", "THREE", "FOUR", "FIVE", "SEVEN")
OTHERS = ("ENTER", "RUBOUT", "PITTSBURGH", "ERASE", "HELP", "TWENTY")


@pytest.fixture(scope="module")
def words(corpora):
    """Real words cut from AN4, as (samples, label, speaker), for training speakers and for others."""
    files = {file.stem: file for file in (corpora / "an4/wav").rglob("*.wav")}
    speakers = sorted({name.split("-")[1] for name in files})
    sides = [], []
    for unit in read_ctm(corpora / "an4/words.ctm"):
        if unit.label in KNOWN + OTHERS:
            speaker, start, stop = unit.recording.split("-")[1], int(16000 * unit.start), int(16000 * unit.end)
            samples = soundfile.read(files[unit.recording], start=max(start - 320, 0), stop=stop + 320)[0]
            sides[speakers.index(speaker) % 2].append((samples, unit.label, speaker))
    return sides


def some(words, labels, count):
    return [word for label in labels for word in [word for word in words if word[1] == label][::2][:count]]


@pytest.fixture(scope="module")
def trained(words, tmp_path_factory):
    """A folder with class folders as people leave them, and the model of those."""
    folder = tmp_path_factory.mktemp("words")
    for number, (samples, label, _) in enumerate(some(words[0], KNOWN, 20)):
        (folder / "my clips" / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / "my clips" / label / f"take {number % 20}.WAV", samples, 16000)
    for name in (".DS_Store", "FIVE/._take 1.WAV", "FIVE/notes.txt"):
        (folder / "my clips" / name).write_text("not audio")
    run_command("sparsekit", "train-unit-model", folder / "my clips", folder / "model.npz")
    return folder


def amid_quiet(samples, rng):
    before, after = (rng.normal(0, samples.std() / 50, rng.integers(4000, 12000)) for _ in range(2))
    return np.concatenate([before, samples, after])


def test_known_words_are_right_with_or_without_quiet_and_other_sounds_are_unknown(words, trained):
    model, rng = UnitClassifier.load(trained / "model.npz"), np.random.default_rng(0)
    clips, labels, _ = zip(*some(words[1], KNOWN, 16), strict=True)
    for heard in (clips, [amid_quiet(clip, rng) for clip in clips], [np.pad(clip, 9000) for clip in clips]):
        assert np.mean(np.array(model.label(heard)) == labels) >= 0.9
    assert np.mean(np.array(model.label([clip for clip, _, _ in some(words[1], OTHERS, 10)])) == "<unknown>") >= 0.8
    time = np.arange(16000) / 16000
    sounds = [
        0 * time,
        rng.normal(0, 0.1, 16000),
        *(0.3 * np.sin(2 * np.pi * pitch * time) for pitch in (50, 120, 1000)),
    ]
    assert set(model.label(sounds)) == {"<unknown>"} and set(model.predict(sounds)) <= set(KNOWN)


def recording_of(words, rng):
    parts, reference = [], []
    for at in rng.permutation(len(words)):
        samples, label, _ = words[at]
        parts += [rng.normal(0, 3e-4, rng.integers(5000, 12000)), samples]
        end = sum(map(len, parts)) / 16000
        reference += [TimedLabel("talk", end - len(samples) / 16000, end, label)] * (label in KNOWN)
    return np.concatenate(parts), reference


@pytest.mark.slow
def test_words_between_pauses_are_found_in_every_format(words, trained, sparsekit, tmp_path, monkeypatch):
    samples, reference = recording_of(some(words[1], KNOWN, 8) + some(words[1], OTHERS, 2), np.random.default_rng(0))
    soundfile.write(tmp_path / "talk.flac", samples, 16000)
    write_ctm(tmp_path / "true.ctm", reference)
    model = trained / "model.npz"
    (tmp_path / "found.ctm").write_text(sparsekit("find-units", model, "talk.flac").stdout)
    sparsekit("find-units", "--output=talk.TextGrid", model, "talk.flac")
    sparsekit("find-units", "--format=audacity", "--output=labels", model, ".")

    found = read_ctm(tmp_path / "found.ctm")
    score = score_found(reference, found)
    assert score.f1 >= 0.9
    for name in ("talk.TextGrid", "labels"):
        other = read_timed_labels(tmp_path / name)
        assert [(unit.recording, unit.label) for unit in other] == [(unit.recording, unit.label) for unit in found]
        np.testing.assert_allclose([unit[1:3] for unit in other], [unit[1:3] for unit in found], atol=1e-5)
    printed = dict(
        map(str.split, sparsekit("score-found-units", "true.ctm", "found.ctm", "talk.flac").stdout.splitlines())
    )
    assert float(printed["f1"]) == pytest.approx(score.f1, abs=1e-4)
    assert float(printed["false_alarms_per_hour"]) == pytest.approx(
        score.false_alarms * 3600 * 16000 / len(samples), abs=0.01
    )

    monkeypatch.setattr(search, "_CHUNK_STEPS", 1)
    in_python = UnitClassifier.load(model).find(soundfile.read(tmp_path / "talk.flac")[0])
    np.testing.assert_allclose([unit[1:3] for unit in in_python], [unit[1:3] for unit in found], atol=1e-5)
    with (tmp_path / "talk.TextGrid").open("a") as grid:
        grid.write("\n")
    edited = (tmp_path / "talk.TextGrid").read_text()
    sparsekit("find-units", "--output=talk.TextGrid", model, "talk.flac")
    assert (tmp_path / ".backup/talk.TextGrid").read_text() == edited


def write_clips(folder, clips):
    folder.mkdir(parents=True)
    for number, samples in enumerate(clips):
        soundfile.write(folder / f"{number}.wav", samples, 16000)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_one_class_of_few_clips_is_found_among_other_words(count, words, run, tmp_path):
    write_clips(tmp_path / "clips/SEVEN", [clip for clip, _, _ in some(words[0], ["SEVEN"], count)])
    samples, reference = recording_of(
        some(words[1], ["SEVEN"], 12) + some(words[1], OTHERS, 4), np.random.default_rng(0)
    )

    run("train-unit-model clips model.npz")

    found = [unit._replace(recording="talk") for unit in UnitClassifier.load(tmp_path / "model.npz").find(samples)]
    assert score_found(reference, found).f1 >= 0.8


def test_the_user_s_background_is_never_found_and_sentences_do_not_hide_a_keyword(words, corpora, run, tmp_path):
    rng, sentences = np.random.default_rng(0), sorted((corpora / "timit_sample").rglob("s[ix]*.wrd"))[::8]
    sentences = [soundfile.read(file.with_suffix(".wav"))[0] for file in sentences]
    keywords = [clip for clip, _, _ in some(words[0], ["SEVEN"], 3)]
    near = recording_of([(clip[: len(clip) * 2 // 3], "", "") for clip, _, _ in some(words[1], ["SEVEN"], 2)], rng)[0]
    write_clips(tmp_path / "clips/SEVEN", keywords)
    write_clips(tmp_path / "clips/not-keyword", sentences[:12])
    run("train-unit-model clips plain.npz")
    write_clips(tmp_path / "clips/_background", [near])
    run("train-unit-model clips wary.npz")

    plain, wary = (UnitClassifier.load(tmp_path / name) for name in ("plain.npz", "wary.npz"))
    spoken = [clip for clip, _, _ in some(words[1], ["SEVEN"], 4)]
    talk = np.concatenate([part for pair in zip(sentences[12:], spoken, strict=False) for part in pair])
    assert [unit.label for unit in plain.find(talk)] == ["SEVEN"] * 4
    assert plain.find(near) and not wary.find(near) and wary.find(amid_quiet(keywords[0], rng))
    assert list(wary.classes_) == ["SEVEN", "not-keyword"]


def test_a_search_s_memory_does_not_grow_with_the_recording(trained):
    model, block = (
        UnitClassifier.load(trained / "model.npz").model_,
        np.random.default_rng(0).standard_normal(160_000, np.float32),
    )
    peaks = []
    for count in (12, 48):
        tracemalloc.start()
        assert list(search.find_units(model, [block] * count, 16000, 0.5)) == []
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 25e6  # the bands, until they go to disk


@pytest.mark.slow
def test_files_folders_sheets_directories_and_tables_get_the_same_labels(trained, sparsekit, tmp_path):
    shutil.copytree(trained / "my clips/FOUR", tmp_path / "new")
    files = sorted((tmp_path / "new").iterdir())
    (tmp_path / "list.csv").write_text("File\n" + "".join(f"new/{file.name}\n" for file in files))
    waves = {file.stem.replace(" ", "_"): str(file) for file in files}
    DataDir({"wav.scp": waves, "utt2spk": dict.fromkeys(waves, "me")}).write(tmp_path / "data")
    model = trained / "model.npz"
    outputs = [sparsekit("classify-units", model, *audio).stdout for audio in (files, ["new"], ["list.csv"], ["data"])]
    sparsekit("classify-units", model, "scp:data/wav.scp", "labels.txt")
    assert {tuple(sorted(text.splitlines())) for text in outputs} == {
        tuple(sorted((tmp_path / "labels.txt").read_text().splitlines()))
    }
    assert "no such file" in sparsekit("classify-units", model, files[0], "missing.wav", ok=False).stderr
    sparsekit("classify-units", "--unknown=false", model, trained / "my clips", "all.txt")
    assert "Accuracy 100.00" in sparsekit("score-units", trained / "my clips", "all.txt").stdout


CLEAN = "path,label,speaker,start,end\nclips/a b.wav,turn on,ann,0.5,1.25\n"
CLEAN += "clips/a b.wav,off,ann,2,3\nclips/c.wav,off,bo,,\n"


@pytest.fixture
def sheet(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a b", "c"):
        (tmp_path / "clips" / f"{name}.wav").touch()

    def read(text):
        (tmp_path / "list.csv").write_bytes(text.encode())
        return read_corpus(tmp_path / "list.csv").data

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,\r\n\r\n",
        CLEAN.replace(",", "\t").replace("path", " File Name").replace("label", "LABEL"),
        "sep=;\nMy words;;;;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
        "".join(
            ",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.replace("/", "\\").splitlines()
        ),
        CLEAN.replace("end", "duration").replace("1.25", "0.75").replace("2,3", "2,1").replace(",", ", "),
    ],
)
def test_a_sheet_is_read_as_spreadsheets_save_it(sheet, text):
    data = sheet(text)
    assert data.tables["text"] == {"ann-a_b-0001": "turn_on", "ann-a_b-0002": "off", "bo-c": "off"}
    assert list(data.tables["segments"].values()) == ["a_b 0.5 1.25", "a_b 2 3", "c 0 -1"]
    assert data.tables["utt2timing"] == {"bo-c": "none"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("path,label,speaker,start,end\n", "", "no header"),
        ("label", "kind", "no column named label"),
        ("c.wav", "d.wav", r"csv:4: there is no file"),
        ("off,bo", ",bo", "csv:4: its label is empty"),
        ("2,3", "2,", "csv:3: has a start or an end alone"),
        ("2,3", "0.5,1.25", "csv:3: repeats the audio"),
        ("0.5", "0,5", "csv:2: has more cells"),
        ("turn on", '"turn on', "csv:2: has a quote"),
        (",bo", ",Ann", "look like one"),
    ],
)
def test_a_sheet_that_is_unclear_is_refused_with_its_line(sheet, old, new, message):
    with pytest.raises(SparsekitError, match=message):
        sheet(CLEAN.replace(old, new))


def test_folders_above_the_class_folders_are_not_taken_for_classes(tmp_path):
    for name in ("train/yes", "train/no", "test/yes", "train/_background_noise_"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "1.wav").touch()
    assert read_corpus(tmp_path / "train").data.tables["text"] == {"no-1": "no", "yes-1": "yes"}
    with pytest.raises(SparsekitError, match="class is unclear"):
        read_corpus(tmp_path)


@pytest.mark.slow
def test_a_user_s_own_split_and_folds_are_used(demo, sparsekit, tmp_path):
    data = DataDir.read(demo("letters", 6))
    for key, path in data.table("wav.scp").items():
        side, speaker = divmod(int(data.utt2spk[key][-1]), 4)
        (folder := tmp_path / ("train", "test")[side] / data.table("text")[key]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{speaker}.wav")
    options = ("--data", "train", "--systems", "mfcc", "--work", "work")
    run_command(ROOT / "egs/custom/run.sh", *options, "--test", "test", cwd=tmp_path)
    assert read_results(tmp_path / "work")["mfcc", "clean", "accuracy"]["count"] == "18"
    assert all("/test/" in path for path in read_map(tmp_path / "work/data/fold1/test/wav.scp").values())
    assert (
        "may share voices" in run_command(ROOT / "egs/custom/run.sh", *options, "--stop-stage", 1, cwd=tmp_path).stderr
    )
    assert "same audio" in sparsekit("prepare-data", "--test=train", "train", "both", ok=False).stderr

    data.tables["utt2fold"] = {key: str(1 + (speaker > "synth001")) for key, speaker in data.utt2spk.items()}
    data.write(tmp_path / "given")
    sparsekit("prepare-data", "given", "utterances")
    sparsekit("prepare-units", "utterances", "units")
    assert read_map(tmp_path / "units/utt2fold") == data.tables["utt2fold"]


def test_part_means_are_those_of_the_steps_cut_fine():
    rng = np.random.default_rng(0)
    steps, starts = rng.standard_normal((40, 3), np.float32), rng.integers(80, size=20)
    lengths = 4 * rng.integers(1, 20, size=20)
    fine = np.repeat(steps, 4, axis=0)
    expected = [
        fine[start : start + length].reshape(4, -1, 3).mean(axis=1).ravel()
        for start, length in zip(starts, lengths, strict=True)
    ]
    np.testing.assert_allclose(
        part_means(running_sums(steps), starts / 4, (starts + lengths) / 4, 4), expected, atol=1e-5
    )


@pytest.mark.parametrize("seed", range(5))
def test_hits_are_a_largest_matching(seed):
    rng = np.random.default_rng(seed)
    true, found = (
        [
            TimedLabel("r", start, start + rng.uniform(0.1, 1), rng.choice(["a", "b"]))
            for start in rng.uniform(0, 12, 30)
        ]
        for _ in range(2)
    )
    fits = [[a.label == b.label and a.start - 0.1 <= (b.start + b.end) / 2 <= a.end + 0.1 for b in found] for a in true]
    hits = np.count_nonzero(maximum_bipartite_matching(csr_array(fits)) >= 0)
    assert score_found(true, found) == (hits, 30 - hits, 30 - hits)
