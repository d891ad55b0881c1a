"""We delete or replace only what we wrote, and never an input. Running a command again still works."""

import io
import os
import shutil
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sparsekit.cli._main import main
from sparsekit.corpora.recordings import read_mono
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.label_output import Annotation, write_annotations
from sparsekit.io.labels import TimedLabel
from sparsekit.io.manifest import MANIFEST
from sparsekit.io.outputs import Guard, guarded_by
from sparsekit.io.text import read_map
from sparsekit.jobs.locks import locked
from sparsekit.speaker.storage import enrolled_names
from tests.helpers import ROOT, STORED, run_command

MODEL = ROOT / "tests/stored/speaker_model_v1.npz"


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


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
def test_stored_audio_is_never_collateral(run, db, command):
    assert "audio.ark" in run(command, ok=False)


def test_compressing_again_replaces_the_same_recordings_only_also_in_a_copy(run, db, tmp_path):
    make_corpus(tmp_path / "other", seed=1)
    for name in ("a", "db"):
        shutil.copytree(name, f"copy/{name}", copy_function=shutil.copyfile)
    run("compress-data-dir --codec=dct copy/a copy/db")
    assert not (tmp_path / "copy/db/.backup").exists()
    assert "audio.ark" in run("compress-data-dir --codec=dct other db", ok=False)
    assert "audio.ark" in run("add-white-noise a db", ok=False)


def test_a_recording_whose_key_now_names_other_audio_stays_readable_in_the_backup(run, tmp_path):
    run("compress-data-dir --codec=lossless a db")
    first = read_mono("a/a-1.wav", 16000)
    soundfile.write("a/a-1.wav", np.zeros(800), 16000)
    assert ".backup" in run("compress-data-dir --codec=lossless a db")
    run("decompress-data-dir db/.backup old")
    np.testing.assert_array_equal(read_mono("old/wav/a-1.wav", 16000), first)


def test_recordings_behind_a_linked_subfolder_are_judged_too(run, tmp_path):
    run("decompress-data-dir a plain")
    os.rename("plain/wav", "disk")
    os.symlink("../disk", "plain/wav")
    run("decompress-data-dir a plain")
    soundfile.write("disk/a-1.wav", np.zeros(800), 16000)
    assert "wav/a-1.wav" in run("decompress-data-dir a plain", ok=False)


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


def test_kaldi_s_own_split_is_replaced_and_other_files_in_it_stay(run, tmp_path):
    DataDir.read("a").write("a/split2/1")
    (tmp_path / "a/split2/1/notes").write_text("mine")
    run("split-data-dir a 2")
    assert len(read_map("a/split2/1/utt2spk")) == 4 and (tmp_path / "a/split2/1/notes").exists()


def test_kaldi_s_features_and_models_are_overwritten_but_not_its_recordings(run, kaldi, tmp_path):
    kaldi("compute-mfcc-feats", "scp:a/wav.scp", "ark,scp:f.ark,f.scp")
    kaldi("copy-feats", "--compress", "ark:f.ark", "ark,scp:c.ark,c.scp")
    kaldi("gmm-global-init-from-feats", "--num-gauss=2", "--num-iters=2", "ark:f.ark", "0.dubm")
    kaldi("wav-copy", "scp:a/wav.scp", "ark:waves.ark")
    for name in "cf":
        run(f"compute-fbank-feats scp:a/wav.scp ark,scp:{name}.ark,{name}.scp")
    run("gmm-global-init-from-feats --num-gauss=2 --num-iters=1 ark:f.ark 0.dubm")
    assert not (tmp_path / ".backup").exists()
    assert "did not write" in run("wav-copy --sample-frequency=8000 scp:a/wav.scp ark:waves.ark", ok=False)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_by_name_is_appended_to(run, tmp_path, name):
    (tmp_path / "all.txt").write_text("mine\n")
    os.symlink("/dev/stdout", "link")
    run_command("bash", "-c", f"sparsekit compute-mfcc-feats a/a-1.wav ark,t:{name} >>all.txt")
    assert (tmp_path / "all.txt").read_text().startswith("mine\na-1  [")


def test_a_replaced_file_keeps_its_mode_and_a_read_only_one_stays(run, tmp_path):
    for count in (2, 4):
        run(f"compute-mfcc-feats --num-ceps={count} a ark:f.ark")
        run(f"subset-data-dir a {count} s")
        modes = [stat.S_IMODE(os.stat(name).st_mode) for name in ("f.ark", "s/text")]
        for name in ("f.ark", "s/text"):
            os.chmod(name, 0o600)
    assert modes == [0o600, 0o600]
    os.chmod("f.ark", 0o444)
    assert "read-only" in run("compute-mfcc-feats a ark:f.ark", ok=False)


def test_notes_that_a_pattern_put_last_are_not_taken_for_the_output(run, tmp_path):
    (tmp_path / "notes").write_text("speaker age 34\n")
    command = ["classify-units", str(STORED / "unit-classifier-v2.npz"), "a/a-1.wav"]
    assert "neither audio nor" in run([*command, "notes"], ok=False)
    for _ in range(2):
        run([*command, "labels"])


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


@pytest.mark.parametrize("head", [b"#!AMR\n\x3c", b"\x1aE\xdf\xa3\x9fB\x86\x81\1", b"caff\0\1", b".snd\0\0"])
def test_a_recording_of_a_rarer_format_is_not_taken_for_an_earlier_output(run, tmp_path, head):
    (tmp_path / "memo").write_bytes(head)
    assert "holds audio" in run("compute-mfcc-feats a ark:memo", ok=False)


def test_a_textgrid_that_praat_saved_as_utf16_goes_to_the_backup(tmp_path):
    (grid := tmp_path / "a.TextGrid").write_text("corrected: ə", "utf-16")
    with guarded_by(Guard("align-data")):
        write_annotations(str(grid), [Annotation("a", 1, {"words": [TimedLabel("a", 0, 1, "new")]})], "textgrid")
    assert "new" in grid.read_text() and (tmp_path / ".backup/a.TextGrid").read_text("utf-16") == "corrected: ə"


def test_a_textgrid_of_no_recording_is_refused(tmp_path):
    with pytest.raises(SparsekitError, match="every recording was skipped"):
        write_annotations(str(tmp_path / "a.TextGrid"), [], "textgrid")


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
    assert {file.name for file in snapshot(tmp_path) if ".backup" in file.parts} == {"out.drt", "out.wav"}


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
    assert sorted(os.listdir()) == [MANIFEST, "a", "s.npz"]


# Each names its outputs with {}. N is a number that changes the output, and `a` the corpus.
COMMANDS = [
    "compute-mfcc-feats --num-ceps=N a ark:{}",
    "compute-mfcc-feats --num-ceps=N a ark,t:{}",
    "compute-mfcc-feats --num-ceps=N --write-utt2dur=ark,t:{} a ark,scp:{},{}",
    "gmm-global-init-from-feats --num-gauss=N --num-iters=1 ark:feats.ark {}",
    "wav-copy --sample-frequency=N000 a ark:{}",
    "wav-copy --sample-frequency=N000 a ark,scp:{},{}",
    "wav-copy a/b-1.wav {}",
    "compress-audio --codec=cpi a/b-1.wav {}",
    "compress-audio --codec=cpi a ark:{}",
    "compute-snr scp:a/wav.scp scp:a/wav.scp ark,t:{}",
    "subset-data-dir a N {}",
    "split-data-dir --into={} a N",
    "compress-data-dir --codec=cpi a {}",
    "decompress-data-dir a {}",
    "make-speaker-trials --num-enrol=1 a {}",
]
NAMES = ["x", "y", "z", "x/text", "x/wav.scp", "x/audio.ark", "x/trials", "x/wav/b-1.wav", "x/1/utt2spk", "x/test/text"]


def someone_s_content(rng, features):
    """A file of any kind that nobody could make again. Most start as one of our outputs would."""
    mark, file = rng.bytes(8).hex().encode(), io.BytesIO()
    soundfile.write(file, rng.normal(0, 0.1, 400), 16000, format=rng.choice(["WAV", "FLAC", "AIFF", "CAF"]))
    kinds = [
        file.getvalue(),
        b"key " + file.getvalue(),
        b"what was said\n" + mark,
        b"a-1 0.1\n" + mark,
        b"a-1 x:4\n" + mark,
        b"a-1  [\n 1 2 ]\n" + mark,
        b" " * 9000 + mark,
        b"\0B<DiagGMM> " + mark,
        b"\0DRT" + mark,
        features + mark,
        features + b"key " + file.getvalue(),
        MODEL.read_bytes() + mark,
        rng.bytes(100),
    ]
    return kinds[rng.integers(len(kinds))]


@pytest.mark.parametrize("seed", range(len(COMMANDS)))
def test_whatever_is_run_over_whatever_lies_there_no_user_s_bytes_vanish(run, tmp_path, capfd, seed):
    """Between commands the user writes files, edits outputs, records anew, and copies or moves the whole folder."""
    rng, precious, statuses = np.random.default_rng(seed), set(), set()
    run("compute-mfcc-feats a ark:feats.ark")
    features, folder = (tmp_path / "feats.ark").read_bytes(), Path("out0")
    command = COMMANDS[seed]
    for turn in range(1, 40):
        file, act = folder / rng.choice(NAMES), rng.choice(["write", "edit", "record", "copy", "move", "start", "rest"])
        if act in ("write", "edit"):
            with suppress(OSError):  # a file has a folder's name, or the reverse
                file.parent.mkdir(parents=True, exist_ok=True)
                start = file.read_bytes() if file.exists() else b""
                precious.discard(start)
                file.write_bytes(
                    start + rng.bytes(3).hex().encode() if act == "edit" else someone_s_content(rng, features)
                )
                precious.add(file.read_bytes())
        elif act == "record":  # so the stored audio is now the only copy of this recording
            precious |= {held for path, held in snapshot(folder).items() if holds_recording(path, held)}
            soundfile.write("a/b-1.wav", rng.normal(0, 0.1, 1600), 16000)
        elif act != "rest":
            if act != "start" and folder.exists():
                (shutil.move if act == "move" else shutil.copytree)(folder, f"out{turn}")
            folder, precious = Path(f"out{turn}"), set() if act == "start" else precious
        command = command if rng.random() < 0.7 else rng.choice(COMMANDS)
        words = command.replace("N", str(rng.integers(2, 5)))
        for name in ["x", "y", "z"] if rng.random() < 0.7 else rng.permutation(NAMES):
            words = words.replace("{}", str(folder / name), 1)

        statuses.add(status := main(words.split()))

        after, message = snapshot(folder), capfd.readouterr().err
        assert precious <= set(after.values()), (turn, words, message)
        if not status:
            assert main(words.split()) == 0 and snapshot(folder).keys() == after.keys(), (turn, words)
    assert statuses == {0, 1}


def holds_recording(path, content):
    """Whether one of the commands' outputs was made from b-1.wav."""
    is_audio = b"RIFF" in content[:12] or b"\0DRT" in content[:12]
    return is_audio and (path.parent.name != "wav" or path.name == "b-1.wav")
