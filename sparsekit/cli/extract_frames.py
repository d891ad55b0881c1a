"""Cut recordings into overlapping frames of raw samples.

e.g.: sparsekit extract-frames scp:data/train/wav.scp ark:frames.ark
"""

from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._waves import Recordings, add_wave_arguments, write_frames
from sparsekit.features.framing import Framing
from sparsekit.io.long_arrays import Rows
from sparsekit.io.spool import gather


def add_arguments(parser: Parser) -> None:
    parser.options_of(Framing)
    add_wave_arguments(parser)


def run(args: Args) -> None:
    framing = settings_from(args, Framing)

    def compute(recordings: Recordings) -> Iterator[tuple[str, Rows]]:
        for key, blocks in recordings:
            yield key, gather(map(framing.view, framing.runs(blocks)))

    write_frames(args, compute)
