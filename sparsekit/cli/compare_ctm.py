"""Print the share of a CTM's boundaries that lie within 20 and 50 ms of a reference's.

In each channel of a recording, units are paired by the longest runs of equal labels; case is ignored.

e.g.: sparsekit compare-ctm --data=data/utterances reference.ctm words.ctm
"""

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import read_ctm
from sparsekit.report.boundaries import boundary_errors

_TOLERANCES_MS = (20, 50)


def add_arguments(parser: Parser) -> None:
    parser.option("--data", "", "A directory whose utt2name gives the corpus's own names of the utterances")
    parser.positional("reference-ctm", "The times to compare with")
    parser.positional("ctm", "The times to judge")


def run(args: Args) -> None:
    names = DataDir.read(args.data).tables.get("utt2name", {}) if args.data else {}
    reference, judged = (
        [unit._replace(recording=names.get(unit.recording, unit.recording)) for unit in read_ctm(path)]
        for path in (args.reference_ctm, args.ctm)
    )
    errors = boundary_errors(reference, judged)
    if not len(errors):
        raise SparsekitError(
            f"{args.ctm}: shares no recording and label with {args.reference_ctm}; check them or pass --data"
        )
    shares = (f"{np.mean(1000 * np.abs(errors) <= limit + 1e-6):.1%} within {limit} ms" for limit in _TOLERANCES_MS)
    print(f"{len(errors)} of {len(reference)} units paired; boundaries: {', '.join(shares)}")
