"""Compute the pretrained encoder's features, frame for frame with compute-mfcc-feats. Needs no model and no labels.

It takes the options and the mfcc.conf of compute-mfcc-feats, and audio at any rate. Those options decide where the
frames lie, and the first value is MFCC's own, for compute-vad. --num-ceps is the number of values, by default 20.

e.g.: sparsekit compute-sparse-feats --config=conf/mfcc.conf scp:data/train/wav.scp ark,scp:feats.ark,feats.scp
"""

import functools

from sparsekit.cli._extractors import extractor_of
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._waves import add_front_end_arguments, run_warped
from sparsekit.encoder.extractor import OUTPUTS, OUTPUTS_HELP
from sparsekit.encoder.extractor_file import read_encoded
from sparsekit.encoder.model import DEFAULT
from sparsekit.features.frontends import Mfcc


def add_arguments(parser: Parser) -> None:
    parser.option("--output", OUTPUTS[0], OUTPUTS_HELP, choices=OUTPUTS)
    parser.option("--model", DEFAULT, "An encoder from export-encoder, or an extractor from train-sparse-extractor")
    add_front_end_arguments(parser, Mfcc)


def run(args: Args) -> None:
    model, args.allow_downsample, args.allow_upsample = read_encoded(args.model), True, True
    extractor = functools.partial(extractor_of, model, args.model, args, args.output)
    rate = extractor(args.vtln_warp).front_end.sample_frequency
    args = Args(**vars(args) | {"sample_frequency": rate})
    run_warped(args, lambda warp: functools.partial(extractor(warp).compute_many, output=args.output))
