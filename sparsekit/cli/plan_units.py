"""Check the options of a unit experiment, and print what its rows need, one `name value` a line. Recipes call this.

e.g.: sparsekit plan-units --systems="mfcc pca" --conditions=all
"""

import dataclasses

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_plan_arguments, plan_of


def add_arguments(parser: Parser) -> None:
    add_plan_arguments(parser)


def run(args: Args) -> None:
    plan = plan_of(args)
    print("systems", *plan.systems)
    print("trained", *plan.trained_systems)
    print("conditions", *plan.conditions)
    print("trainings", *plan.trainings)
    print("features", *(stream.name for stream in plan.streams), *(f"noisy_{side}" for side in plan.noisy_sides()))
    for own in plan.own_features.values():
        print("script", own.script)
    for name, value in dataclasses.asdict(plan.settings).items():
        print("setting", f"{name}={value}")
