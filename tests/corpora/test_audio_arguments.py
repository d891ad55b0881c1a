"""Every way of naming audio gives the same utterances, and copies of an utterance stay on one side of a split."""

import os

import numpy as np
import pytest
import soundfile

from sparsekit.corpora.inputs import list_audio, list_speakers, read_clips
from sparsekit.data.datadir import DataDir, Segment
from sparsekit.data.placing import place_labels, utterance_stretches
from sparsekit.data.recordings import read_utterances
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel
from sparsekit.io.tables import read_table
from sparsekit.io.text import read_map


@pytest.fixture
def clips(tmp_path, monkeypatch):
    """voices/SPEAKER/KEY.wav, with an scp and a sheet of them."""
    monkeypatch.chdir(tmp_path)
    rng, clips = np.random.default_rng(0), {}
    for key in ("ada1", "ada2", "bob1"):
        (tmp_path / "voices" / key[:3]).mkdir(parents=True, exist_ok=True)
        clips[key] = rng.integers(-3000, 3000, 16000).astype(np.int16)
        soundfile.write(f"voices/{key[:3]}/{key}.wav", clips[key], 16000)
    (tmp_path / "wav.scp").write_text("".join(f"{key} voices/{key[:3]}/{key}.wav\n" for key in clips))
    rows = (f"voices/{key[:3]}/{key}.wav,{key[:3]}\n" for key in clips)
    (tmp_path / "sheet.csv").write_text("Path,Speaker name\n" + "".join(rows))
    return clips


@pytest.mark.parametrize(
    "word", ["voices", "wav.scp", "scp:wav.scp", "scp,p:wav.scp", "sheet.csv", "all.ark", "ark:cat all.ark |", "."]
)
def test_every_form_gives_the_same_samples_listed_or_streamed(clips, run, word):
    run("wav-copy voices ark:all.ark")
    listed = [np.concatenate(list(blocks)) for _, blocks in read_utterances(list_audio(word), 16000)]
    streamed = [audio.read()[:, 0] for _, audio in read_clips(word)]
    np.testing.assert_array_equal([listed, streamed], [list(clips.values())] * 2)


def test_speakers_come_from_folders_or_a_sheet_and_are_never_guessed(clips):
    for words in (["voices"], ["voices/ada", "voices/bob/"], ["sheet.csv"]):
        assert {name: len(keys) for name, keys in list_speakers(*words).spk2utt.items()} == {"ada": 2, "bob": 1}
    for words in (["voices/ada"], ["scp:wav.scp"], ["."], ["voices/ada/ada1.wav", "voices/bob/bob1.wav"]):
        with pytest.raises(SparsekitError, match="does not name"):
            list_speakers(*words)
    assert list(list_audio("./voices/bob/bob1.wav", by_path=True).utt2spk) == ["./voices/bob/bob1.wav"]


def test_a_data_directory_s_features_are_those_of_its_extracted_segments(clips, run):
    segments = {"u1": "ada1 0.1 0.5", "u2": "ada1 0.4 -1", "u3": "bob1 0 0.3"}
    waves = {key: value for key, value in read_map("wav.scp").items() if key != "ada2"}
    DataDir({"wav.scp": waves, "segments": segments, "utt2spk": dict.fromkeys(segments, "u")}).write("data")
    run("extract-segments scp:data/wav.scp data/segments ark:cut.ark")
    run("compute-mfcc-feats ark:cut.ark ark:expected.ark")
    run("compute-mfcc-feats data ark:found.ark")
    np.testing.assert_equal(dict(read_table("ark:found.ark")), dict(read_table("ark:expected.ark")))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Start Time (s),End Time (s)", "0.25,0.75"),
        ("start_ms,end_ms", "250,750"),
        ("offset,duration", "0.25,0.5"),
        ("onset,offset", "0.25,0.75"),
        ("Begin [ms],Duration (sec)", "250,0.5"),
    ],
)
def test_a_sheet_s_times_are_read_in_their_unit_and_other_columns_are_named(clips, tmp_path, caplog, header, cells):
    (tmp_path / "timed.csv").write_text(f"path,{header},first sample\nvoices/ada/ada1.wav,{cells},4000\n")
    assert list(list_audio("timed.csv").segments.values()) == [Segment("ada1", 0.25, 0.75)]
    assert "not read: first sample" in caplog.text


def test_microseconds_are_not_taken_for_seconds(clips, tmp_path, caplog):
    (tmp_path / "timed.csv").write_text("path,start (µs),end (µs)\nvoices/ada/ada1.wav,0,1\n", "utf-8")
    assert list(list_audio("timed.csv").segments.values()) == [Segment("ada1")]
    assert "not read: start (µs), end (µs)" in caplog.text


def test_a_folder_s_videos_are_not_passed_over(clips):
    os.rename("voices/ada/ada1.wav", "voices/ada/ada1.MOV")
    os.rename("voices/ada/ada2.wav", "voices/ada/ada2.mkv")
    assert list(list_audio("voices").utt2spk) == list(clips)


@pytest.mark.parametrize("command", ["compute-mfcc-feats voices ark:-", "prepare-data voices data"])
def test_a_latin_1_name_is_one_clear_line(clips, sparsekit, command):
    os.rename(b"voices/ada/ada1.wav", b"voices/ada/caf\xe9.wav")
    message = sparsekit(*command.split(), ok=False).stderr
    assert "caf\\xe9.wav" in message and "UTF-8" in message and message.count("\n") == 1


def test_common_voice_s_spontaneous_speech_is_read(clips, run, tmp_path):
    (tmp_path / "sps").mkdir()
    (tmp_path / "voices/ada").rename("sps/audios")
    (tmp_path / "sps/ss-corpus-en.tsv").write_text(
        "client_id\taudio_id\taudio_file\tprompt\ttranscription\tsplit\n"
        'aa\t1\tada1.wav\tWhy?\t"Well, [disfluency] yes.\ttrain\nbb\t2\tada2.wav\tHow?\t\tunassigned\n'
    )
    run("prepare-data sps data")
    assert read_map("data/text") == {"aa-ada1": "Well yes", "bb-ada2": ""}


@pytest.mark.parametrize(("folder", "column"), [("clips", "path"), ("audios", "audio_file")])
def test_common_voice_s_own_sheet_names_its_clips(clips, tmp_path, folder, column):
    (tmp_path / "voices/ada").rename(f"voices/{folder}")
    (tmp_path / "voices/test.tsv").write_text(f"client_id\t{column}\naa\tada2.wav\n")
    [(_, audio)] = read_clips("voices/test.tsv")
    np.testing.assert_array_equal(audio.read()[:, 0], clips["ada2"])


@pytest.fixture
def perturbed(tmp_path):
    """Five speakers' utterances, each with two copies named as Kaldi's perturb_data_dir_speed_3way.sh names them."""
    rng, tables = np.random.default_rng(0), {"wav.scp": {}, "utt2spk": {}, "text": {}, "utt2uniq": {}}
    for prefix in ("", "sp0.9-", "sp1.1-"):
        for name in (f"{speaker}-{number}" for speaker in "abcdz" for number in range(4)):
            soundfile.write(file := tmp_path / f"{prefix}{name}.wav", rng.normal(0, 0.1, 800), 16000)
            for table, value in zip(tables.values(), (str(file), prefix + name[0], name[-1], name), strict=True):
                table[prefix + name] = value
    return DataDir(tables | {"utt2dur": dict.fromkeys(tables["text"], "0.05")})


@pytest.mark.parametrize(("split", "count"), [("speakers", 4), ("stratified", 5)])
def test_speed_perturbed_copies_share_a_fold(perturbed, run, split, count):
    perturbed.write("data")
    run(f"prepare-units --trim=false --split={split} data units")
    folds = read_map("units/utt2fold")
    assert all(folds[key] == folds[original] for key, original in perturbed.tables["utt2uniq"].items())
    assert len(set(folds.values())) == count


def test_a_file_s_labels_go_to_its_original_recording_and_never_to_a_perturbed_copy(perturbed):
    def place(data):
        return [key for key, _ in place_labels(data, utterance_stretches(data), [TimedLabel("file-a-0", 0, 0.04, "x")])]

    perturbed.tables["reco2file_and_channel"] = {key: f"file-{key[-3:]} A" for key in perturbed.utt2spk}
    assert place(perturbed) == ["a-0"]
    with pytest.raises(SparsekitError, match=r"is both sp0\.9-a-0 and sp1\.1-a-0"):
        place(perturbed.subset(key for key in perturbed.utt2spk if key.startswith("sp")))


def test_no_given_split_or_speaker_trial_sets_a_copy_against_its_original(perturbed, run):
    perturbed.tables["utt2fold"] = {key: str(1 + key.startswith("sp")) for key in perturbed.utt2spk}
    perturbed.write("data")
    assert "copies of one utterance" in run("prepare-units --trim=false data units", ok=False).err
    run("make-speaker-trials --num-enrol=2 data sets")
    assert [list(read_map(f"sets/{part}/spk2utt")) for part in ("background", "enrol")] == [list("acz"), list("bd")]
