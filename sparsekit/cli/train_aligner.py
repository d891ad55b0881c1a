"""Train the aligner's monophones from a flat start on up to an hour of a data directory, for align-data --model.

e.g.: sparsekit train-aligner data/utterances aligner.npz
"""

from sparsekit.cli._alignment import add_aligner_arguments, aligner_of
from sparsekit.cli._options import Args, Parser


def add_arguments(parser: Parser) -> None:
    add_aligner_arguments(parser)
    parser.positional("model", "The file to write")


def run(args: Args) -> None:
    aligner_of(args)[1].train(args.seed).write(args.model)
