"""Which rows an experiment computes, and what they need."""

from dataclasses import dataclass
from functools import cached_property

from sparsekit.choices import expand_all
from sparsekit.errors import SparsekitError
from sparsekit.units.settings import Settings
from sparsekit.units.streams import Stream
from sparsekit.units.systems.base import System
from sparsekit.units.systems.registry import BASELINE, BEST, components, makers_for

# Each condition's training: `clean`, or `multi` for the clean audio and a noisy copy. All but the first test in noise.
CONDITIONS = {"clean": "clean", "babble": "clean", "babble_multi": "multi"}


@dataclass(frozen=True)
class Plan:
    """`asked_systems` and `asked_conditions` are names, `all`, or nothing for the default."""

    asked_systems: list[str]
    asked_conditions: list[str]
    settings: Settings

    def __post_init__(self) -> None:
        if unknown := set(self.conditions) - CONDITIONS.keys():
            raise SparsekitError(f"there is no condition '{min(unknown)}'; choose from: {' '.join(CONDITIONS)}")
        if self.settings.own_features and self.conditions != ["clean"]:
            raise SparsekitError("noise cannot be added to the features given with --feats; use --conditions clean")
        self.trained_systems  # noqa: B018 (an unknown name fails here)

    @cached_property
    def systems(self) -> list[str]:
        asked = [*(self.asked_systems or [BASELINE, BEST]), *self.settings.own_features]
        return expand_all("--systems", asked, makers_for(self.settings))

    @cached_property
    def conditions(self) -> list[str]:
        return expand_all("--conditions", self.asked_conditions or ["clean"], CONDITIONS)

    @property
    def trainings(self) -> list[str]:
        return sorted({CONDITIONS[condition] for condition in self.conditions})

    @cached_property
    def trained_systems(self) -> dict[str, System]:
        """Those that have arrays of their own. A fusion reuses theirs."""
        return {part: system for name in self.systems for part, (system, _) in components(name, self.settings).items()}

    @property
    def streams(self) -> list[Stream]:
        by_name = {stream.name: stream for system in self.trained_systems.values() for stream in system.streams}
        return list(by_name.values())
