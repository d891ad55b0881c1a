"""A system trained on all the data, with calibrated probabilities, and its model file."""

import dataclasses
import functools
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sparsekit.errors import SparsekitError, located
from sparsekit.io.models import Arrays, nest, read_model, write_model
from sparsekit.io.streams import PathLike
from sparsekit.linear.optimisers import softmax
from sparsekit.units.data import Units, units_of_waveforms
from sparsekit.units.settings import Settings
from sparsekit.units.systems.base import DICTIONARY_STEP, TRAINING_STEP, Model, System, part_rng
from sparsekit.units.systems.registry import components

KIND, VERSION = "unit-classifier", 1
CALIBRATION_FOLDS = 4
CALIBRATION_UNITS = 300  # folds are held out in turn until this many units are scored


class Component(NamedTuple):
    system: System
    weight: float
    dictionaries: list[Arrays]
    arrays: Arrays


def learn_dictionaries(system: System, units: Units, seed: int) -> list[Arrays]:
    parts = range(system.count_dictionaries(units))
    return [system.learn_dictionary(units, part, part_rng(seed, DICTIONARY_STEP, part)) for part in parts]


def _train(name: str, settings: Settings, units: Units, seed: int) -> dict[str, Component]:
    trained, chosen = {}, components(name, settings)
    for system, _ in chosen.values():
        system.check(units.rate)
    for part_name, (system, weight) in chosen.items():
        dictionaries = learn_dictionaries(system, units, seed)
        train_part = functools.partial(_train_part, system, units, dictionaries, seed)
        trained[part_name] = Component(system, weight, dictionaries, system.combine(units, train_part))
    return trained


def _train_part(system: System, units: Units, dictionaries: list[Arrays], seed: int, part: int) -> Arrays:
    return system.train_part(units, dictionaries.__getitem__, part, part_rng(seed, TRAINING_STEP, part))


def _evidence(trained: dict[str, Component], counts: np.ndarray, units: Units) -> np.ndarray:
    total = np.zeros((len(units), len(counts)))
    for system, weight, dictionaries, arrays in trained.values():
        total += weight * system.evidence(system.score(Model(dictionaries.__getitem__, arrays, counts), units), units)
    return total


def _calibrate(name: str, settings: Settings, units: Units, seed: int) -> float:
    """The factor on the evidence that best predicts held-out speakers, or held-out units if there is one speaker."""
    groups = np.unique(units.speakers, return_inverse=True)[1]
    if groups.max() + 1 in (1, len(units)):  # deal each class out in turn
        groups = np.argsort(np.argsort(units.labels, kind="stable"))
    cases: list[tuple[np.ndarray, np.ndarray]] = []
    for fold in range(CALIBRATION_FOLDS):
        is_held = groups % CALIBRATION_FOLDS == fold
        known, labels = np.unique(units.labels[~is_held], return_inverse=True)
        held = units[is_held & np.isin(units.labels, known)]
        if len(known) > 1 and len(held) and sum(len(truth) for _, truth in cases) < CALIBRATION_UNITS:
            trained = _train(name, settings, replace(units[~is_held], labels=labels), seed)
            cases.append((_evidence(trained, np.bincount(labels), held), np.searchsorted(known, held.labels)))
    if not cases:
        raise SparsekitError("too few units are left to calibrate on; give each class units by two speakers or more")
    doubt = 1 / (2 + sum(len(truth) for _, truth in cases))  # as Platt does, so that no errors is not certainty

    def loss(factor: float) -> float:
        logs = [(np.log(softmax(factor * evidence)), truth) for evidence, truth in cases]
        return -sum((1 - doubt) * p[np.arange(len(p)), truth].sum() + doubt * p.mean(axis=1).sum() for p, truth in logs)

    return min(np.geomspace(1e-4, 1e2, 300).tolist(), key=loss)


@dataclass(frozen=True)
class Classifier:
    """`sharpness` scales the evidence into log probabilities; it is None for an uncalibrated model."""

    name: str
    settings: Settings
    rate: int
    classes: list[str]
    counts: np.ndarray
    trained: dict[str, Component]
    sharpness: float | None

    @classmethod
    def train(
        cls, name: str, settings: Settings, units: Units, classes: list[str], *, seed: int = 0, calibrate: bool = True
    ) -> Self:
        if len(classes) < 2:
            raise SparsekitError(f"the only class is '{classes[0]}'; give units of two classes or more")
        sharpness = _calibrate(name, settings, units, seed) if calibrate else None
        return cls(
            name,
            settings,
            units.rate,
            classes,
            np.bincount(units.labels),
            _train(name, settings, units, seed),
            sharpness,
        )

    def probabilities(self, units: Units) -> np.ndarray:
        """Of shape (units, classes)."""
        return softmax((self.sharpness or 1) * _evidence(self.trained, self.counts, units))

    def write(self, path: PathLike) -> None:
        header = {
            "system": self.name,
            "settings": dataclasses.asdict(self.settings),
            "sample_rate": self.rate,
            "classes": self.classes,
            "counts": self.counts.tolist(),
            "sharpness": self.sharpness,
            "components": {name: [each.weight, len(each.dictionaries)] for name, each in self.trained.items()},
        }
        groups = {f"{name}/final": each.arrays for name, each in self.trained.items()}
        for name, each in self.trained.items():
            groups |= {f"{name}/dictionary{part}": arrays for part, arrays in enumerate(each.dictionaries)}
        write_model(path, KIND, VERSION, header, nest(groups))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        _, header, arrays = read_model(path, KIND, VERSION)
        with located(path):
            try:
                settings, trained = Settings(**header["settings"]), {}
                for name, (weight, count) in header["components"].items():
                    dictionaries = [arrays.under(f"{name}/dictionary{part}") for part in range(min(count, len(arrays)))]
                    system = components(name, settings)[name][0]
                    trained[name] = Component(system, weight, dictionaries, arrays.under(f"{name}/final"))
                rate, classes, counts = header["sample_rate"], header["classes"], np.array(header["counts"])
                model = cls(header["system"], settings, rate, classes, counts, trained, header["sharpness"])
                # Arrays that do not fit each other fail here, and not in the middle of the user's data.
                model.probabilities(units_of_waveforms([np.zeros(800)], rate, rate)).reshape(len(classes))
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise SparsekitError(f"is damaged ({error}); train it again") from None
        return model
