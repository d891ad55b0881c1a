"""Check the options of a unit experiment, and print what its rows need, one `name value` a line. Recipes call this.

e.g.: sparsekit plan-units --systems="mfcc pca" --conditions=all
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_settings_arguments, add_systems_argument, own_features_of, plan_of
from sparsekit.units.plan import CONDITIONS


def add_arguments(parser: Parser) -> None:
    add_systems_argument(parser)
    parser.option("--conditions", "", f"Conditions, or all; by default clean. From: {' '.join(CONDITIONS)}")
    add_settings_arguments(parser)


def run(args: Args) -> None:
    plan = plan_of(args)
    print("systems", *plan.systems)
    print("with_front_ends", *(name for name, system in plan.trained_systems.items() if system.has_front_ends))
    print("conditions", *plan.conditions)
    print("trainings", *plan.trainings)
    print("features", *(stream.name for stream in plan.streams))
    for own in own_features_of(args).values():
        print("script", own.script)
    for name, value in plan.settings.plain().items():
        if name != "own_features":
            print("setting", f"{name}={value}")
