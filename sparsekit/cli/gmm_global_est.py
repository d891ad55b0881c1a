"""Re-estimate a diagonal GMM from accumulated statistics.

e.g.: sparsekit gmm-global-est 0.dubm 0.acc 1.dubm
"""

import logging

import numpy as np

from sparsekit.cli._gmm import add_update_flags, update_flags
from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.errors import SparsekitError, located
from sparsekit.gmm.kaldi_files import read_gmm, read_stats, write_gmm
from sparsekit.gmm.train import MStep, split

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--binary", True, "Write the model in binary")
    parser.option("--mix-up", 0, "Split Gaussians afterwards, until there are this many", minimum=0)
    parser.option("--perturb-factor", 0.01, "How far the halves of a split Gaussian move, in standard deviations")
    add_update_flags(parser)
    parser.options_of(MStep)
    parser.positional("model-in", "The GMM that the statistics were accumulated with")
    parser.positional("stats-in", "The statistics")
    parser.positional("model-out", "The new GMM")


def run(args: Args) -> None:
    flags = update_flags(args)
    old = read_gmm(args.model_in)
    stats, held = read_stats(args.stats_in)
    with located(args.stats_in):
        if set(flags) - set(held):
            raise SparsekitError(f"holds statistics for '{held}', not '{flags}'; pass --update-flags={held}")
        gmm = settings_from(args, MStep)(old, stats, flags)
    if gmm.num_components < old.num_components:
        log.warning("Removed %d Gaussians that had too few frames", old.num_components - gmm.num_components)
    gmm = split(gmm, args.mix_up, np.random.default_rng(0), args.perturb_factor)
    write_gmm(args.model_out, gmm, binary=args.binary)
    log.info("Estimated %d Gaussians from %.0f frames", gmm.num_components, stats.counts.sum())
