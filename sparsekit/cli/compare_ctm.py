"""Print the share of a CTM's boundaries that lie within 20 and 50 ms of a reference's.

In each channel of a recording, units are paired by the longest runs of equal labels; case is ignored.

e.g.: sparsekit compare-ctm --data=data/utterances reference.ctm words.ctm
"""

import difflib

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel, read_ctm

_TOLERANCES_MS = (20, 50)


def add_arguments(parser: Parser) -> None:
    parser.option("--data", "", "A directory whose utt2name gives the corpus's own names of the utterances")
    parser.positional("reference-ctm", "The times to compare with")
    parser.positional("ctm", "The times to judge")


def _by_recording(path: str, names: dict[str, str]) -> dict[tuple[str, int], list[TimedLabel]]:
    recordings: dict[tuple[str, int], list[TimedLabel]] = {}
    for unit in sorted(read_ctm(path)):
        recordings.setdefault((names.get(unit.recording, unit.recording), unit.channel or 0), []).append(unit)
    return recordings


def run(args: Args) -> None:
    names = DataDir.read(args.data).tables.get("utt2name", {}) if args.data else {}
    reference, judged = (_by_recording(path, names) for path in (args.reference_ctm, args.ctm))
    errors = []
    for recording in reference.keys() & judged.keys():
        theirs, ours = reference[recording], judged[recording]
        expected, given = ([unit.label.casefold() for unit in units] for units in (theirs, ours))
        for first, second, size in difflib.SequenceMatcher(None, expected, given, False).get_matching_blocks():
            for true, found in zip(theirs[first : first + size], ours[second : second + size], strict=True):
                errors += [true.start - found.start, true.end - found.end]
    if not errors:
        raise SparsekitError(
            f"{args.ctm}: shares no recording and label with {args.reference_ctm}; check them or pass --data"
        )
    shares = (f"{np.mean(1000 * np.abs(errors) <= limit + 1e-6):.1%} within {limit} ms" for limit in _TOLERANCES_MS)
    print(f"{len(errors) // 2} of {sum(map(len, reference.values()))} units paired; boundaries: {', '.join(shares)}")
