"""Add the statistics that several jobs accumulated for a diagonal GMM.

e.g.: sparsekit gmm-global-sum-accs 0.acc 0.1.acc 0.2.acc
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.gmm.kaldi_files import read_stats, write_stats


def add_arguments(parser: Parser) -> None:
    parser.option("--binary", True, "Write the sum in binary")
    parser.positional("stats-out", "The sum")
    parser.positional("stats-in", "The jobs' statistics", nargs="+")


def run(args: Args) -> None:
    total, flags = read_stats(args.stats_in[0])
    for path in args.stats_in[1:]:
        stats, own_flags = read_stats(path)
        if (stats.sums.shape, own_flags) != (total.sums.shape, flags):
            raise SparsekitError(
                f"{path}: holds '{own_flags}' of size {stats.sums.shape}, but {args.stats_in[0]} holds '{flags}' of "
                f"size {total.sums.shape}; accumulate both with the same model and --update-flags"
            )
        total += stats
    write_stats(args.stats_out, total, flags, binary=args.binary)
