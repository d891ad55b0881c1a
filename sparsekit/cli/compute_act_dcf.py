"""Print the actual normalised detection cost: that of deciding on log-likelihood ratios at the Bayes threshold.

e.g.: sparsekit compute-act-dcf --p-target=0.05 --trials=data/trials exp/fused/original/scores
"""

import logging

from sparsekit.cli._detection import add_score_arguments, read_curve
from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.report.detection import DetectionCost

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.options_of(DetectionCost)
    add_score_arguments(parser)


def run(args: Args) -> None:
    cost = settings_from(args, DetectionCost)
    log.info("The threshold is %.4g, for %s", cost.bayes_threshold, cost)
    print(f"{read_curve(args).actual_dcf(cost):.4f}")
