"""Compute perceptual linear prediction cepstra, equal to Kaldi's.

e.g.: sparsekit compute-plp-feats scp:data/train/wav.scp ark,scp:plp.ark,plp.scp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._waves import add_front_end_arguments, run_front_end
from sparsekit.features.frontends import Plp


def add_arguments(parser: Parser) -> None:
    add_front_end_arguments(parser, Plp)


def run(args: Args) -> None:
    run_front_end(args, Plp)
