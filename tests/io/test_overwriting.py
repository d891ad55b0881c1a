"""We delete or replace only what we wrote, and never an input. Running a command again still works."""

import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
import soundfile

from sparsekit.data.datadir import DataDir
from sparsekit.io.text import read_map
from sparsekit.jobs.locks import locked
from sparsekit.speaker.storage import enrolled_names
from tests.helpers import ROOT, run_command, wait_until

MODEL = ROOT / "tests/stored/speaker_model_v1.npz"


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and file.name != "lock"}


def make_corpus(folder, seed=0):
    """Four speakers with two utterances each."""
    folder.mkdir()
    keys, rng = [f"{speaker}-{number}" for speaker in "abcd" for number in (1, 2)], np.random.default_rng(seed)
    for key in keys:
        soundfile.write(folder / f"{key}.wav", rng.integers(-3000, 3000, 1600).astype(np.int16), 16000)
    waves = {key: f"{folder}/{key}.wav" for key in keys}
    DataDir({"wav.scp": waves, "utt2spk": {key: key[0] for key in keys}, "text": dict.fromkeys(keys, "x")}).write(
        folder
    )


@pytest.fixture
def run(run, tmp_path):
    """The shared `run`, beside the corpus `a`. A refusal must change no file."""
    make_corpus(tmp_path / "a")

    def checked(command, ok=True):
        before = snapshot(tmp_path)
        message = run(*([command] if isinstance(command, str) else command), ok=ok).err
        assert ok or snapshot(tmp_path) == before
        return message

    return checked


@pytest.fixture
def db(run, tmp_path):
    run("compress-data-dir --codec=cpi a db")
    run("subset-data-dir db 4 sub")
    return tmp_path / "db"


@pytest.mark.parametrize("is_old", [False, True], ids=["listed", "version 0.1"])
@pytest.mark.parametrize(
    "command",
    [
        "subset-data-dir a 2 db",
        "prepare-data sub db",
        "split-data-dir --into=db sub 2",
        "compress-data-dir --codec=cpi sub db",
        "make-demo-corpus --speakers=1 db",
        "compress-audio --codec=cpi scp:db/wav.scp ark:db/audio.ark",
        "compress-audio --codec=cpi scp,p:sub/wav.scp ark:db/audio.ark",
        "compress-audio --codec=dct scp:a/wav.scp ark:db/audio.ark",
        "compute-mfcc-feats scp:a/wav.scp ark:db/audio.ark",
    ],
)
def test_stored_audio_is_never_collateral(run, db, command, is_old):
    if is_old:
        (db / ".made_by_sparsekit").write_text("")
    assert "audio.ark" in run(command, ok=False)


def test_compressing_again_works_for_the_same_audio_only(run, db, tmp_path):
    make_corpus(tmp_path / "other", seed=1)
    run("compress-data-dir --codec=dct a db")
    assert "audio.ark" in run("compress-data-dir --codec=dct other db", ok=False)
    assert "audio.ark" in run("add-white-noise a db", ok=False)
    (db / ".made_by_sparsekit").write_text("")
    run("compress-data-dir --codec=cpi a db")
    (db / "notes.txt").write_text("mine")
    (db / "wav").mkdir()
    shutil.copy("a/a-1.wav", db / "wav/new.wav")
    assert "notes.txt, wav/new.wav" in run("compress-data-dir --codec=cpi a db", ok=False)


def test_a_rerun_keeps_what_kaldi_added_or_the_user_edited_but_no_stale_table(run, tmp_path):
    run("subset-data-dir a 4 s")
    run("split-data-dir s 2")
    added = ["feats.scp", "conf/mfcc.conf", "data/raw_mfcc_s.1.ark", "log/make_mfcc_s.1.log", ".backup/text", "text"]
    for name in added:
        (tmp_path / "s" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "s" / name).write_text(f"a-1 {name}\n")

    run("subset-data-dir a 2 s")

    assert {f"a-1 {name}\n".encode() for name in added} <= set(snapshot(tmp_path / "s").values())
    assert not {"feats.scp", "split2"} & set(os.listdir("s")) and list(read_map("s/text")) == ["a-1", "c-1"]


def test_kaldi_s_own_split_is_replaced_unless_it_holds_something_else(run, tmp_path):
    DataDir.read("a").write("a/split2/1")
    run("split-data-dir a 2")
    assert len(read_map("a/split2/1/utt2spk")) == 4
    (tmp_path / "a/split2/1/notes").write_text("mine")
    assert "1/notes" in run("split-data-dir a 2", ok=False)


@pytest.mark.parametrize(
    "command",
    [
        "compress-audio a/a-1.wav a/a-2.wav",
        "wav-copy a/a-1.wav a/a-2.wav",
        "wav-copy a/a-1.wav link.wav",
        "compute-mfcc-feats scp:a/wav.scp ark,scp:new.ark,a/wav.scp",
        "compute-mfcc-feats scp:a/wav.scp ark,scp:new.ark,a/text",
        "compute-mfcc-feats --write-utt2dur=ark,t:new scp:a/wav.scp ark:new",
        "copy-feats scp:f.scp ark:f.ark",
        ["copy-feats", "scp:head -n 1 f.scp |", "ark:f.ark"],
        ["copy-feats", "ark:sparsekit copy-feats scp:f.scp ark:- |", "ark:f.ark"],
        "copy-feats scp:f.scp ark:model.npz",
        "enrol-speakers model.npz model.npz a",
        "enrol-speakers --overwrite --speaker=x model.npz a/a-1.wav a/a-2.wav",
    ],
)
def test_no_output_replaces_an_input_or_another_kind_of_file(run, command):
    os.symlink("a/a-1.wav", "link.wav")
    shutil.copy(MODEL, "model.npz")
    run("compute-mfcc-feats scp:a/wav.scp ark,scp:f.ark,f.scp")
    assert run(command, ok=False).count("\n") <= 2


def test_outputs_are_replaced_by_later_ones_also_in_a_copy(run, tmp_path):
    for name in ("a-1", "a-2"):
        run(f"compress-audio --codec=cpi a/{name}.wav out.drt")
        run("decompress-audio out.drt out.wav")
    commands = [
        "decompress-audio out.drt out.wav",
        "compute-mfcc-feats --write-utt2dur=ark,t:a/utt2dur scp:a/wav.scp ark,scp:a/f.ark,a/feats.scp",
        "compute-speaker-feats a ark,t,scp:a/f.ark,a/feats.scp",
        "make-speaker-trials --num-enrol=1 a sets",
    ]
    for command in commands * 2:
        run(command)
        for file in snapshot(tmp_path):
            file.touch()


def test_the_user_s_own_trials_stop_the_command_before_any_work(run, tmp_path):
    (tmp_path / "trials").write_text("b b-2 target\n")
    assert "trials" in run("make-speaker-trials --num-enrol=1 a .", ok=False)


def test_no_enrolment_is_lost_unless_the_user_asks(run):
    enrol = ["enrol-speakers", str(MODEL), "s.npz"]
    run([*enrol, "a"])
    run([*enrol, "a"])
    assert "4 speakers (a, b, c, d)" in run([*enrol, "--speaker=e", "a/a-1.wav"], ok=False)
    for _ in range(2):
        run(["combine-speakers", str(MODEL), "all.npz", "s.npz"])
    run([*enrol, "--overwrite", "--speaker=e", "a/a-1.wav"])
    assert enrolled_names("s.npz") == ["e"]


def test_runs_that_append_at_once_lose_nobody(run):
    command = ["sparsekit", "enrol-speakers", "--append", MODEL, "s.npz", "a/a-1.wav"]
    with locked("s.npz"):  # so that all reach their last step together
        runs = [subprocess.Popen([*command, f"--speaker={name}"]) for name in "xyz"]
        with pytest.raises(subprocess.TimeoutExpired):
            runs[0].wait(2)
    assert [each.wait() for each in runs] == [0, 0, 0] and sorted(enrolled_names("s.npz")) == ["x", "y", "z"]
    assert sorted(os.listdir()) == ["a", "s.npz"]


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("run.sh", "exp/mfcc/fold1/final.mdl"),
        ("run.sh", "exp/results.tsv"),
        ("run.sh", "data/all/notes"),
        ("run_codec.sh", "exp/cpi/clean/notes"),
        ("run_speaker.sh", "exp/ubm/original/model.npz"),
        ("run_speaker.sh", "data/speaker/original/trials"),
    ],
)
def test_a_recipe_refuses_to_replace_the_user_s_file_before_any_work(run, tmp_path, script, name):
    (tmp_path / "proj" / name).parent.mkdir(parents=True)
    (tmp_path / "proj" / name).write_text("mine")
    before = snapshot(tmp_path)
    message = run_command(ROOT / "egs/custom" / script, "--data", "a", "--work", "proj", ok=False).stderr
    assert name in message and message.count("\n") == 1 and snapshot(tmp_path) == before


CODEC_RECIPE = [ROOT / "egs/custom/run_codec.sh", "--work", "w", "--systems", "cpi", "--nj", 1, "--stop-stage", 2]


def test_a_recipe_reruns_beside_the_user_s_files_but_never_over_its_input(run, tmp_path):
    (tmp_path / "w/exp/cpi").mkdir(parents=True)
    (tmp_path / "w/exp/cpi/notes").write_text("mine")
    run_command(*CODEC_RECIPE, "--data", "a")
    (tmp_path / "w/exp/stages/made").unlink()  # as version 0.1 left it
    run_command(*CODEC_RECIPE, "--data", "a")
    run("subset-data-dir w/exp/cpi/clean/data.1 4 sub")
    before = snapshot(tmp_path)
    assert "audio.ark" in run_command(*CODEC_RECIPE, "--data", "sub", ok=False).stderr
    assert snapshot(tmp_path) == before and (tmp_path / "w/exp/cpi/notes").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_was_stopped_can_be_repeated_and_takes_no_later_file_for_its_own(tmp_path, stop):
    script = """recipe=. train_cmd=none; . "$0"; start_run test; claim 1 "$exp/out"; begin_stage 1 Write
        rm -rf exp/out; mkdir exp/out; echo made >exp/out/file; touch started; eval "$1"; end_stage exp/out"""
    command = ["bash", "-euc", script, ROOT / "utils/recipe.sh"]
    process = subprocess.Popen(
        [*command, "read -r _"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((tmp_path / "started").exists)
    process.send_signal(stop)
    process.communicate()
    (tmp_path / "exp/out/notes").write_text("mine")
    run_command(*command, "true", cwd=tmp_path, ok=stop == signal.SIGKILL)
    assert b"mine" in snapshot(tmp_path).values()
    (tmp_path / "exp/out/notes").unlink(missing_ok=True)
    run_command(*command, "true", cwd=tmp_path)
