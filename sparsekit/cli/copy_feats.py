"""Copy features, changing their format if asked.

e.g.: sparsekit copy-feats scp:data/train/feats.scp ark,t:feats.txt
"""

import functools
from contextlib import ExitStack

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.io.objects import read_matrix, write_array, write_compressed, write_word
from sparsekit.io.specifiers import is_table
from sparsekit.io.tables import read_object, read_table
from sparsekit.io.writer import TableWriter, Write, write_object


def add_arguments(parser: Parser) -> None:
    parser.option("--binary", True, "Write a single file in binary")
    parser.option("--compress", False, "Use Kaldi's lossy compression, which does not keep the zeros of sparse codes")
    parser.option("--compression-method", 1, "Kaldi's method", choices=range(1, 8))
    parser.option("--write-num-frames", "", "Wspecifier for each entry's number of frames")
    parser.positional("feats-rspecifier", "A table, or one file")
    parser.positional("feats-wspecifier", "A table, or one file")


def run(args: Args) -> None:
    write: Write = functools.partial(write_compressed, method=args.compression_method) if args.compress else write_array
    if not (is_table(args.feats_rspecifier) or is_table(args.feats_wspecifier)):
        write_object(args.feats_wspecifier, read_object(args.feats_rspecifier, read_matrix), write, binary=args.binary)
        return
    tally = Tally()
    with ExitStack() as outputs:
        writer = outputs.enter_context(TableWriter(args.feats_wspecifier, write))
        lengths = (
            outputs.enter_context(TableWriter(args.write_num_frames, write_word)) if args.write_num_frames else None
        )
        for key, features in progress(read_table(args.feats_rspecifier, read_matrix)):
            writer[key] = features
            if lengths is not None:
                lengths[key] = len(features)
            tally.written += 1
        tally.check(args.feats_rspecifier)
