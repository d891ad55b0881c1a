"""Compute the pretrained encoder's features, frame for frame with compute-mfcc-feats. Needs no model and no labels.

It takes the options and the mfcc.conf of compute-mfcc-feats, and audio at any rate. Those options decide where the
frames lie; the others, such as --num-ceps, change only the MFCC of --output=pasted.

e.g.: sparsekit compute-sparse-feats --config=conf/mfcc.conf scp:data/train/wav.scp ark,scp:feats.ark,feats.scp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._waves import add_front_end_arguments, run_front_end
from sparsekit.encoder.extractor import OUTPUTS, OUTPUTS_HELP, SparseFrontEnd
from sparsekit.encoder.extractor_file import read_encoder
from sparsekit.encoder.model import DEFAULT
from sparsekit.features.frontends import Mfcc


def add_arguments(parser: Parser) -> None:
    parser.option("--output", OUTPUTS[0], OUTPUTS_HELP, choices=OUTPUTS)
    parser.option("--model", DEFAULT, "An encoder from export-encoder, or an extractor from train-sparse-extractor")
    add_front_end_arguments(parser, Mfcc)


def run(args: Args) -> None:
    args.encoder, args.allow_downsample, args.allow_upsample = read_encoder(args.model), True, True
    run_front_end(args, SparseFrontEnd)
