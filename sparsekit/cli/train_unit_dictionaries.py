"""Learn the dictionaries, or other front ends, of unit classifiers, for train-unit-model --parts-dir.

Jobs may share them out. Give both binaries the same options.

e.g.: sparsekit train-unit-dictionaries --systems=pca --job=1 --num-jobs=4 data/fold1/train exp/parts
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_step_arguments, run_step
from sparsekit.units.training import Trainer


def add_arguments(parser: Parser) -> None:
    add_step_arguments(parser)


def run(args: Args) -> None:
    run_step(args, Trainer.front_end_tasks)
