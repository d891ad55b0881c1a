"""Turn a finished checkpoint into an encoder: 8-bit weights, and a projection for Kaldi that needs no labels.

e.g.: sparsekit export-encoder --dim=20 exp/checkpoint.npz exp/targets exp/encoder.npz
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.projection import DEFAULT_DIM, project_without_labels
from sparsekit.encoder.shards import read_shards
from sparsekit.encoder.training import read_checkpoint


def add_arguments(parser: Parser) -> None:
    parser.option("--dim", DEFAULT_DIM, "Number of values that a code is projected to", minimum=1)
    parser.positional("checkpoint", "What train-encoder wrote")
    parser.positional("targets-dir", "What compute-teacher-targets wrote")
    parser.positional("encoder-out", "The file to write")


def run(args: Args) -> None:
    encoder = Encoder.from_weights(*read_checkpoint(Path(args.checkpoint)))
    project_without_labels(encoder, read_shards(Path(args.targets_dir)), args.dim).write(args.encoder_out)
