"""Join the alignments of a data directory's parts, and fail if too many utterances were skipped in all.

Each part is a data directory that holds `ctm` and `skipped`, from align-data --write-skipped.

e.g.: sparsekit join-alignments words.ctm split/1 split/2
"""

import os
from pathlib import Path

from sparsekit.cli._alignment import check_skipped
from sparsekit.cli._options import Args, Parser
from sparsekit.io.text import read_lines, read_map, write_lines

INTERNAL = True


def add_arguments(parser: Parser) -> None:
    parser.positional("ctm", "The file to write")
    parser.positional("parts", "The parts", nargs="+")


def run(args: Args) -> None:
    utterances = {Path(part): read_map(Path(part, "utt2spk")) for part in args.parts}
    skipped = {key: reason for part in utterances for key, reason in read_map(part / "skipped").items()}
    check_skipped(skipped, sum(map(len, utterances.values())), os.path.dirname(args.parts[0]) or ".")
    parts = sorted(utterances, key=lambda part: min(utterances[part], default=""))
    write_lines(args.ctm, (line for part in parts for _, line in read_lines(part / "ctm")))
