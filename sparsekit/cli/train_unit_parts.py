"""Train the parts of unit classifiers, for train-unit-model --parts-dir: HMMs and SVMs by class, LDA by speakers.

Jobs may share them out. Run train-unit-dictionaries first, and give all three binaries the same options.

e.g.: sparsekit train-unit-parts --systems=pca --job=1 --num-jobs=4 data/fold1/train exp/parts
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_step_arguments, run_step
from sparsekit.units.training import Trainer


def add_arguments(parser: Parser) -> None:
    add_step_arguments(parser)


def run(args: Args) -> None:
    run_step(args, Trainer.part_tasks)
