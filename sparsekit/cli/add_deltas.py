"""Append time derivatives to features.

e.g.: sparsekit add-deltas scp:data/train/feats.scp ark:deltas.ark
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import map_features
from sparsekit.errors import SparsekitError
from sparsekit.features.transforms import add_deltas
from sparsekit.io.long_arrays import Rows, map_rows


def add_arguments(parser: Parser) -> None:
    parser.option("--delta-order", 2, "Highest derivative")
    parser.option("--delta-window", 2, "Frames on each side that a derivative uses")
    parser.option("--truncate", 0, "If not 0, first keep only this many values", minimum=0)
    parser.positional("feats-rspecifier", "The features")
    parser.positional("feats-wspecifier", "Where they go")


def run(args: Args) -> None:
    def transform(key: str, features: Rows) -> Rows:
        if args.truncate > features.shape[1]:
            raise SparsekitError(f"has {features.shape[1]} values a frame; lower --truncate={args.truncate}")
        kept = map_rows(lambda rows: rows[:, : args.truncate], features) if args.truncate else features
        return add_deltas(kept, order=args.delta_order, window=args.delta_window)

    map_features(args.feats_rspecifier, args.feats_wspecifier, transform)
