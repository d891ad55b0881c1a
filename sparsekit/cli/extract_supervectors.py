"""Turn each utterance's features into a GMM supervector, in a Kaldi vector archive.

A supervector stacks sqrt(weight) * (MAP mean - UBM mean) / deviation, so its dot product is the linear GMM kernel.

e.g.: sparsekit extract-supervectors final.dubm scp:data/test/feats.scp ark,scp:vectors.ark,vectors.scp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import map_features
from sparsekit.gmm.adapt import RELEVANCE
from sparsekit.gmm.kaldi_files import read_gmm
from sparsekit.speaker.scorers import recording_supervector


def add_arguments(parser: Parser) -> None:
    parser.option("--relevance", RELEVANCE, "Frames that the UBM's mean counts for in MAP adaptation", minimum=1e-6)
    parser.positional("model-in", "The universal background model")
    parser.positional("feats-rspecifier", "The features")
    parser.positional("vectors-wspecifier", "Where the supervectors go")


def run(args: Args) -> None:
    ubm = read_gmm(args.model_in)
    map_features(
        args.feats_rspecifier,
        args.vectors_wspecifier,
        lambda _, features: recording_supervector(ubm, features, args.relevance),
    )
