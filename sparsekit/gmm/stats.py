"""Sufficient statistics of a diagonal mixture, which jobs gather apart and then add."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.gmm.diag import DiagGmm
from sparsekit.io.long_arrays import Rows


@dataclass(frozen=True, eq=False)
class GmmStats:
    """Posterior-weighted sums of 1, x and x^2 in float64: `counts` (C,), `sums` and `squares` (C, D)."""

    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    def __add__(self, other: GmmStats) -> GmmStats:
        return GmmStats(self.counts + other.counts, self.sums + other.sums, self.squares + other.squares)


class Accumulator:
    """The E-step, an utterance at a time.

    No block spans two utterances, so the float32 products are the same however utterances are shared among jobs.
    """

    def __init__(self, gmm: DiagGmm, map_blocks: Callable[..., Iterable[Any]] = map) -> None:
        self.gmm, self._map_blocks = gmm, map_blocks
        self.log_likelihood = 0.0
        self._moments = np.zeros(gmm.projection.shape)

    def add(self, frames: Rows, weights: np.ndarray | None = None, selection: np.ndarray | None = None) -> None:
        """Add frames (T, D), optionally with a weight (T,) and a selection of components (T, n) for each."""
        for name, table in (("weights", weights), ("selections", selection)):
            if table is not None and len(table) != len(frames):
                raise SparsekitError(f"has {len(frames)} frames but {len(table)} {name}; make both from the same audio")
        size = self.gmm.num_components
        if selection is not None and not (selection.size and 0 <= selection.min() <= selection.max() < size):
            raise SparsekitError(f"selects components outside the mixture's {size}; select again with this mixture")
        step = self.gmm.block_frames

        def sums_from(start: int) -> tuple[np.ndarray, float]:
            rows = slice(start, start + step)
            expanded, chosen = self.gmm.expanded(frames[rows]), None if selection is None else selection[rows]
            densities, totals, log_likelihoods = self.gmm.relative_densities(expanded, chosen)
            shares = 1 if weights is None else weights[rows]
            expanded *= (shares / totals)[:, None]  # cheaper than normalising the densities, which outnumber these
            return densities @ expanded, float((shares * log_likelihoods).sum(dtype=np.float64))

        for moments, log_likelihood in self._map_blocks(sums_from, range(0, len(frames), step)):
            self._moments += moments
            self.log_likelihood += log_likelihood

    def stats(self) -> GmmStats:
        counts, first, second = np.split(self._moments, [1, self.gmm.dim + 1], axis=1)
        centre = self.gmm.centre.astype(np.float64)
        sums = first + counts * centre
        return GmmStats(counts[:, 0].copy(), sums, second + centre * (first + sums))


def accumulate(gmm: DiagGmm, utterances: Iterable[Rows]) -> GmmStats:
    """The statistics of some matrices of frames."""
    accumulator = Accumulator(gmm)
    for frames in utterances:
        accumulator.add(frames)
    return accumulator.stats()
