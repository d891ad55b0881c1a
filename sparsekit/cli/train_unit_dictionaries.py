"""Learn the dictionaries of a unit experiment, for each system, fold and class.

e.g.: sparsekit train-unit-dictionaries --systems="mfcc pca" data/all exp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of
from sparsekit.units.experiment import run_share


def add_arguments(parser: Parser) -> None:
    add_experiment_arguments(parser)


def run(args: Args) -> None:
    run_share(experiment_of(args).dictionary_tasks(), args.job, args.num_jobs)
