"""The one training driver, for the recipes, the binaries and the estimators.

A system trains in three steps: its front ends (such as dictionaries), its parts (such as a class's HMM), and their
combination. Within a step the pieces are independent, so jobs may compute them ahead and leave them in a folder.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.io.models import Arrays, read_model, write_model
from sparsekit.units.data import Units
from sparsekit.units.systems.base import Model, System

log = logging.getLogger(__name__)

KIND, VERSION = "unit-part", 1
_SHOTS_STEP, _FRONT_END_STEP, _PART_STEP = range(3)

Seed = Sequence[int]  # NumPy's entropy; the recipes give their seed, the trial and the fold


class Component(NamedTuple):
    """A trained system, and its weight in a fusion."""

    system: System
    weight: float
    front_ends: list[Arrays]
    arrays: Arrays

    def evidence(self, units: Units, counts: np.ndarray) -> np.ndarray:
        scores = self.system.score(Model(self.front_ends.__getitem__, self.arrays, counts), units)
        return self.weight * self.system.evidence(scores, units)


class PartsFolder(NamedTuple):
    """Where jobs leave pieces, in a subfolder for each system. `fingerprint` tells these streams' data from others."""

    path: Path
    fingerprint: Callable[[System], str]


def draw_shots(units: Units, shots: int, seed: Seed) -> Units:
    """At most `shots` units of each class, chosen at random."""
    order = np.random.default_rng([*seed, _SHOTS_STEP]).permutation(len(units))
    chosen = [order[units.labels[order] == label][:shots] for label in range(units.num_classes)]
    return units[np.sort(np.concatenate(chosen))]


class Trainer:
    """Trains one system. Each piece has its own random generator, so the result is the same whoever computes it.

    A piece in `folder` is used only if it was made from the same units, features, settings and seed.
    """

    def __init__(self, name: str, system: System, units: Units, seed: Seed, folder: PartsFolder | None = None) -> None:
        system.check(units.rate)
        self._name, self._system, self._units, self._seed, self._folder = name, system, units, seed, folder
        self._front_ends: dict[int, Arrays] = {}

    def front_ends(self) -> list[Arrays]:
        return [self._front_end(number) for number in range(self._system.count_front_ends(self._units))]

    def train(self, weight: float = 1.0) -> Component:
        arrays = self._piece("final", lambda: self._system.combine(self._units, self._part))
        if self._folder and not self._path("final").exists():  # a fusion of this system then need not train it again
            self._store("final", lambda: arrays)
        return Component(self._system, weight, self.front_ends(), arrays)

    def front_end_tasks(self) -> Iterator[Callable[[], None]]:
        """Each computes one front end into the folder."""
        for number in range(self._system.count_front_ends(self._units)):
            yield partial(self._store, f"dictionary.{number + 1}", partial(self._fit_front_end, number))

    def part_tasks(self) -> Iterator[Callable[[], None]]:
        """Each computes one part into the folder."""
        for number in range(self._system.count_parts(self._units)):
            yield partial(self._store, f"part.{number + 1}", partial(self._train_part, number))

    def _fit_front_end(self, number: int) -> Arrays:
        return self._system.fit_front_end(self._units, number, self._rng(_FRONT_END_STEP, number))

    def _train_part(self, number: int) -> Arrays:
        return self._system.train_part(self._units, self._front_end, number, self._rng(_PART_STEP, number))

    def _rng(self, step: int, number: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, step, number])

    def _front_end(self, number: int) -> Arrays:
        if number not in self._front_ends:
            self._front_ends[number] = self._piece(f"dictionary.{number + 1}", partial(self._fit_front_end, number))
        return self._front_ends[number]

    def _part(self, number: int) -> Arrays:
        return self._piece(f"part.{number + 1}", partial(self._train_part, number))

    def _piece(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        if self._folder and self._path(name).exists():
            _, header, arrays = read_model(self._path(name), KIND, VERSION)
            if header.get("signature") == self._signature:
                return arrays
            log.info("%s: was made from other data or settings, so it is not used", self._path(name))
        return compute()

    def _store(self, name: str, compute: Callable[[], Arrays]) -> None:
        log.info("%s: %s", self._name, name)
        write_model(self._path(name), KIND, VERSION, {"system": self._name, "signature": self._signature}, compute())

    def _path(self, name: str) -> Path:
        assert self._folder
        return self._folder.path / self._name / f"{name}.npz"

    @cached_property
    def _signature(self) -> str:
        assert self._folder
        units, system = self._units, self._system
        streams = [stream.name for stream in system.streams]
        described = [
            self._name,
            system.settings.plain(),
            streams,
            self._seed,
            units.rate,
            self._folder.fingerprint(system),
        ]
        digest = hashlib.sha256(json.dumps(described).encode())
        for column in (units.recordings, units.starts, units.ends, units.labels, units.speakers):
            digest.update(column.tobytes())
        return digest.hexdigest()[:16]
