import os
import shlex

import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.io.datadir import DataDir
from sparsekit.io.datadir_checks import load_data_dir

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
