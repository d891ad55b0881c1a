"""What a unit classifier is. Its work comes in parts that do not depend on each other, so that jobs can share them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.io.models import Arrays, nest
from sparsekit.units.data import Units
from sparsekit.units.settings import Settings
from sparsekit.units.streams import Stream

SHARD_SECONDS = 1000  # of speech in one part of an LDA's statistics
Parts = Callable[[int], Arrays]  # gives a stage's result by its number, loading it if need be


class Model(NamedTuple):
    """A trained system. `counts` holds each class's number of training units."""

    front_ends: Parts
    arrays: Arrays
    counts: np.ndarray


class Picture(NamedTuple):
    """Some of a system's atoms, and one unit's frames with their codes."""

    atoms: np.ndarray | None
    about_atoms: str
    frames: np.ndarray
    about_frames: str
    codes: np.ndarray


@dataclass(frozen=True)
class System:
    """Features plus a classifier. In training units, every label from 0 to the largest occurs.

    A front end is what is learned between the streams and the classifier, such as a dictionary.
    """

    settings: Settings

    @property
    def streams(self) -> list[Stream]:
        raise NotImplementedError

    def check(self, rate: int) -> None:
        """Refuse settings that cannot work, before any work is done."""
        for stream in self.streams:
            stream.framing(rate)

    @property
    def has_front_ends(self) -> bool:
        return type(self).fit_front_end is not System.fit_front_end

    def count_front_ends(self, train: Units) -> int:
        return 0

    def fit_front_end(self, train: Units, part: int, rng: np.random.Generator) -> Arrays:
        raise NotImplementedError

    def count_parts(self, train: Units) -> int:
        return train.num_classes

    def train_part(self, train: Units, front_ends: Parts, part: int, rng: np.random.Generator) -> Arrays:
        raise NotImplementedError

    def combine(self, train: Units, parts: Parts) -> Arrays:
        """Make the classifier from the trained parts. By default they are just kept, under their numbers."""
        return nest({str(part): parts(part) for part in range(self.count_parts(train))})

    def score(self, model: Model, units: Units) -> np.ndarray:
        """Scores (units, classes) whose largest decides: log posteriors up to a constant, where the system has them."""
        raise NotImplementedError

    def evidence(self, scores: np.ndarray, units: Units) -> np.ndarray:
        """The scores on a scale that does not grow with a unit's length, for fusing and calibrating."""
        return scores

    def picture(self, front_ends: Parts, unit: Units) -> Picture | None:
        """What the report shows of the system, for one unit of the first class."""
        return None


@dataclass(frozen=True)
class Fusion:
    """A weighted sum of other systems' evidence."""

    weights: dict[str, float]
