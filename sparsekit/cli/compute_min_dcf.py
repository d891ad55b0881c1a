"""Print the least normalised detection cost of `score target|nontarget` lines, or of trials and their scores.

e.g.: sparsekit compute-min-dcf --p-target=0.05 --trials=data/trials exp/fused/original/scores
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
    value = read_curve(args).min_dcf(cost)
    log.info("minDCF is %.4f, with %s", value, cost)
    print(f"{value:.4f}")
