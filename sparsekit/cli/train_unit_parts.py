"""Train the parts of a unit experiment's classifiers: HMMs and SVMs by class, LDA statistics by speakers.

e.g.: sparsekit train-unit-parts --systems="mfcc pca" data/all exp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of
from sparsekit.units.experiment import run_share


def add_arguments(parser: Parser) -> None:
    add_experiment_arguments(parser)


def run(args: Args) -> None:
    run_share(experiment_of(args).part_tasks(), args.job, args.num_jobs)
