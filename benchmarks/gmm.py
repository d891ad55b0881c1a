"""Gaussian mixtures against Kaldi and scikit-learn: one pass of statistics, and training to the same likelihood."""

import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Bench, Row, time_call, time_commands
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from sparsekit.gmm.kaldi_files import read_gmm, read_stats, write_gmm
from sparsekit.gmm.train import train_gmm
from sparsekit.io.tables import read_table

KALDI_GAUSSIANS = 512
# scikit-learn holds several frames-by-Gaussians matrices, so it gets a smaller job.
SKLEARN_GAUSSIANS, SKLEARN_FRAMES = 256, 100_000
KALDI_SCHEDULE = f"--num-gauss-init={KALDI_GAUSSIANS // 2} --num-iters=20"  # that of Kaldi's train_diag_ubm.sh
PASSES = (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 30, 50)


def _frames(scp: Path) -> np.ndarray:
    return np.concatenate([matrix for _, matrix in read_table(f"scp:{scp}")])


def _features(bench: Bench) -> tuple[Path, Path, Path]:
    """AN4's 39 MFCCs: all utterances, nine tenths of them, and the other tenth."""
    every, train, held_out = (bench.folder / f"gmm_{name}.scp" for name in ("all", "train", "held_out"))
    mfcc = f"sparsekit compute-mfcc-feats scp:{bench.an4_scp()} ark:- |"
    subprocess.run(["sparsekit", "add-deltas", f"ark:{mfcc}", f"ark,scp:{bench.folder}/gmm.ark,{every}"], check=True)
    lines = every.read_text().splitlines(keepends=True)
    train.write_text("".join(line for number, line in enumerate(lines) if number % 10))
    held_out.write_text("".join(lines[::10]))
    return every, train, held_out


def _statistics(bench: Bench, scp: Path, size: int) -> Row:
    frames = _frames(scp)
    write_gmm(str(bench.folder / "stats.dubm"), train_gmm(frames[::10], size, num_iters=0))
    ours = bench.time_split("sparsekit gmm-global-acc-stats stats.dubm scp:{scp} ours{job}.acc", scp)
    kaldi = bench.time_split("gmm-global-acc-stats stats.dubm scp:{scp} kaldi{job}.acc", scp)
    found, expected = (read_stats(str(bench.folder / name))[0].squares for name in ("ours0.acc", "kaldi0.acc"))
    error = np.abs(found - expected).max() / np.abs(expected).max()
    assert error < 1e-3, error
    flops = 4 * len(frames) * size * (2 * frames.shape[1] + 1)
    job = f"gmm-global-acc-stats, {size} Gaussians, {len(frames):,} frames"
    return Row(job, ours, "Kaldi", kaldi, f"statistics within {error:.0e} of the largest", flops)


def _training_against_kaldi(bench: Bench, train: Path, held_out: np.ndarray) -> Row:
    def likelihood(name: str) -> float:
        return read_gmm(str(bench.folder / name)).log_likelihoods(held_out).mean()

    command = f"gmm-global-init-from-feats --num-gauss={KALDI_GAUSSIANS} --num-threads={bench.threads} scp:{train}"
    options_first = command.replace(" scp:", f" {KALDI_SCHEDULE} scp:")
    kaldi = time_commands(f"OPENBLAS_NUM_THREADS=1 {options_first} kaldi.dubm", cwd=bench.folder)
    goal = likelihood("kaldi.dubm")
    for passes in PASSES:
        ours = f"sparsekit {command} --num-iters={passes} ours.dubm"
        subprocess.run(ours, shell=True, cwd=bench.folder, check=True, capture_output=True)
        if likelihood("ours.dubm") >= goal:
            agreement = f"held-out log-likelihood {likelihood('ours.dubm'):.3f} against {goal:.3f}"
            timing = time_commands(ours, cwd=bench.folder)
            return Row(f"UBM training, {KALDI_GAUSSIANS} Gaussians", timing, "Kaldi", kaldi, agreement)
    raise AssertionError(f"{PASSES[-1]} passes did not reach Kaldi's held-out log-likelihood, {goal}")


def _training_against_sklearn(frames: np.ndarray, held_out: np.ndarray) -> Row:
    """scikit-learn runs with its defaults: k-means, then EM until a pass gains under 0.001."""
    frames = frames[np.random.default_rng(0).permutation(len(frames))[:SKLEARN_FRAMES]]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer = time_call(lambda: GaussianMixture(SKLEARN_GAUSSIANS, covariance_type="diag", random_state=0).fit(frames))
    goal = peer.result.score(held_out)
    for passes in (*PASSES, 70, 100):
        reached = train_gmm(frames, SKLEARN_GAUSSIANS, num_iters=passes).log_likelihoods(held_out).mean()
        if reached >= goal:
            ours = time_call(lambda passes=passes: train_gmm(frames, SKLEARN_GAUSSIANS, num_iters=passes))
            agreement = f"held-out log-likelihood {reached:.3f} against {goal:.3f}"
            return Row(f"UBM training, {SKLEARN_GAUSSIANS} Gaussians", ours, "scikit-learn", peer, agreement)
    raise AssertionError(f"100 passes did not reach scikit-learn's held-out log-likelihood, {goal}")


def measure(bench: Bench) -> Iterator[Row]:
    every, train, held_out = _features(bench)
    for size in (512, 2048):
        yield _statistics(bench, every, size)
    yield _training_against_kaldi(bench, train, _frames(held_out))
    yield _training_against_sklearn(_frames(train), _frames(held_out))
