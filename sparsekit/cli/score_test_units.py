"""Score each test unit of an experiment under every class.

e.g.: sparsekit score-test-units --systems="mfcc pca" data/all exp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of
from sparsekit.units.experiment import run_share


def add_arguments(parser: Parser) -> None:
    add_experiment_arguments(parser)


def run(args: Args) -> None:
    run_share(experiment_of(args).scoring_tasks(), args.job, args.num_jobs)
