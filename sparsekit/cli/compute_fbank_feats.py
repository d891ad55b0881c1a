"""Compute log mel band energies, equal to Kaldi's.

e.g.: sparsekit compute-fbank-feats scp:data/train/wav.scp ark,scp:fbank.ark,fbank.scp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._waves import add_front_end_arguments, run_front_end
from sparsekit.features.frontends import Fbank


def add_arguments(parser: Parser) -> None:
    add_front_end_arguments(parser, Fbank)


def run(args: Args) -> None:
    run_front_end(args, Fbank)
