"""Which rows an experiment computes, and what they need."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sparsekit.choices import expand_all
from sparsekit.errors import SparsekitError
from sparsekit.units.settings import Settings
from sparsekit.units.streams import Stream
from sparsekit.units.systems.base import System
from sparsekit.units.systems.registry import BASELINE, BEST, SYSTEMS, Maker, components, outside_systems


class Condition(NamedTuple):
    """`training` is `clean`, or `multi` for the clean audio and a noisy copy."""

    training: str
    is_noisy: bool


CONDITIONS = {
    "clean": Condition("clean", False),
    "babble": Condition("clean", True),
    "babble_multi": Condition("multi", True),
}


class OwnFeatures(NamedTuple):
    script: str
    shift: float


@dataclass(frozen=True)
class Plan:
    """`asked_systems` and `asked_conditions` are names, `all`, or nothing for the default."""

    asked_systems: list[str]
    asked_conditions: list[str]
    settings: Settings
    trials: int = 1
    seed: int = 0
    own_features: dict[str, OwnFeatures] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := set(self.conditions) - CONDITIONS.keys():
            raise SparsekitError(f"there is no condition '{min(unknown)}'; choose from: {' '.join(CONDITIONS)}")
        if self.own_features and self.conditions != ["clean"]:
            raise SparsekitError("noise cannot be added to the features given with --feats; use --conditions clean")
        self.trained_systems  # noqa: B018 (an unknown name fails here)

    @cached_property
    def _makers(self) -> dict[str, Maker]:
        makers = dict(SYSTEMS)
        for name, own in self.own_features.items():
            rows = outside_systems(name, own.shift)
            if taken := rows.keys() & makers.keys():
                raise SparsekitError(f"--feats {name}: there is already a system '{min(taken)}'; choose another name")
            makers |= rows
        return makers

    @cached_property
    def systems(self) -> list[str]:
        asked = [*(self.asked_systems or [BASELINE, BEST]), *self.own_features]
        return expand_all("--systems", asked, self._makers)

    @cached_property
    def conditions(self) -> list[str]:
        return expand_all("--conditions", self.asked_conditions or ["clean"], CONDITIONS)

    @property
    def trainings(self) -> list[str]:
        return sorted({CONDITIONS[condition].training for condition in self.conditions})

    def components(self, name: str) -> dict[str, tuple[System, float]]:
        return components(name, self.settings, self._makers)

    @cached_property
    def trained_systems(self) -> dict[str, System]:
        """Those that have a model of their own. A fusion reuses theirs."""
        return {part: system for name in self.systems for part, (system, _) in self.components(name).items()}

    @property
    def streams(self) -> list[Stream]:
        return list(
            {stream.name: stream for system in self.trained_systems.values() for stream in system.streams}.values()
        )

    def noisy_sides(self) -> list[str]:
        """The sides of each fold that need a noisy copy."""
        is_tested = any(CONDITIONS[condition].is_noisy for condition in self.conditions)
        return ["test"] * is_tested + ["train"] * ("multi" in self.trainings)
