"""The l1 features, our reconstruction of Sivaram et al. (2010): codes of spectro-temporal patterns."""

import numpy as np

from sparsekit.features.transforms import splice
from sparsekit.io.models import Arrays
from sparsekit.linear.whitening import Whitening, fit_whitening
from sparsekit.sparse.lasso import lasso_codes, learn_lasso_dictionary
from sparsekit.units.data import Units, split_like
from sparsekit.units.streams import Stream, log_mel_stream
from sparsekit.units.systems.base import Parts
from sparsekit.units.systems.hmm_systems import HmmSystem

BANDS, CONTEXT = 21, range(-10, 11)
WHITENED, ATOMS, DENSITY = 128, 256, 0.15
LEARNING_SECONDS = 1000


class SpectroTemporal(HmmSystem):
    @property
    def streams(self) -> list[Stream]:
        return [log_mel_stream(BANDS)]

    def _patterns(self, units: Units) -> list[np.ndarray]:
        return [splice(bands, CONTEXT, np.arange(first, stop)) for bands, first, stop in units.spans(self.streams[0])]

    def count_front_ends(self, train: Units) -> int:
        return 1

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        patterns = np.concatenate(self._patterns(train.sample(LEARNING_SECONDS, rng)))
        whitening = fit_whitening(patterns, WHITENED, ridge=1e-6)
        atoms, penalty = learn_lasso_dictionary(whitening.apply(patterns), ATOMS, DENSITY, rng)
        return Arrays(whitening._asdict(), atoms=atoms, penalty=np.array(penalty))

    def observations(self, units: Units, front_ends: Parts, label: int, *, is_training: bool) -> list[np.ndarray]:
        dictionary, patterns = front_ends(0), self._patterns(units)
        whitened = Whitening(dictionary["mean"], dictionary["projection"]).apply(np.concatenate(patterns))
        return split_like(lasso_codes(whitened, dictionary["atoms"], float(dictionary["penalty"])), patterns)
