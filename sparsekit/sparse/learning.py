"""Dictionary learning by alternating with OMP: approximate K-SVD, and the method of optimal directions."""

import math
from collections.abc import Callable

import numpy as np

from sparsekit.linear.jit import cached_njit
from sparsekit.sparse.omp import omp
from sparsekit.sparse.spherical import unit_rows

ROUNDS = 10
FRAMES_PER_ATOM = 10  # more are left out at random
_LEAST_GAIN = 1e-4
_DRAWS = 20
_TWIN_COSINE = 0.99
_EXACT = 1e-12  # an error below this share of the energy is rounding

# Takes frames, codes and atoms; changes the last two in place and returns the residual.
Update = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@cached_njit(fastmath=True, nogil=True)
def _sweep_atoms(residual: np.ndarray, weights: np.ndarray, atoms: np.ndarray) -> None:
    """One power iteration for each atom in turn, keeping the residual current. `weights` is (atoms, frames)."""
    dim = atoms.shape[1]
    new = np.empty(dim)
    for index in range(len(atoms)):
        old, users = atoms[index], np.flatnonzero(weights[index])
        new[:] = 0.0
        for user in users:
            weight, row = weights[index, user], residual[user]
            for column in range(dim):
                new[column] += weight * (row[column] + weight * old[column])
        norm = math.sqrt((new * new).sum())
        if norm == 0.0:
            continue
        new /= norm
        for user in users:
            weight, row, updated = weights[index, user], residual[user], 0.0
            for column in range(dim):
                updated += (row[column] + weight * old[column]) * new[column]
            for column in range(dim):
                row[column] += weight * old[column] - updated * new[column]
            weights[index, user] = updated
        for column in range(dim):
            old[column] = new[column]


def ksvd_update(frames: np.ndarray, codes: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    residual, weights = frames - codes @ atoms, np.ascontiguousarray(codes.T)
    _sweep_atoms(residual, weights, atoms)
    codes[:] = weights.T
    return residual


def mod_update(frames: np.ndarray, codes: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    gram = codes.T @ codes
    fitted = np.linalg.solve(gram + 1e-6 * np.trace(gram) / len(gram) * np.eye(len(gram)), codes.T @ frames)
    norms = np.linalg.norm(fitted, axis=1)
    atoms[norms > 0] = unit_rows(fitted)[norms > 0]
    codes *= norms
    return frames - codes @ atoms


def _spread_out(frames: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw frames, favouring those unlike any drawn so far. This saves half of the rounds that a plain draw needs."""
    directions, likeness = unit_rows(frames).astype(np.float32), np.zeros(len(frames), np.float32)
    chosen = np.zeros(0, int)
    while len(chosen) < count:
        priority = np.square(1 - likeness**2) * rng.random(len(frames))
        priority[chosen] = -1
        drawn = np.argsort(-priority)[: min(1 + count // _DRAWS, count - len(chosen))]
        chosen = np.append(chosen, drawn)
        likeness = np.maximum(likeness, np.abs(directions[drawn] @ directions.T).max(axis=0))
    return chosen


def learn_dictionary(
    frames: np.ndarray, num_atoms: int, sparsity: int, update: Update, rng: np.random.Generator, *, rounds: int = ROUNDS
) -> np.ndarray:
    """Start from distinct frames, with random vectors for any shortfall, and alternate coding with `update`."""
    sounding = rng.permutation(np.flatnonzero(frames.any(axis=1)))
    frames = frames[sounding[: FRAMES_PER_ATOM * num_atoms]].astype(np.float64)
    seeds = frames[_spread_out(frames, num_atoms, rng)] if len(frames) > num_atoms else frames
    atoms = unit_rows(np.vstack([seeds, rng.standard_normal((num_atoms - len(seeds), frames.shape[1]))]))
    previous, energy = math.inf, np.square(frames).sum()
    for _ in range(rounds if len(frames) > num_atoms else 0):  # with fewer, every frame is already an atom
        codes = omp(frames, atoms, sparsity)
        errors = np.square(update(frames, codes, atoms)).sum(axis=1)
        if errors.sum() <= _EXACT * energy or abs(previous - errors.sum()) < _LEAST_GAIN * errors.sum():
            break
        previous = errors.sum()
        has_twin = (np.abs(np.tril(atoms @ atoms.T, -1)) > _TWIN_COSINE).any(axis=1)
        idle = np.flatnonzero(has_twin | ~codes.any(axis=0))
        atoms[idle] = unit_rows(frames[np.argsort(-errors)[: len(idle)]])
    return atoms
