"""Sum and join the trained parts of a unit experiment into one model for each system and fold.

e.g.: sparsekit combine-unit-parts --systems="mfcc pca" data/all exp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of
from sparsekit.units.experiment import run_share


def add_arguments(parser: Parser) -> None:
    add_experiment_arguments(parser)


def run(args: Args) -> None:
    run_share(experiment_of(args).model_tasks(), args.job, args.num_jobs)
