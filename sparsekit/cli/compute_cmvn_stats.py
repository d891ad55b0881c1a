"""Sum the statistics for mean and variance normalisation, by utterance, by speaker or over everything.

e.g.: sparsekit compute-cmvn-stats --spk2utt=ark:data/train/spk2utt scp:data/train/feats.scp ark:cmvn.ark
"""

from collections.abc import Iterator

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.errors import SparsekitError, located
from sparsekit.features.transforms import cmvn_stats
from sparsekit.io.objects import read_features, read_vector, read_words
from sparsekit.io.specifiers import is_table
from sparsekit.io.tables import RandomAccessTable, read_table
from sparsekit.io.writer import TableWriter, write_object


def add_arguments(parser: Parser) -> None:
    parser.option("--spk2utt", "", "Rspecifier of each speaker's utterances, for statistics by speaker")
    parser.option("--weights", "", "Rspecifier of a weight for each frame")
    parser.option("--binary", True, "Write a single file in binary")
    parser.positional("feats-rspecifier", "The features")
    parser.positional("stats-wspecifier", "A table; or a file name, for one sum over everything")


def _utterance_stats(args: Args, tally: Tally) -> Iterator[tuple[str, np.ndarray]]:
    weights = RandomAccessTable(args.weights, read_vector) if args.weights else None
    for key, features in progress(read_table(args.feats_rspecifier, read_features)):
        if not len(features):
            tally.skip(key, "has no frames")
            continue
        with located(f"{args.feats_rspecifier}: {key}"):
            stats = cmvn_stats(features, weights[key] if weights else None)
        tally.written += 1
        yield key, stats


def _sum_by_owner(args: Args, tally: Tally, owners: dict[str, str] | None) -> dict[str, np.ndarray]:
    """Sum by speaker in one pass over the features, so that an archive is never held in memory."""
    sums: dict[str, np.ndarray] = {}
    for key, stats in _utterance_stats(args, tally):
        owner = "" if owners is None else owners.pop(key, None)
        if owner is None:
            continue
        if sums.setdefault(owner, np.zeros_like(stats)).shape != stats.shape:
            raise SparsekitError(
                f"{args.feats_rspecifier}: {key} differs in size from earlier entries; make them again"
            )
        sums[owner] += stats
    for key in owners or ():
        tally.skip(key, f"is in {args.spk2utt} but has no features")
    tally.check(args.feats_rspecifier)
    return sums


def run(args: Args) -> None:
    tally = Tally()
    if not is_table(args.stats_wspecifier):
        if args.spk2utt:
            raise SparsekitError(f"--spk2utt writes a table; put 'ark:' before {args.stats_wspecifier}")
        write_object(args.stats_wspecifier, _sum_by_owner(args, tally, None)[""], binary=args.binary)
        return
    with TableWriter(args.stats_wspecifier) as writer:
        if args.spk2utt:
            speakers = dict(read_table(args.spk2utt, read_words))
            sums = _sum_by_owner(args, tally, {key: speaker for speaker, keys in speakers.items() for key in keys})
            for speaker in filter(sums.__contains__, speakers):
                writer[speaker] = sums[speaker]
        else:
            for key, stats in _utterance_stats(args, tally):
                writer[key] = stats
            tally.check(args.feats_rspecifier)
