"""Split a data directory into DIR/splitN/1..N, keeping speakers whole, and print N.

With fewer speakers than jobs, N is the number of speakers. An earlier split is never reused.

e.g.: nj=$(sparsekit split-data-dir data/train 4)
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir import replace_data_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.errors import SparsekitError


def add_arguments(parser: Parser) -> None:
    parser.option("--per-utt", False, "Split by utterance, into DIR/splitNutt")
    parser.option("--together", 1, "Give every part but the last a multiple of this many speakers", minimum=1)
    parser.option("--into", "", "Folder for the parts 1..N, in place of DIR/splitN; its old parts are removed")
    parser.positional("data-dir", "The directory")
    parser.positional("jobs", "The most parts to make")


def run(args: Args) -> None:
    if not args.jobs.isdecimal() or int(args.jobs) < 1:
        raise SparsekitError(f"the number of jobs is '{args.jobs}'; give 1 or more")
    parts = load_data_dir(args.data_dir).split(int(args.jobs), per_utterance=args.per_utt, together=args.together)
    target = Path(args.into or Path(args.data_dir, f"split{len(parts)}{'utt' if args.per_utt else ''}"))
    with replace_data_dir(target, sources=[args.data_dir], is_cache=not args.into) as folder:
        for number, part in enumerate(parts, 1):
            part.write(folder / str(number))
    print(len(parts))
