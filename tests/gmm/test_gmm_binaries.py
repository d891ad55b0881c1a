import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.gmm.kaldi_files import read_gmm, read_stats, write_gmm, write_stats
from sparsekit.gmm.stats import accumulate
from sparsekit.io.tables import read_table
from sparsekit.io.writer import TableWriter


def write_table(path, matrices):
    with TableWriter(f"ark,scp:{path}.ark,{path}.scp") as writer:
        for number, matrix in enumerate(matrices):
            writer[f"u{number}"] = matrix.astype(np.float32)


@pytest.fixture
def gmm(tmp_path):
    """Writes 0.dubm, whose last Gaussian lies far from all of feats.scp, and weights.scp."""
    rng = np.random.default_rng(0)
    gmm = DiagGmm(np.full(6, 1 / 6), rng.normal(size=(6, 3)) + 9 * np.eye(6)[:, -1:], rng.uniform(1, 2, (6, 3)))
    write_gmm(str(tmp_path / "0.dubm"), gmm)
    lengths = rng.integers(50, 400, 7)
    write_table(tmp_path / "feats", [rng.normal(0, 1.5, (length, 3)) for length in lengths])
    write_table(tmp_path / "weights", [rng.random(length) for length in lengths])
    return gmm


def assert_same(first, second):
    for name, values in vars(first).items():
        np.testing.assert_allclose(values, getattr(second, name), rtol=2e-4, atol=2e-4, err_msg=name)


def test_the_constant_in_a_written_model_is_the_known_value(tmp_path):
    write_gmm(str(tmp_path / "m"), DiagGmm(np.ones(1), np.array([[1.0, 4]]), np.array([[2.0, 4]])), binary=False)

    assert float((tmp_path / "m").read_text().split()[3]) == pytest.approx(-5.127598, abs=1e-6)


@pytest.mark.parametrize(
    "binary, accumulating, estimating",
    [
        ("true", [], []),
        ("false", ["--weights=scp:weights.scp"], ["--remove-low-count-gaussians=false", "--min-variance=1.5"]),
        ("true", ["--gselect=ark:selected"], ["--update-flags=vw"]),
        ("false", ["--gselect=ark:selected", "--update-flags=mw"], ["--update-flags=mw"]),
    ],
)
def test_a_pass_equals_kaldis_and_each_reads_the_others_files(
    sparsekit, kaldi, gmm, tmp_path, binary, accumulating, estimating
):
    form = f"--binary={binary}"
    kaldi("gmm-gselect", "--n=2", "0.dubm", "scp:feats.scp", "ark:selected" if binary == "true" else "ark,t:selected")
    sparsekit("gmm-global-acc-stats", form, *accumulating, "0.dubm", "scp:feats.scp", "ours.acc")
    kaldi("gmm-global-acc-stats", form, *accumulating, "0.dubm", "scp:feats.scp", "kaldi.acc")
    sparsekit("gmm-global-est", form, *estimating, "0.dubm", "kaldi.acc", "ours.dubm")
    kaldi("gmm-global-est", form, *estimating, "0.dubm", "ours.acc", "kaldi.dubm")
    kaldi("gmm-global-copy", "ours.dubm", "copy.dubm")

    (ours, our_flags), (theirs, their_flags) = (read_stats(str(tmp_path / f"{name}.acc")) for name in ("ours", "kaldi"))
    assert our_flags == their_flags
    assert_same(ours, theirs)
    assert_same(read_gmm(str(tmp_path / "copy.dubm")), read_gmm(str(tmp_path / "kaldi.dubm")))


def test_jobs_that_share_a_pass_give_the_same_model_to_the_byte(sparsekit, gmm, tmp_path):
    lines = (tmp_path / "feats.scp").read_text().splitlines(keepends=True)
    for name, share in {"all": lines, "1": lines[:2], "2": lines[2:]}.items():
        sparsekit("gmm-global-acc-stats", "0.dubm", "scp:-", f"{name}.acc", input="".join(share))
    sparsekit("gmm-global-est", "--mix-up=8", "0.dubm", "all.acc", "one.dubm")
    sparsekit("gmm-global-est", "--mix-up=8", "0.dubm", "sparsekit gmm-global-sum-accs - 1.acc 2.acc |", "two.dubm")

    assert (tmp_path / "one.dubm").read_bytes() == (tmp_path / "two.dubm").read_bytes()
    assert read_gmm(str(tmp_path / "two.dubm")).num_components == 8


def test_a_small_variance_about_a_large_mean_survives_the_files(sparsekit, tmp_path):
    frames = np.random.default_rng(0).normal(1000, 0.1, (3000, 2)).astype(np.float32)
    write_table(tmp_path / "feats", np.split(frames, 3))

    sparsekit("gmm-global-init-from-feats", "--num-gauss=1", "--num-frames=100", "scp:feats.scp", "0.dubm")
    sparsekit("gmm-global-acc-stats", "0.dubm", "scp:feats.scp", "0.acc")
    sparsekit("gmm-global-est", "0.dubm", "0.acc", "1.dubm")

    np.testing.assert_allclose(read_gmm(str(tmp_path / "1.dubm")).variances[0], frames.astype(float).var(0), rtol=1e-4)


def test_a_supervector_of_one_gaussian_is_the_shrunk_mean_in_deviations(sparsekit, tmp_path):
    write_gmm(str(tmp_path / "0.dubm"), DiagGmm(np.ones(1), np.ones((1, 2)), np.full((1, 2), 4.0)))
    write_table(tmp_path / "feats", [np.tile([5.0, -3], (48, 1))])

    sparsekit("extract-supervectors", "0.dubm", "scp:feats.scp", "ark:vectors.ark")

    np.testing.assert_allclose(dict(read_table(f"ark:{tmp_path}/vectors.ark"))["u0"], [1.5, -1.5], rtol=1e-6)


def test_features_of_another_size_leave_no_statistics(sparsekit, gmm, tmp_path):
    write_table(tmp_path / "wide", [np.zeros((5, 13))])

    message = sparsekit("gmm-global-acc-stats", "0.dubm", "scp:wide.scp", "0.acc", ok=False).stderr

    assert "u0" in message and "13 values" in message and "on 3" in message
    assert not (tmp_path / "0.acc").exists()


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kind", ["model", "statistics"])
def test_damaged_files_give_only_clear_errors(gmm, tmp_path, kind, binary):
    path, rng = tmp_path / "damaged", np.random.default_rng(0)
    read, write = (read_gmm, write_gmm) if kind == "model" else (read_stats, write_stats)
    write(str(path), gmm if kind == "model" else accumulate(gmm, [gmm.means]), binary=binary)
    whole = np.fromfile(path, np.uint8)
    for length in range(0, len(whole) - 3, 3):
        whole[:length].tofile(path)
        with pytest.raises(SparsekitError):
            read(str(path))
    refused = 0
    for _ in range(300):
        np.where(rng.random(len(whole)) < 0.005, rng.integers(256, size=len(whole), dtype=np.uint8), whole).tofile(path)
        try:
            read(str(path))
        except SparsekitError:
            refused += 1
    assert refused > 30
