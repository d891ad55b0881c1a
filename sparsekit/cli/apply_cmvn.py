"""Remove the mean of features, and their variance if asked.

e.g.: sparsekit apply-cmvn --utt2spk=ark:data/train/utt2spk ark:cmvn.ark scp:data/train/feats.scp ark:normalised.ark
"""

import functools

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import map_features
from sparsekit.errors import SparsekitError
from sparsekit.features.transforms import apply_cmvn
from sparsekit.io.long_arrays import Rows
from sparsekit.io.objects import read_matrix, read_words
from sparsekit.io.specifiers import is_table
from sparsekit.io.tables import RandomAccessTable, read_object

_read_stats = functools.partial(read_matrix, dtype=np.float64)


def add_arguments(parser: Parser) -> None:
    parser.option("--utt2spk", "", "Rspecifier of each utterance's speaker, for statistics by speaker")
    parser.option("--norm-means", True, "Remove the mean")
    parser.option("--norm-vars", False, "Scale to unit variance")
    parser.option("--reverse", False, "Put the mean and variance back instead")
    parser.option("--skip-dims", "", "Columns to leave alone, such as 13:14:15")
    parser.positional("stats-rspecifier", "A table of statistics, or one file of them")
    parser.positional("feats-rspecifier", "The features")
    parser.positional("feats-wspecifier", "Where they go")


def run(args: Args) -> None:
    if args.norm_vars and not args.norm_means:
        raise SparsekitError("--norm-vars=true needs --norm-means=true")
    skipped = args.skip_dims.split(":") if args.skip_dims else []
    if not all(map(str.isdecimal, skipped)):
        raise SparsekitError(f"--skip-dims={args.skip_dims}: write column numbers with colons between, such as 13:14")
    if not args.norm_means:
        map_features(args.feats_rspecifier, args.feats_wspecifier, lambda key, features: features)
        return
    speakers = RandomAccessTable(args.utt2spk, read_words) if args.utt2spk else None
    table = RandomAccessTable(args.stats_rspecifier, _read_stats) if is_table(args.stats_rspecifier) else None

    @functools.lru_cache(1)
    def stats_of(owner: str) -> np.ndarray:
        return (table[owner] if table else read_object(args.stats_rspecifier, _read_stats))[:]

    def normalise(key: str, features: Rows) -> Rows:
        stats = stats_of("" if table is None else " ".join(speakers[key]) if speakers else key)
        columns = [int(column) for column in skipped]
        return apply_cmvn(features, stats, norm_vars=args.norm_vars, reverse=args.reverse, skip_dims=columns)

    map_features(args.feats_rspecifier, args.feats_wspecifier, normalise)
