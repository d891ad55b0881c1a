"""A trained unit classifier, with its calibration and its detector of unknown sounds, and its model file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError, located
from sparsekit.io.labels import UNKNOWN
from sparsekit.io.models import Arrays, nest, read_model, write_model
from sparsekit.io.streams import PathLike
from sparsekit.linear.optimisers import softmax
from sparsekit.units.calibration import fit_inverse_temperature
from sparsekit.units.data import Units, units_of_clips
from sparsekit.units.detector import Detector
from sparsekit.units.detector_training import train_detector
from sparsekit.units.settings import Settings
from sparsekit.units.streams import EncoderStream
from sparsekit.units.systems.registry import components
from sparsekit.units.training import Component, PartsFolder, Seed, Trainer

KIND, VERSION = "unit-classifier", 2


@dataclass(frozen=True)
class Classifier:
    """`counts` holds each class's number of training units.

    `inverse_temperature` scales the evidence into log probabilities, and is None for an uncalibrated model. If `trims`,
    a whole clip loses the quiet around its speech before it is labelled. Without a `detector`, every unit gets a class.
    """

    name: str
    settings: Settings
    rate: int
    classes: list[Any]
    counts: np.ndarray
    trained: dict[str, Component]
    inverse_temperature: float | None = None
    trims: bool = False
    detector: Detector | None = None

    @classmethod
    def train(
        cls,
        name: str,
        settings: Settings,
        units: Units,
        classes: list[Any],
        *,
        seed: Seed = (0,),
        calibrate: bool = False,
        unknown: bool = False,
        trims: bool = False,
        folder: PartsFolder | None = None,
        background: Iterable[Iterable[np.ndarray]] = (),
    ) -> Classifier:
        """Train the system `name`, reusing any of its pieces that jobs have left in `folder`.

        `background` streams recordings that hold none of the classes, each in blocks at the units' rate.
        """
        if len(classes) < 2 and not unknown:
            raise SparsekitError(f"the only class is '{classes[0]}'; give two classes or more, or pass --unknown=true")

        def trained_on(units: Units, folder: PartsFolder | None = None) -> Classifier:
            chosen = components(name, settings).items() if len(classes) > 1 else ()
            trainers = {part: (Trainer(part, system, units, seed, folder), weight) for part, (system, weight) in chosen}
            trained = {part: trainer.train(weight) for part, (trainer, weight) in trainers.items()}
            return cls(name, settings, units.rate, classes, np.bincount(units.labels), trained, trims=trims)

        model = trained_on(units, folder)
        if calibrate:
            factor = fit_inverse_temperature(units, lambda train, test: trained_on(train).evidence(test))
            model = replace(model, inverse_temperature=factor)
        if unknown:
            encoder, rng = settings.loaded_encoder, np.random.default_rng(seed)
            negatives = (codes for blocks in background for codes in encoder.codes(blocks, units.rate))
            model = replace(model, detector=train_detector(encoder, units, classes, negatives, rng))
        return model

    @property
    def trimming_encoder(self) -> Encoder | None:
        return self.settings.loaded_encoder if self.trims else None

    def evidence(self, units: Units) -> np.ndarray:
        """The components' weighted sum, of shape (units, classes)."""
        total = np.zeros((len(units), len(self.counts)))
        for name, component in self.trained.items():
            total += component.evidence(units, self.counts)
            if not np.isfinite(total).all():
                raise SparsekitError(f"{name} gave scores that are not finite; check the features")
        return total

    def probabilities(self, units: Units) -> np.ndarray:
        """Of shape (units, classes), given that each unit is one of the classes."""
        return softmax((self.inverse_temperature or 1) * self.evidence(units))

    def decide(self, units: Units, probabilities: np.ndarray, *, unknown: bool) -> list[tuple[Any, float]]:
        """Each unit's label and its probability. With `unknown` and a detector, the label may be `UNKNOWN`."""
        best = probabilities.argmax(axis=1)
        known = self.detector.confidences(units, best) if unknown and self.detector else np.ones(len(units))
        if len(self.classes) == 1:  # then the only question is whether it is that class
            probabilities = known[:, None]
        return [
            (self.classes[number], float(row[number])) if chance >= 0.5 else (UNKNOWN, 1 - float(chance))
            for number, row, chance in zip(best, probabilities, known, strict=True)
        ]

    def write(self, path: PathLike) -> None:
        """The file holds the encoder's weights if the model uses them, so it does not depend on those that ship."""
        header = {
            "system": self.name,
            "settings": self.settings.plain(),
            "sample_rate": self.rate,
            "classes": self.classes,
            "counts": self.counts.tolist(),
            "sharpness": self.inverse_temperature,
            "trims": self.trims,
            "components": {name: [each.weight, len(each.front_ends)] for name, each in self.trained.items()},
        }
        groups = {f"{name}/final": each.arrays for name, each in self.trained.items()}
        for name, each in self.trained.items():
            groups |= {f"{name}/dictionary{part}": arrays for part, arrays in enumerate(each.front_ends)}
        streams = (stream for each in self.trained.values() for stream in each.system.streams)
        if self.trims or self.detector or any(isinstance(stream, EncoderStream) for stream in streams):
            header["encoder"], groups["@encoder"] = self.settings.loaded_encoder.without_background().to_parts()
        if self.detector:
            groups["@detector"] = self.detector.arrays
        write_model(path, KIND, VERSION, header, nest(groups))

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Version 1 is version 2 with no encoder, trimming or detector."""
        _, header, arrays = read_model(path, KIND, VERSION)
        with located(path):
            try:
                model = cls._from_parts(header, arrays)
                if not model.settings.own_features:  # arrays that do not fit fail here, not amid the user's data
                    probe = units_of_clips([np.zeros(800, np.float32)], model.rate)
                    model.decide(probe, model.probabilities(probe).reshape(1, len(model.classes)), unknown=True)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise SparsekitError(f"is damaged ({error}); train it again") from None
        return model

    @classmethod
    def _from_parts(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        settings, trained = Settings(**header["settings"]), {}
        if "encoder" in header:
            settings = replace(settings, encoder=Encoder.from_parts(header["encoder"], arrays.under("@encoder")))
        for name, (weight, count) in header["components"].items():
            front_ends = [arrays.under(f"{name}/dictionary{part}") for part in range(min(count, len(arrays)))]
            trained[name] = Component(
                components(name, settings)[name][0], weight, front_ends, arrays.under(f"{name}/final")
            )
        detector = Detector(settings.loaded_encoder, found) if (found := arrays.under("@detector")) else None
        return cls(
            name=header["system"],
            settings=settings,
            rate=header["sample_rate"],
            classes=header["classes"],
            counts=np.array(header["counts"]),
            trained=trained,
            inverse_temperature=header["sharpness"],
            trims=header.get("trims", False),
            detector=detector,
        )
