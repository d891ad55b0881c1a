"""MAP adaptation of a mixture's means, and fast scoring of many adapted models (Reynolds et al., 2000).

An adapted model is held as its *offsets*: its means less the background model's, in standard deviations, (C, D).
"""

from collections.abc import Iterator

import numpy as np

from sparsekit.gmm.diag import LEAST_LOG_RATIO, DiagGmm
from sparsekit.gmm.stats import GmmStats

RELEVANCE = 16.0
TOP_COMPONENTS = 5
# Frames times chosen components times models in one batch: 16 MB of float32.
BATCH_VALUES = 1 << 22


def map_offsets(ubm: DiagGmm, stats: GmmStats, relevance: float = RELEVANCE) -> np.ndarray:
    """Return the offsets of the MAP means (f + r m) / (n + r). A component that saw no frame stays in place."""
    counts = stats.counts[:, None]
    return ((stats.sums - counts * ubm.means) / (counts + relevance) / np.sqrt(ubm.variances)).astype(np.float32)


def supervector(ubm: DiagGmm, offsets: np.ndarray) -> np.ndarray:
    """Stack sqrt(weight) * mean / deviation, less the background model's, so that the kernel is a dot product."""
    return (np.sqrt(ubm.weights)[:, None] * offsets).astype(np.float32).ravel()


class TopScorer:
    """Scores recordings against M adapted models (M, C, D), on each frame's best background components only."""

    def __init__(self, ubm: DiagGmm, offsets: np.ndarray, top: int = TOP_COMPONENTS) -> None:
        self.ubm = ubm
        self.top = min(top, ubm.num_components)
        # With z the standardised frame, an offset o adds z.o - o.o / 2 to a log density: one product with [1, y].
        deviations = np.sqrt(ubm.variances)
        origins = ((ubm.means - ubm.centre) / deviations).astype(np.float32)
        self.gains = np.empty((ubm.num_components, ubm.dim + 1, len(offsets)), np.float32)
        self.gains[:, 0] = -np.einsum("mcd,mcd->cm", offsets, origins + offsets / 2)
        np.divide(offsets.transpose(1, 2, 0), deviations[:, :, None], out=self.gains[:, 1:], casting="unsafe")

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Return the mean log-likelihood ratio a frame between each model and the background model, (M,)."""
        totals = np.zeros(self.gains.shape[2])
        step = max(1, BATCH_VALUES // (self.top * len(totals)))
        for start in range(0, len(frames), step):
            batch = map(np.concatenate, zip(*self._select(frames[start : start + step]), strict=True))
            totals += self._log_ratios(*batch).sum(axis=0, dtype=np.float64)
        return totals / max(len(frames), 1)

    def _select(self, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield rows [1, y], their best components (T, top) and those components' log posteriors among themselves."""
        for expanded in self.ubm.expanded_blocks(frames):
            densities = expanded @ self.ubm.projection.T
            rows = np.arange(len(densities))
            best = np.empty((len(rows), self.top), np.intp)
            values = np.empty(best.shape)
            for rank in range(self.top):  # a few argmax passes beat one argpartition several times over
                best[:, rank] = densities.argmax(axis=1)
                values[:, rank] = densities[rows, best[:, rank]]
                densities[rows, best[:, rank]] = -np.inf
            values -= values[:, :1]
            values -= np.log(np.exp(values).sum(axis=1, keepdims=True))
            yield expanded[:, : self.ubm.dim + 1].astype(np.float32), best, values.astype(np.float32)

    def _log_ratios(self, rows: np.ndarray, best: np.ndarray, log_posteriors: np.ndarray) -> np.ndarray:
        order = np.argsort(best, axis=None, kind="stable")
        components, starts = np.unique(best.ravel()[order], return_index=True)
        grouped_rows = rows[order // self.top]
        grouped = np.empty((len(order), self.gains.shape[2]), np.float32)
        for component, start, end in zip(components, starts, [*starts[1:], len(order)], strict=True):
            np.dot(grouped_rows[start:end], self.gains[component], out=grouped[start:end])
        terms = grouped[np.argsort(order).reshape(best.shape).T]
        terms += log_posteriors.T[:, :, None]
        peaks = terms.max(axis=0)
        terms -= peaks
        np.exp(np.clip(terms, LEAST_LOG_RATIO, 0, out=terms), out=terms)
        return peaks + np.log(terms.sum(axis=0))
