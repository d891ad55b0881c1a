import pickle
import resource
import struct
import sys

import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.io.objects import read_array, read_matrix, write_compressed
from sparsekit.io.tables import RandomAccessTable, read_object, read_table
from sparsekit.io.writer import TableWriter
from tests.helpers import run_command

RNG = np.random.default_rng(0)
MATRICES = {key: RNG.normal(size=(rows, 5)).astype(np.float32) for key, rows in (("a", 30), ("b", 3), ("c", 200))}


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("ark,scp:a.ark,a.scp", MATRICES)


def write(wspecifier, entries, *arguments):
    with TableWriter(wspecifier, *arguments) as writer:
        for key, value in entries.items():
            writer[key] = value


def assert_tables_close(rspecifier, expected, atol=0.0):
    found = dict(read_table(rspecifier))
    assert list(found) == list(expected)
    for key, value in expected.items():
        np.testing.assert_allclose(found[key], value, rtol=1e-6, atol=atol)


@pytest.mark.parametrize("options", ["ark", "ark,t", "t,ark,f", "ark,b,nf"])
def test_every_kind_of_object_survives_a_round_trip(options):
    objects = {
        "matrix": MATRICES["a"],
        "double": RNG.normal(size=(2, 3)),
        "vector": np.array([0, 1e-5, 0.5], np.float32),
        "doubles": np.array([1 / 3]),
        "integers": np.array([7, -2, 2**31 - 1], np.int32),
        "no_integers": np.zeros(0, np.int32),
        "हिंदी": np.array([7]),
    }
    write(f"{options}:b.ark", objects)
    for (key, found), (name, expected) in zip(read_table("ark:b.ark"), objects.items(), strict=True):
        assert (key, found.dtype.kind) == (name, expected.dtype.kind)
        np.testing.assert_array_equal(found.astype(expected.dtype), expected)


@pytest.mark.parametrize(
    "rspecifier", ["scp:a.scp", "ark,s,cs,o,bg,np,b:a.ark", "ns,ncs,no,t,ark:cat a.ark |", "scp:cat a.scp |"]
)
def test_read_options_and_pipes_give_the_same_table(rspecifier):
    assert_tables_close(rspecifier, MATRICES)


@pytest.mark.parametrize("specifier", ["a.ark", "ark,f:a.ark", "ark,scp:a.ark", "ark:a.ark ", "ark:cat a.ark | cat"])
def test_a_bad_rspecifier_is_refused(specifier):
    with pytest.raises(SparsekitError):
        list(read_table(specifier))


@pytest.mark.parametrize("specifier", ["scp,ark:x,y", "ark,s:x", "ark,scp:x", "ark:x:12", "ark,scp:-,y"])
def test_a_bad_wspecifier_is_refused(specifier):
    with pytest.raises(SparsekitError):
        write(specifier, MATRICES)


def test_ranges_include_both_ends_and_may_overshoot_by_three_rows():
    np.testing.assert_array_equal(read_object("a.ark:2[0:1]"), MATRICES["a"][:2])
    np.testing.assert_array_equal(read_object("a.ark:2[:,1:1]"), MATRICES["a"][:, 1:2])
    np.testing.assert_array_equal(read_object("a.ark:2[28:32,0:2]"), MATRICES["a"][28:, :3])
    for bad in ("[1]", "[,1:1]", "[0:33]", "[2:1]", "[:,0:5]"):
        with pytest.raises(SparsekitError):
            read_object(f"a.ark:2{bad}")


def test_an_scp_wspecifier_writes_each_key_where_the_script_says(tmp_path):
    (tmp_path / "where.scp").write_text("b one.mat\n")
    write("scp,p:where.scp", MATRICES)
    np.testing.assert_array_equal(read_object("one.mat"), MATRICES["b"])
    with pytest.raises(SparsekitError, match="not listed"):
        write("scp:where.scp", MATRICES)


def test_an_scp_may_jump_back_and_between_archives(tmp_path):
    doubled = {key.upper(): 2 * matrix for key, matrix in MATRICES.items()}  # at the same offsets
    write("ark,scp:b.ark,b.scp", doubled)
    lines = {line[0]: line for name in ("a.scp", "b.scp") for line in (tmp_path / name).read_text().splitlines(True)}
    (tmp_path / "c.scp").write_text("".join(lines[key] for key in "caCBbA"))
    assert_tables_close("scp:c.scp", {key: (MATRICES | doubled)[key] for key in "caCBbA"})


def test_a_permissive_scp_skips_only_the_bad_entry(tmp_path):
    first, _, last = (tmp_path / "a.scp").read_text().splitlines()
    (tmp_path / "b.scp").write_text(f"{first}\nb missing.ark:2\n{last}\n")
    assert list(dict(read_table("scp,p:b.scp"))) == ["a", "c"]
    with pytest.raises(SparsekitError, match=r"b\.scp:2: b: cannot open missing\.ark"):
        list(read_table("scp:b.scp"))


def test_a_failing_command_is_an_error_in_both_directions():
    with pytest.raises(SparsekitError, match="status 3"):
        list(read_table("ark:cat a.ark; exit 3 |"))
    with pytest.raises(SparsekitError, match="status 1"):
        write("ark:| cat >/dev/null; exit 1", MATRICES)


def test_a_pickle_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "p.ark").write_bytes(b"a PKL" + pickle.dumps(Trap()))
    with pytest.raises(SparsekitError):
        list(read_table("ark:p.ark"))
    assert not (tmp_path / "ran").exists()


def test_a_cut_vector_is_an_error(tmp_path):
    write("ark:v.ark", {"a": np.ones(4, np.float32)})
    (tmp_path / "v.ark").write_bytes((tmp_path / "v.ark").read_bytes()[:-8])
    with pytest.raises(SparsekitError, match="cut short"):
        list(read_table("ark:v.ark"))


def test_text_entries_may_be_short_empty_or_saved_by_windows(tmp_path):
    (tmp_path / "t.ark").write_bytes(
        b"\xef\xbb\xbfa\t1 2 3\r\n\r\nb \nc\r\nd [ 0 0.5 ]\r\ne  [\r\n 1 2\r\n 3 4 ]\r\nf 7"
    )
    assert_tables_close("ark:t.ark", {"a": [1, 2, 3], "b": [], "c": [], "d": [0, 0.5], "e": [[1, 2], [3, 4]], "f": [7]})


def test_archives_are_read_under_python_dash_o():
    run_command(sys.executable, "-O", "-m", "sparsekit", "copy-feats", "ark:a.ark", "ark:b.ark")
    assert_tables_close("ark:b.ark", MATRICES)


@pytest.mark.parametrize("rspecifier", ["scp:a.scp", "ark:a.ark", "ark,s:a.ark", "ark,o:cat a.ark |"])
def test_random_access_finds_keys_in_any_order(rspecifier):
    table = RandomAccessTable(rspecifier, read_matrix)
    assert table.get("bb") is None
    for key in "cab":
        np.testing.assert_array_equal(table[key], MATRICES[key])


def test_a_broken_promise_of_order_is_an_error():
    table = RandomAccessTable("ark,s,cs:a.ark", read_matrix)
    table.get("c")
    with pytest.raises(SparsekitError, match="'cs'"):
        table.get("a")


def test_a_key_with_a_space_fails_and_leaves_no_file(tmp_path):
    with pytest.raises(SparsekitError, match="white space"):
        write("ark,scp:k.ark,k.scp", {"good": MATRICES["a"], "bad key": MATRICES["a"]})
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.ark", "a.scp"]


def test_an_scp_line_without_an_offset_names_the_key_and_the_cause(sparsekit, tmp_path):
    (tmp_path / "b.scp").write_text("utt a.ark\n")
    message = sparsekit("copy-feats", "scp:b.scp", "ark,scp:out.ark,feats.scp", ok=False).stderr
    assert "b.scp:1: utt" in message and "offset" in message and message.count("\n") == 1
    assert not (tmp_path / "feats.scp").exists()


def test_a_full_disk_is_one_line(sparsekit):
    assert "No space left" in sparsekit("copy-feats", "ark:a.ark", "ark:/dev/full", ok=False).stderr


@pytest.mark.parametrize(("rows", "cause"), [(2**31 - 1, "limit"), (2**20, "cut short")])
def test_a_huge_declared_size_is_refused_under_a_memory_cap(sparsekit, tmp_path, rows, cause):
    (tmp_path / "h.ark").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, rows, 4, 1000))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    assert cause in sparsekit("copy-feats", "ark:h.ark", "ark:-", ok=False, preexec_fn=cap).stderr


@pytest.mark.parametrize("kind", ["binary", "text", "compressed", "integers"])
def test_damaged_archives_give_only_clear_errors(kind, tmp_path):
    small = {"a": MATRICES["a"][:9, :2], "b": MATRICES["b"]} if kind != "integers" else {"a": np.arange(9)}
    write(f"ark{',t' * (kind == 'text')}:f.ark", small, *[write_compressed] * (kind == "compressed"))
    good, rng, refused = (tmp_path / "f.ark").read_bytes(), np.random.default_rng(1), 0
    for _ in range(600):
        damaged = bytearray(good[: rng.integers(len(good) // 2, len(good) + 40)])
        for position in rng.integers(min(len(damaged), 40), size=2):
            damaged[position] = rng.integers(256)
        (tmp_path / "f.ark").write_bytes(damaged)
        try:
            list(read_table("ark:f.ark", read_array))
        except SparsekitError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("options", ["ark", "ark,t"])
def test_kaldi_and_we_read_each_other(kaldi, options):
    write(f"{options},scp:ours.ark,ours.scp", MATRICES | {"empty": np.zeros((0, 5), np.float32)})
    kaldi("copy-feats", "scp:ours.scp", f"{options},scp:theirs.ark,theirs.scp")
    found = dict(read_table("scp:theirs.scp", read_matrix))
    assert found.pop("empty").size == 0
    for key, matrix in MATRICES.items():
        np.testing.assert_allclose(found[key], matrix, rtol=1e-5)
    for binary, vector in (("copy-int-vector", np.array([3, -1, 8])), ("copy-vector", np.array([0, 0.5], np.float32))):
        write(f"{options}:ours.ark", {"a": vector})
        kaldi(binary, "ark:ours.ark", f"{options}:theirs.ark")
        assert_tables_close("ark:theirs.ark", {"a": vector})


@pytest.mark.parametrize("method", range(1, 8))
def test_compressed_matrices_match_kaldi_in_both_directions(kaldi, sparsekit, method):
    options = ("--compress=true", f"--compression-method={method}", "ark:a.ark")
    kaldi("copy-feats", *options, "ark:theirs.ark")
    sparsekit("copy-feats", *options, "ark:ours.ark")
    for name in ("theirs", "ours"):
        kaldi("copy-feats", f"ark:{name}.ark", f"ark:{name}_plain.ark")
        assert_tables_close(f"ark:{name}.ark", dict(read_table(f"ark:{name}_plain.ark")), atol=1e-5)
    assert_tables_close("ark:ours.ark", dict(read_table("ark:theirs.ark")), atol=0.03)
