"""Puts the recipes in the wheel, for `sparsekit recipe`, without what running them left behind."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

RECIPE_FILES = ("egs/*/*.sh", "egs/*/RESULTS", "egs/*/conf/*", "egs/*/local/*", "steps/*.sh", "utils/*.sh")


class RecipesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            for file in (file for pattern in RECIPE_FILES for file in Path(self.root).glob(pattern)):
                build_data["force_include"][str(file)] = f"sparsekit/{file.relative_to(self.root).as_posix()}"
