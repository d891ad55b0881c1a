"""Print the equal error rate, in percent, of `score target|nontarget` lines, or of trials and their scores.

Unlike Kaldi's, it interpolates and moves tied scores together: if all scores are equal it is 50.

e.g.: sparsekit compute-eer --trials=data/trials exp/fused/original/scores
"""

import logging

from sparsekit.cli._detection import add_score_arguments, read_curve
from sparsekit.cli._options import Args, Parser

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    add_score_arguments(parser)


def run(args: Args) -> None:
    curve = read_curve(args)
    log.info("The equal error rate is %.4g%%, at the threshold %.7g", 100 * curve.eer(), curve.eer_threshold())
    print(f"{100 * curve.eer():.4g}")
