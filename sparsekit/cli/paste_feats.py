"""Join features side by side, frame for frame.

e.g.: sparsekit paste-feats scp:data/train/feats.scp ark:deltas.ark ark:pasted.ark
"""

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows, map_rows
from sparsekit.io.objects import read_matrix
from sparsekit.io.specifiers import is_table
from sparsekit.io.tables import RandomAccessTable, read_object, read_table
from sparsekit.io.writer import TableWriter, write_object


def add_arguments(parser: Parser) -> None:
    parser.option("--length-tolerance", 0, "Trim to the shortest if lengths differ by at most this many frames")
    parser.option("--binary", True, "Write a single file in binary")
    parser.positional("first-rspecifier", "The table that sets the order; or one file")
    parser.positional("other-rspecifiers", "The tables or files to put beside it", nargs="+")
    parser.positional("feats-wspecifier", "Where the result goes")


def _paste(parts: list[Rows], tolerance: int) -> Rows:
    lengths = [len(part) for part in parts]
    if not min(lengths) or max(lengths) - min(lengths) > tolerance:
        raise SparsekitError(f"the inputs have {lengths} frames, and --length-tolerance is {tolerance}")
    return map_rows(lambda *blocks: np.hstack(blocks), *parts)


def run(args: Args) -> None:
    if not is_table(args.first_rspecifier):
        matrices = [read_object(name, read_matrix) for name in [args.first_rspecifier, *args.other_rspecifiers]]
        write_object(args.feats_wspecifier, _paste(matrices, args.length_tolerance), binary=args.binary)
        return
    # Each key is asked for once, so an archive need not keep what it has given.
    others = [RandomAccessTable(f"o,{rspecifier}", read_matrix) for rspecifier in args.other_rspecifiers]
    tally = Tally()
    with TableWriter(args.feats_wspecifier) as writer:
        for key, first in progress(read_table(args.first_rspecifier, read_matrix)):
            parts = [part for table in others if (part := table.get(key)) is not None]
            if len(parts) < len(others):
                tally.skip(key, "is missing from another input")
                continue
            try:
                pasted = _paste([first, *parts], args.length_tolerance)
            except SparsekitError as error:
                tally.skip(key, str(error))
            else:
                writer[key] = pasted
                tally.written += 1
        for table in others:
            table.finish()
        tally.check(args.first_rspecifier)
