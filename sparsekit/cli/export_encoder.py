"""Turn a finished checkpoint into an encoder: 8-bit weights, and the maps from its layers.

e.g.: sparsekit export-encoder exp/checkpoint.npz exp/targets exp/labels exp/encoder.npz
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.data.pretraining import read_sounds
from sparsekit.encoder.export import with_heads
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.shards import read_shards
from sparsekit.encoder.training import read_checkpoint


def add_arguments(parser: Parser) -> None:
    parser.option("--mean-with", "", "An encoder that the training started from, whose weights to average with")
    parser.option("--noises", "", "Rspecifier of recorded noise, to learn as no speech beside made-up sounds")
    parser.positional("checkpoint", "What train-encoder wrote")
    parser.positional("targets-dir", "What compute-teacher-targets wrote")
    parser.positional("labels-dir", "What label-phones wrote")
    parser.positional("encoder-out", "The file to write")


def run(args: Args) -> None:
    architecture, weights = read_checkpoint(Path(args.checkpoint))
    if args.mean_with:  # a short training forgets some of what a long one taught; the mean keeps both
        earlier = Encoder.read(args.mean_with).weights_for(architecture)
        weights |= {name: (weights[name] + weight) / 2 for name, weight in earlier.items()}
    encoder = Encoder.from_weights(architecture, weights)
    clips = read_shards(Path(args.targets_dir), Path(args.labels_dir))
    with_heads(encoder, clips, read_sounds(args.noises)).write(args.encoder_out)
