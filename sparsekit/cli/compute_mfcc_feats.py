"""Compute mel-frequency cepstral coefficients, equal to Kaldi's.

e.g.: sparsekit compute-mfcc-feats scp:data/train/wav.scp ark,scp:mfcc.ark,mfcc.scp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._waves import add_front_end_arguments, run_front_end
from sparsekit.features.frontends import Mfcc


def add_arguments(parser: Parser) -> None:
    add_front_end_arguments(parser, Mfcc)


def run(args: Args) -> None:
    run_front_end(args, Mfcc)
