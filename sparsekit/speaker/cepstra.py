"""The features behind speaker embeddings: cepstra of speech frames, which no gain changes.

A stored model's arrays mean nothing under other settings, so a change here needs a new version of the model file.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from sparsekit.speaker.speech import LONG_HERTZ, SHORT_HERTZ, Speech, bins_between

# Floors, as shares of a band's own mean power and of all the bands'. They hide faint noise and rounding.
_OWN_FLOOR, _SHARED_FLOOR = 1.5e-4, 5e-6


@dataclass(frozen=True, kw_only=True)
class FrontEnd:
    """Cepstra of triangular bands, spaced evenly below `knee_hertz` and logarithmically above it.

    With no bands, they are cepstra of the long window's own bins, which resolve harmonics and so show the pitch.
    """

    low_hertz: float
    high_hertz: float
    num_ceps: int
    num_deltas: int = 0
    num_bands: int = 0
    knee_hertz: float = 0.0

    @cached_property
    def _triangles(self) -> np.ndarray:
        low, high = np.log1p(np.array([self.low_hertz, self.high_hertz]) / self.knee_hertz)
        edges = np.linspace(low, high, self.num_bands + 2)
        bins = np.log1p(SHORT_HERTZ / self.knee_hertz)
        return np.array([np.interp(bins, edges[at : at + 3], [0, 1, 0]) for at in range(self.num_bands)], np.float32).T

    def compute(self, speech: Speech, frames: np.ndarray) -> np.ndarray:
        """A row for each of these frames of the speech, which are in rising order."""
        span = slice(max(frames[0] - 1, 0), frames[-1] + 2)  # the deltas see the true neighbours, speech or not
        if self.num_bands:
            power = speech.short[span] @ self._triangles
        else:
            power = speech.long[span, bins_between(LONG_HERTZ, self.low_hertz, self.high_hertz)]
        rows = frames - span.start
        usual = power[rows].mean(axis=0)
        levels = np.log(power + (_OWN_FLOOR * usual + _SHARED_FLOOR * usual.mean() + np.float32(1e-20)))
        cepstra = fft.dct(levels, norm="ortho", overwrite_x=True)[:, : self.num_ceps]
        after, before = (cepstra[:, : self.num_deltas].take(rows + step, axis=0, mode="clip") for step in (1, -1))
        features = np.hstack([cepstra[rows], after - before])
        features[:, 0] -= features[:, 0].mean()
        return features


FRONT_ENDS = {
    # It ends below the frequencies that resamplers and lossy codecs weaken.
    "wide": FrontEnd(low_hertz=0, high_hertz=7400, num_bands=72, knee_hertz=1500, num_ceps=46, num_deltas=18),
    "narrow": FrontEnd(low_hertz=280, high_hertz=3450, num_bands=50, knee_hertz=5000, num_ceps=38, num_deltas=14),
    "harmonics": FrontEnd(low_hertz=290, high_hertz=2000, num_ceps=48),
}
