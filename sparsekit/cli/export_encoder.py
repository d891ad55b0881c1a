"""Turn a finished checkpoint into an encoder: 8-bit weights, and the maps from its codes. Needs no labels.

e.g.: sparsekit export-encoder --dim=20 exp/checkpoint.npz exp/targets exp/encoder.npz
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.data.pretraining import read_sounds
from sparsekit.encoder.export import DEFAULT_DIM, with_heads
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.shards import read_shards
from sparsekit.encoder.training import read_checkpoint


def add_arguments(parser: Parser) -> None:
    parser.option("--dim", DEFAULT_DIM, "Number of values that a code is projected to", minimum=1)
    parser.option("--noises", "", "Rspecifier of recorded noise, to learn as no speech beside made-up sounds")
    parser.positional("checkpoint", "What train-encoder wrote")
    parser.positional("targets-dir", "What compute-teacher-targets wrote")
    parser.positional("encoder-out", "The file to write")


def run(args: Args) -> None:
    encoder = Encoder.from_weights(*read_checkpoint(Path(args.checkpoint)))
    with_heads(encoder, read_shards(Path(args.targets_dir)), read_sounds(args.noises), args.dim).write(args.encoder_out)
