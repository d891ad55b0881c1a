"""Orthonormal dictionaries, on which pursuit is one product and a selection. Frames and atoms are rows."""

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.linear.whitening import principal_axes

_BLOCK_FRAMES = 256
_NULL_VARIANCE = 1e-12  # as a share of the largest


def check_coding(frames: np.ndarray, atoms: np.ndarray, sparsity: int) -> None:
    if frames.shape[1] != atoms.shape[-1]:
        raise SparsekitError(
            f"the frames have {frames.shape[1]} values, but the atoms {atoms.shape[-1]}; use the same front end"
        )
    if not 1 <= sparsity <= atoms.shape[-2]:
        raise SparsekitError(
            f"cannot choose {sparsity} of {atoms.shape[-2]} atoms; give a sparsity from 1 to {atoms.shape[-2]}"
        )


def largest_projections(frames: np.ndarray, atoms: np.ndarray, sparsity: int) -> np.ndarray:
    """What OMP gives on orthonormal atoms: each frame's largest projections. Ties go to the lower index."""
    check_coding(frames, atoms, sparsity)
    codes, rank = np.empty((len(frames), len(atoms)), np.result_type(frames, atoms)), len(atoms) - sparsity
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = np.matmul(frames[start : start + _BLOCK_FRAMES], atoms.T, out=codes[start : start + _BLOCK_FRAMES])
        sizes = np.abs(block)
        kept = sizes >= np.partition(sizes, rank, axis=1)[:, rank, None]
        if np.count_nonzero(kept) > sparsity * len(block):
            for row in np.flatnonzero(kept.sum(axis=1) > sparsity):
                kept[row, np.argsort(-sizes[row], kind="stable")[sparsity:]] = False
        block *= kept
    return codes


def complete_basis(atoms: np.ndarray) -> np.ndarray:
    """Extend orthonormal rows to a square basis, by QR with the identity, which is the same on every machine."""
    count, dim = atoms.shape
    if count == dim:
        return atoms
    return np.vstack([atoms, np.linalg.qr(np.hstack([atoms.T, np.eye(dim)[:, : dim - count]]))[0].T[count:]])


def pca_dictionary(frames: np.ndarray) -> np.ndarray:
    """All eigenvectors of the frames' covariance, by falling eigenvalue."""
    _, variances, axes = principal_axes(frames)
    return complete_basis(axes[variances > _NULL_VARIANCE * variances[0]])
