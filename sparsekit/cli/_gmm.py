"""What the `gmm-global-*` binaries share."""

from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows
from sparsekit.io.objects import read_features
from sparsekit.io.tables import read_table


def add_update_flags(parser: Parser) -> None:
    parser.option("--update-flags", "mvw", "What is updated: some of m (means), v (variances) and w (weights)")


def update_flags(args: Args) -> str:
    flags = args.update_flags.replace("a", "mvw").replace("t", "")  # Kaldi's "all" and "transitions"
    if set(flags) - set("mvw"):
        raise SparsekitError(f"--update-flags={args.update_flags} has unknown letters; use some of m, v and w")
    return flags


def nonempty_features(rspecifier: str, tally: Tally) -> Iterator[tuple[str, Rows]]:
    """Stream and count the entries that have frames. Too many without are an error once the table ends."""
    for key, features in progress(read_table(rspecifier, read_features)):
        if len(features):
            tally.written += 1
            yield key, features
        else:
            tally.skip(key, "has no frames")
    tally.check(rspecifier)
