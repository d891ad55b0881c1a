"""Accumulate the statistics for one pass of EM on a diagonal GMM.

e.g.: sparsekit gmm-global-acc-stats 0.dubm scp:data/train/split4/1/feats.scp 0.1.acc
"""

import logging

from sparsekit.cli._gmm import add_update_flags, nonempty_features, update_flags
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally
from sparsekit.errors import SparsekitError, located
from sparsekit.gmm.kaldi_files import read_gmm, read_selection, write_stats
from sparsekit.gmm.stats import Accumulator
from sparsekit.io.objects import read_vector
from sparsekit.io.tables import RandomAccessTable

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--binary", True, "Write the statistics in binary")
    parser.option("--gselect", "", "Rspecifier of the Gaussians that each frame may use, from Kaldi's gmm-gselect")
    parser.option("--weights", "", "Rspecifier of a weight for each frame")
    add_update_flags(parser)
    parser.positional("model-in", "The GMM")
    parser.positional("feats-rspecifier", "The features")
    parser.positional("stats-out", "The statistics, in Kaldi's format")


def run(args: Args) -> None:
    flags = update_flags(args)
    accumulator = Accumulator(read_gmm(args.model_in))
    weights = RandomAccessTable(args.weights, read_vector) if args.weights else None
    selections = RandomAccessTable(args.gselect, read_selection) if args.gselect else None
    for key, features in nonempty_features(args.feats_rspecifier, Tally()):
        with located(f"{args.feats_rspecifier}: {key}"):
            accumulator.add(features, weights[key] if weights else None, selections[key] if selections else None)
    stats = accumulator.stats()
    frames = stats.counts.sum()
    if not abs(accumulator.log_likelihood) < float("inf"):
        raise SparsekitError(f"{args.feats_rspecifier}: holds values too large for {args.model_in}; check the features")
    write_stats(args.stats_out, stats, flags, binary=args.binary)
    log.info("Log-likelihood is %.5f a frame, over %.0f frames", accumulator.log_likelihood / (frames or 1), frames)
