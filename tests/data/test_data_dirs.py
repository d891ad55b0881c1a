import os
import shlex

import numpy as np
import pytest
import soundfile

from sparsekit.cli._main import main
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.errors import SparsekitError
from sparsekit.io.text import read_map

FILES = {
    "utt2spk": "1-a 1\n1-b 1\n13-a 13\nZ-a Z\né-a é\n",
    "text": "1-a x\n1-b y z\n13-a\nZ-a x\né-a क\n",
    "segments": "1-a r1 0 1\n1-b r1 1 -1\n13-a r2 0 1\nZ-a r3 0 1\né-a r3 1 2\n",
    "wav.scp": "r1 a.wav\nr2 sox  b.wav -t wav - |\nr3 c d.wav\n",
    "spk2gender": "1 m\n13 f\nZ m\né f\n",
    "spk2utt": "1 1-a 1-b\n13 13-a\nZ Z-a\né é-a\n",
}


def make(folder, **changes):
    folder.mkdir(exist_ok=True)
    for name, text in (FILES | changes).items():
        (folder / name).write_bytes(text.encode())
    return folder


def contents(folder):
    return {file.name: file.read_bytes().decode() for file in folder.iterdir() if file.is_file()}


def as_windows_saves(text):
    lines = [line.replace(" ", "\t", 1) + " " for line in reversed(text.splitlines())]
    return "\ufeff" + "\r\n\r\n".join(lines)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "en_US.UTF-8"])
def test_fixing_gives_byte_order_and_clean_lines_in_any_locale(sparsekit, tmp_path, locale):
    make(tmp_path / "d", **{name: as_windows_saves(text) for name, text in FILES.items()})
    assert load_data_dir(tmp_path / "d").tables == load_data_dir(make(tmp_path / "clean")).tables
    assert "fix-data-dir" in sparsekit("validate-data-dir", "--no-feats", "d", ok=False).stderr
    sparsekit("fix-data-dir", "d", env=os.environ | {"LC_ALL": locale})
    assert contents(tmp_path / "d") == FILES
    sparsekit("validate-data-dir", "--no-feats", "d")


def test_the_prefix_rule_names_both_lines_and_a_command_that_mends_it(sparsekit, tmp_path):
    DataDir({"utt2spk": {"a": "s2", "b": "s1"}, "wav.scp": {"a": "a.wav", "b": "b.wav"}}).write(tmp_path / "my data")
    check = ("validate-data-dir", "--no-feats", "--no-text", "my data")
    message = sparsekit(*check, ok=False).stderr
    assert "'a s2' and 'b s1'" in message and "prefix" in message
    sparsekit(*shlex.split(message.partition("run: sparsekit")[2]))
    sparsekit(*check)
    assert (tmp_path / "my data" / "wav.scp").read_text() == "s1-b b.wav\ns2-a a.wav\n"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"text": "1-a x\n"}, "text: lacks 1-b"),
        ({"text": FILES["text"] + "1-a other\n"}, "text:6: 1-a is listed twice"),
        ({"utt2spk": FILES["utt2spk"].replace("1-b 1", "1-b 1 extra")}, "one speaker"),
        ({"segments": FILES["segments"].replace("r2 0 1", "r2 1 1")}, "13-a: runs from"),
        ({"segments": FILES["segments"].replace("r2 0 1", "r2 0 1,5")}, "expected a number"),
        ({"spk2gender": FILES["spk2gender"].replace("Z m", "Z x")}, "write m or f"),
        ({"wav.scp": FILES["wav.scp"] + "r4 unused.wav\n"}, "r4 is no recording"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(tmp_path, changes, cause):
    with pytest.raises(SparsekitError, match=cause):
        load_data_dir(make(tmp_path, **changes))


def test_fixing_names_what_it_drops_and_keeps_every_backup(sparsekit, tmp_path):
    folder = make(tmp_path / "d", text=FILES["text"].replace("13-a\n", ""))
    assert "13-a: is not in every file" in sparsekit("fix-data-dir", "d").stderr
    sparsekit("fix-data-dir", "d")
    assert list(load_data_dir(folder).tables["wav.scp"]) == ["r1", "r3"]
    assert (folder / ".backup" / "utt2spk").read_text() == FILES["utt2spk"]


def test_a_subset_takes_its_recordings_and_speakers_along(sparsekit, tmp_path):
    make(tmp_path / "d")
    sparsekit("subset-data-dir", "--last", "d", "2", "last")
    assert contents(tmp_path / "last")["wav.scp"] == "r3 c d.wav\n"
    assert contents(tmp_path / "last")["spk2gender"] == "Z m\né f\n"


def test_a_split_is_made_afresh_and_has_no_more_parts_than_speakers(sparsekit, tmp_path):
    make(tmp_path / "d")
    assert sparsekit("split-data-dir", "d", "9").stdout == "4\n"
    make(tmp_path / "d", text=FILES["text"].replace("1-a x", "1-a changed"))
    sparsekit("split-data-dir", "d", "9")
    assert load_data_dir(tmp_path / "d" / "split4" / "1").tables["text"]["1-a"] == "changed"


@pytest.mark.parametrize("seed", range(20))
def test_any_split_is_a_partition_with_whole_speakers_and_no_empty_part(seed):
    rng = np.random.default_rng(seed)
    sizes, jobs = rng.integers(1, 30, rng.integers(1, 9)), int(rng.integers(1, 9))
    data = DataDir({"utt2spk": {f"{s}-{n:02d}": str(s) for s, size in enumerate(sizes) for n in range(size)}})
    parts = data.split(jobs)
    assert len(parts) == min(jobs, len(sizes)) and all(part.utt2spk for part in parts)
    assert [key for part in parts for key in part.utt2spk] == sorted(data.utt2spk)
    assert sum(len(part.spk2utt) for part in parts) == len(sizes)


@pytest.mark.parametrize(
    "command",
    [
        "subset-data-dir d 1 mine/test",
        "split-data-dir --into=mine/test d 2",
        "make-speaker-trials --num-enrol=1 d mine",
    ],
)
def test_a_user_s_own_folder_is_never_replaced(sparsekit, demo, tmp_path, command):
    (tmp_path / "d").symlink_to(demo("phones", 8))
    (tmp_path / "mine" / "test" / "19").mkdir(parents=True)
    assert "did not make" in sparsekit(*command.split(), ok=False).stderr
    assert [entry.name for entry in (tmp_path / "mine" / "test").iterdir()] == ["19"]


def test_fixing_leaves_a_linked_table_s_own_directory_alone(sparsekit, tmp_path):
    make(tmp_path / "all")
    make(tmp_path / "part", utt2spk="13-a 13\n")
    (tmp_path / "part" / "wav.scp").unlink()
    (tmp_path / "part" / "wav.scp").symlink_to("../all/wav.scp")
    sparsekit("fix-data-dir", "part")
    assert contents(tmp_path / "all") == FILES and contents(tmp_path / "part")["wav.scp"].startswith("r2 sox")


def test_only_kaldi_s_tables_can_drop_an_utterance(sparsekit, tmp_path):
    others = {"utt2spk_old": "old x\n1-a 1\n", "spk2age": "Z 40\n", "utt2note": "1-a one\n1-a two\n"}
    folder = make(tmp_path / "d", **others)
    sparsekit("fix-data-dir", "d")
    sparsekit("validate-data-dir", "--no-feats", "d")
    assert contents(folder) == FILES | others
    sparsekit("subset-data-dir", "--last", "d", "2", "last")
    assert contents(tmp_path / "last")["spk2age"] == "Z 40\n"

    make(folder, utt2lang="1-a en\n1-b en\n13-a en\né-a fr\n", utt2dur="1-a 0\n1-b 1\n13-a 1\nZ-a 1\né-a 1\n")
    message = sparsekit("fix-data-dir", "d").stderr
    assert "Z-a: is not in every file: utt2lang lacks it" in message and "1-a: has the length '0' in utt2dur" in message
    assert list(load_data_dir(folder).utt2spk) == ["1-b", "13-a", "é-a"]


ANNOTATIONS = {
    "reco2file_and_channel": "r1 call A\nr2 call B\nr3 talk A\n",
    "stm": ";; header\ncall A 1 0 1 x\ncall B 13 0 1\ntalk A Z 0 1 x\n",
    "labels.ctm": "r1 1 0.2 0.1 early\nr1 1 1.2 0.1 late\n1-b 1 0 0.1 own\ncall B 1.2 0.1 other\nZ-a 1 0 1 z\n",
    "glm": "a => b\n",
}


def test_stm_glm_and_labels_are_carried_and_filtered(sparsekit, tmp_path):
    make(tmp_path / "d", **ANNOTATIONS)
    (tmp_path / "list").write_text("1-b\n")
    sparsekit("subset-data-dir", "d", "5", "all")
    sparsekit("subset-data-dir", "--utt-list=list", "d", "one")
    sparsekit("fix-data-dir", "--prefix-speakers", "d")

    assert ANNOTATIONS.items() <= contents(tmp_path / "all").items()
    one = contents(tmp_path / "one")
    assert (one["stm"], one["glm"]) == (";; header\ncall A 1 0 1 x\n", "a => b\n")
    assert one["labels.ctm"] == "r1 1 1.2 0.1 late\n1-b 1 0 0.1 own\n"
    assert "\n1-1-b 1 0 0.1 own\n" in contents(tmp_path / "d")["labels.ctm"]


PLAIN_SEGMENTS = {"segments": FILES["segments"].replace("-1", "2")}
# Each verdict is that of Kaldi's utils/validate_data_dir.sh --no-feats.
VERDICTS = [
    ({}, True),
    ({"utt2age": "Z-a 40\n1-a 30"}, True),
    ({"reco2file_and_channel": "r1 f A\nr2 f B\nr3 g 1\n"}, True),
    ({"text": FILES["text"].replace("y z", "#01 y\u200d")}, True),
    ({"spk2gender": FILES["spk2gender"].replace(" m", " M")}, False),
    ({"reco2dur": "r1 0\nr2 1\nr3 2\n"}, False),
    ({"reco2file_and_channel": "r1 f A\nr2 f 2\nr3 g A\n"}, False),
    ({"reco2file_and_channel": "r1 f\nr2 f B\nr3 g A\n"}, False),
    ({"spk2warp": "1 1\n13 1\nZ 1.5\né 1\n"}, False),
    ({"utt2num_frames": "1-a 1.5\n1-b 1\n13-a 1\nZ-a 1\né-a 1\n"}, False),
    ({"utt2lang": "1-a en\n"}, False),
    ({"utt2spk": FILES["utt2spk"].replace("Z-a Z", "Z-a\tZ")}, False),
    ({"text": FILES["text"].replace("y z", "y,</s>")}, False),
]


@pytest.mark.parametrize(("changes", "is_valid"), VERDICTS)
def test_the_validator_agrees_with_kaldi_s(tmp_path, changes, is_valid):
    assert (main(["validate-data-dir", "--no-feats", str(make(tmp_path, **PLAIN_SEGMENTS | changes))]) == 0) == is_valid


def test_the_validator_says_what_kaldi_s_would_refuse_and_which_files_are_gone(sparsekit, tmp_path):
    (tmp_path / "f.ark").write_text("1-a [ 1 ]\n")
    (tmp_path / "a.wav").touch()
    make(tmp_path / "d", **{"feats.scp": "1-a f.ark:4\n1-b f.ark:40\n13-a f.ark:4\nZ-a f.ark:4[0:0]\né-a f.ark:4\n"})
    message = sparsekit("validate-data-dir", "d").stderr
    assert "1-b ends at -1 (1 in all); sparsekit accepts that, but Kaldi's validator does not" in message
    assert "r2: b.wav is not there (2 of 3" in message and "1-b: f.ark ends before byte 40 (1 of 5" in message
    assert "is valid" not in message


@pytest.fixture
def recordings(tmp_path):
    """Three recordings of a second, with two segments each."""
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.flac", np.random.default_rng(0).normal(0, 0.1, 16000), 16000)
    segments = {f"{name}-{end}": f"{name} 0 0.{end}" for name in "abc" for end in (5, 9)} | {"a-9": "a 0.5 3"}
    tables = {"wav.scp": {name: f"{name}.flac" for name in "abc"}, "utt2spk": {key: key[0] for key in segments}}
    DataDir(tables | {"segments": segments}).write(tmp_path / "d")
    os.truncate(tmp_path / "b.flac", 9000)


def test_extract_segments_passes_over_what_kaldi_s_does(sparsekit, recordings, tmp_path):
    message = sparsekit("extract-segments", "scp,p:d/wav.scp", "d/segments", "ark,scp:w.ark,w.scp").stderr
    assert list(read_map(tmp_path / "w.scp")) == ["a-5", "c-5", "c-9"]
    assert all(f"{key}: " in message for key in ("a-9", "b-5", "b-9"))
    assert (
        "b.flac"
        in sparsekit("extract-segments", "scp:d/wav.scp", "d/segments", "ark:-", ok=False, text=False).stderr.decode()
    )


def test_prepare_data_skips_one_damaged_clip_but_not_many(sparsekit, recordings, tmp_path):
    assert "b.flac" in sparsekit("prepare-data", "d", "out").stderr
    assert (tmp_path / "out/skipped").read_text() == "a-9\nb-5\nb-9\n"
    sparsekit("validate-data-dir", "--no-feats", "--no-text", "out")
    (tmp_path / "c.flac").write_text("not audio")
    assert "over 5%" in sparsekit("prepare-data", "d", "out", ok=False).stderr
