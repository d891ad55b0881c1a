"""Take the lock on a work folder, through a file that the calling shell holds open. Recipes call this.

The lock goes when the shell ends, however it ends.

e.g.: exec 9>>lock && sparsekit lock-work-dir work <&9
"""

import sys
import time

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.jobs.locks import lock

_TRIES = 10  # a run that was just stopped needs a moment to go


def add_arguments(parser: Parser) -> None:
    parser.positional("work-dir", "The folder's name, for messages; the open lock file is standard input")


def run(args: Args) -> None:
    for _ in range(_TRIES):
        if lock(sys.stdin, args.work_dir, wait=False):
            return
        time.sleep(0.05)
    raise SparsekitError(f"{args.work_dir}: another run is using it; wait for that one, or pass another --work")
