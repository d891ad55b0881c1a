"""Compute one of the speaker systems' front ends for a data directory, at 16 kHz and without digital silence.

e.g.: sparsekit compute-speaker-feats --front-end=paper data/background ark,scp:paper.ark,paper.scp
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.io.spool import gather
from sparsekit.io.writer import TableWriter
from sparsekit.speaker.front_ends import FRONT_ENDS
from sparsekit.speaker.reading import read_pieces


def add_arguments(parser: Parser) -> None:
    parser.option("--front-end", "paper", "The features", choices=list(FRONT_ENDS))
    parser.option("--allow-silent", False, "Do not fail when over 5% of the utterances are silent and skipped")
    parser.option("--index", "", "Also write this scp for an 'ark:FILE', whose path may then hold a comma")
    parser.positional("data-dir", "The utterances")
    parser.positional("feats-wspecifier", "Where the features go")


def run(args: Args) -> None:
    data, tally = load_data_dir(args.data_dir), Tally()
    target = args.feats_wspecifier
    with TableWriter.indexed(target.removeprefix("ark:"), args.index) if args.index else TableWriter(target) as writer:
        for key, pieces in progress(read_pieces(data, [args.front_end]), len(data.utt2spk)):
            if len(frames := gather(features[args.front_end] for features in pieces)):
                writer[key] = frames
                tally.written += 1
            elif not args.allow_silent:
                tally.skipped += 1
        if tally.written or not args.allow_silent:
            tally.check(args.data_dir)
