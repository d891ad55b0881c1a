"""Sparse coding and dictionary learning on AN4's raw frames, against SPAMS and scikit-learn."""

import itertools
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import spams
from harness import Bench, Row, Timing, time_call
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.linear_model import orthogonal_mp

from sparsekit.data.recordings import read_waves
from sparsekit.features.framing import Framing
from sparsekit.sparse.dictionaries import encode, learn
from sparsekit.sparse.learning import ksvd_update, learn_dictionary, mod_update
from sparsekit.sparse.omp import omp
from sparsekit.sparse.spherical import unit_rows

ATOMS, LEARNING_SPARSITY, LEARNING_FRAMES = 400, 20, 4000
BATCH = 512
BATCH_COUNTS = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
PATIENCE = 5  # a peer is stopped once it has taken this many times our time


def _frames(bench: Bench) -> np.ndarray:
    waves = itertools.islice(read_waves(f"scp:{bench.an4_scp()}"), 0, None, 8)
    frames = np.concatenate([Framing().view(audio.read()[:, 0]) for _, audio in waves])
    return unit_rows(np.random.default_rng(0).permutation(frames))


def _spams_omp(frames: np.ndarray, atoms: np.ndarray, sparsity: int, threads: int) -> Timing:
    return time_call(lambda: spams.omp(frames.T, np.asfortranarray(atoms.T), L=sparsity, eps=0.0, numThreads=threads))


def _agreement(frames: np.ndarray, atoms: np.ndarray, ours: Timing, theirs: Timing) -> str:
    """SPAMS picks the atom that most lowers the error, not the most correlated one, so only its error is compared."""
    errors = [
        np.square(frames - codes @ atoms).sum() / len(frames) for codes in (ours.result, theirs.result.T.toarray())
    ]
    few, sparsity = frames[:20].astype(np.float64), np.count_nonzero(ours.result[0])
    expected = orthogonal_mp(atoms.T.astype(np.float64), few.T, n_nonzero_coefs=sparsity).T
    np.testing.assert_allclose(ours.result[:20], expected, atol=1e-4)
    return f"equal to scikit-learn's; error {errors[0]:.3g} and {errors[1]:.3g}"


def _coding(frames: np.ndarray, threads: int) -> Iterator[Row]:
    rng, train = np.random.default_rng(0), frames[-LEARNING_FRAMES:]
    atoms = learn("mod", train, LEARNING_SPARSITY, rng)
    for sparsity, count in ((200, 2048), (20, 20000)):
        rows = frames[:count].astype(np.float64)
        ours = time_call(lambda: omp(rows, atoms, sparsity))  # noqa: B023 (called at once)
        theirs = _spams_omp(rows, atoms, sparsity, threads)
        yield Row(
            f"OMP, {sparsity} of 400 atoms, {count} frames",
            ours,
            "SPAMS",
            theirs,
            _agreement(rows, atoms, ours, theirs),
        )
    for method in ("pca", "gad"):
        rows, basis = frames[:4096], learn(method, train, 200, rng).astype(np.float32)
        ours = time_call(lambda: encode(method, rows, basis, 200))  # noqa: B023
        theirs = _spams_omp(rows, basis, 200, threads)
        agreement = _agreement(rows, basis, ours, theirs)
        yield Row(
            f"Coding on {method.upper()} atoms, 4096 frames", ours, "SPAMS", theirs, agreement, 2 * rows.size * ATOMS
        )


def _race(
    train: Callable[[int], np.ndarray], error: Callable[[np.ndarray], float], goal: float, limit: float
) -> tuple[Timing, float]:
    """The first run of more and more batches that reaches the goal, or the one at which time ran out."""
    for batches in BATCH_COUNTS:
        timing = time_call(lambda: train(batches), repeats=1)  # noqa: B023
        reached = error(timing.result)
        if reached <= goal or timing.seconds > limit:
            break
    return timing, reached


def _learning(frames: np.ndarray, threads: int) -> Iterator[Row]:
    train = frames[:LEARNING_FRAMES].astype(np.float64)

    def error(atoms: np.ndarray) -> float:
        atoms = unit_rows(atoms)
        return np.square(train - omp(train, atoms, LEARNING_SPARSITY) @ atoms).sum() / len(train)

    def with_spams(batches: int) -> np.ndarray:
        options = {"mode": 3, "lambda1": LEARNING_SPARSITY, "batchsize": BATCH, "numThreads": threads, "verbose": False}
        return spams.trainDL(train.T, K=ATOMS, iter=batches, **options).T

    def with_sklearn(batches: int) -> np.ndarray:
        learner = MiniBatchDictionaryLearning(
            ATOMS, alpha=0.02, fit_algorithm="cd", dict_init=train[:ATOMS], random_state=0
        )
        for batch in range(batches):
            learner.partial_fit(train.take(range(batch * BATCH, (batch + 1) * BATCH), axis=0, mode="wrap"))
        return learner.components_

    for name, update in (("K-SVD", ksvd_update), ("MOD", mod_update)):
        ours = time_call(lambda: learn_dictionary(train, ATOMS, LEARNING_SPARSITY, update, np.random.default_rng(0)))  # noqa: B023
        goal = error(ours.result)
        for peer, run in (("SPAMS", with_spams), ("scikit-learn", with_sklearn)):
            with warnings.catch_warnings(action="ignore"):
                theirs, reached = _race(run, error, goal, PATIENCE * ours.seconds)
            verdict = f"error {goal:.4f} and {reached:.4f}" + "; the peer was stopped short of ours" * int(
                reached > goal
            )
            yield Row(f"{name} to the same error, 20 of 400 atoms", ours, peer, theirs, verdict)


def measure(bench: Bench) -> Iterator[Row]:
    frames = _frames(bench)
    yield from _coding(frames, bench.threads)
    yield from _learning(frames, bench.threads)
