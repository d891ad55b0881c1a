"""Print Cllr: the cost, in bits, of taking the scores as natural log-likelihood ratios.

It is 0 for perfect scores and 1 for scores that say nothing. Unlike the EER, it rises if they are badly calibrated.

e.g.: sparsekit compute-cllr --trials=data/trials exp/fused/original/scores
"""

from sparsekit.cli._detection import add_score_arguments, read_curve
from sparsekit.cli._options import Args, Parser


def add_arguments(parser: Parser) -> None:
    add_score_arguments(parser)


def run(args: Args) -> None:
    print(f"{read_curve(args).cllr():.4f}")
