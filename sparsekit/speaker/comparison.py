"""What the calibration is told of a trial: how alike its two sides are, and the condition that they are in."""

from typing import NamedTuple

import numpy as np

from sparsekit.speaker.bands import WIDE, Band
from sparsekit.speaker.embedding_model import Voiceprint
from sparsekit.speaker.learned import Learned
from sparsekit.speaker.measures import Measures

_HALF_RELIABLE_SECONDS = np.array([2, 12], np.float32)  # of the learned embedding, and of the statistics
# A measure counts only where both sides are worse than this, since only what they share makes strangers alike.
_USUAL_STEADINESS, _USUAL_CONTRAST, _USUAL_CREST = 0.12, 30, 10
_DULL_DECAY, _CRISP_DECAY, _DECAY_RAMP = 12.5, 12, 3
_APART_RELIEF, _NARROW_RELIEF = 0.6, 0.2


class Sides(NamedTuple):
    """A row for each of several voices, in one band. `measures` has the fields of `Measures`."""

    statistics: np.ndarray
    along_voices: np.ndarray
    learned: np.ndarray
    commonness: np.ndarray  # of the statistics, and of the learned embedding
    rarity: np.ndarray  # how far the latter falls short of an ordinary voice's
    seconds: np.ndarray
    is_wide: np.ndarray
    measures: np.ndarray

    @classmethod
    def of(cls, voices: Voiceprint, number: int, band: Band, learned: Learned) -> Sides:
        statistics = np.ascontiguousarray(voices.embeddings[:, number, : band.size])
        commonness = np.column_stack([band.commonness(statistics), learned.commonness(voices.learned)])
        rarity = np.maximum(learned.arrays["usual_commonness"] - commonness[:, 1], 0)
        own = voices.seconds[:, number], voices.seconds[:, WIDE] > 0, voices.condition[..., number]
        return cls(statistics, band.along_voices(statistics), voices.learned, commonness, rarity, *own)

    def take(self, rows: np.ndarray) -> Sides:
        return Sides._make(field[rows] for field in self)


def similarities(first: Sides, second: Sides) -> np.ndarray:
    """A row for each pair of rows, either of which may be a single one. The sides' order makes no difference.

    The columns are from all the statistics, from their voice axes, and twice from the learned embedding. A fault that
    the network never met moves both sides away from the cohort, which must not pass for a rare voice that they share.
    So in the last column rarity counts against the likeness.
    """
    commonness = (first.commonness + second.commonness) / 2
    statistics = np.vecdot(first.statistics, second.statistics) - commonness[:, 0]
    learned = np.vecdot(first.learned, second.learned) - commonness[:, 1]
    along_voices = np.vecdot(first.along_voices, second.along_voices)
    return np.column_stack([statistics, along_voices, learned, learned - first.rarity - second.rarity])


def conditions(first: Sides, second: Sides) -> np.ndarray:
    """As `similarities`: the bands that the sides have, their lengths, and the faults that they share."""
    one, other = (side.seconds[:, None] / (side.seconds[:, None] + _HALF_RELIABLE_SECONDS) for side in (first, second))
    least, most = (Measures._make(pick(first.measures, second.measures).T) for pick in (np.minimum, np.maximum))
    shared = least.steadiness - _USUAL_STEADINESS, _USUAL_CONTRAST - most.contrast, _USUAL_CREST - most.crest
    bands = first.is_wide & second.is_wide, first.is_wide | second.is_wide
    return np.column_stack([*bands, np.sqrt(one * other), *np.maximum(shared, 0)])


def relief(first: Sides, second: Sides) -> np.ndarray:
    """The share of the wariness that a trial is spared.

    A microphone that strangers share shows less in the telephone band, and where only one side is noisy or echoing.
    """
    one, other = (Measures._make(side.measures.T).decay for side in (first, second))
    is_dull, is_crisp = _DULL_DECAY - np.minimum(one, other), np.maximum(one, other) - _CRISP_DECAY
    apart = np.clip(is_dull / _DECAY_RAMP, 0, 1) * np.clip(is_crisp / _DECAY_RAMP, 0, 1)
    return np.maximum(_APART_RELIEF * apart, _NARROW_RELIEF * ~(first.is_wide & second.is_wide))
