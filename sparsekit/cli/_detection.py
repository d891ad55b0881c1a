"""What the binaries that measure scored trials share."""

import logging

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import located
from sparsekit.io.trials import read_labelled_scores, read_trial_scores, read_trials
from sparsekit.report.detection import DetCurve, RankedTrials

log = logging.getLogger(__name__)


def add_score_arguments(parser: Parser) -> None:
    parser.option("--trials", "", "Lines of 'a b target|nontarget' or '1|0 a b', each of which needs a score")
    parser.positional("scores-in", "Lines of 'score target|nontarget'; with --trials, 'a b score'")


def read_curve(args: Args) -> DetCurve:
    if args.trials:
        trials = read_trials(args.trials)
        scores, is_target = read_trial_scores(args.scores_in, trials), np.fromiter(trials.values(), bool)
    else:
        scores, is_target = read_labelled_scores(args.scores_in)
    with located(args.trials or args.scores_in):
        ranked = RankedTrials(scores, is_target)
    log.info("Read %d target and %d nontarget trials", ranked.num_targets, ranked.num_nontargets)
    return ranked.curve()
