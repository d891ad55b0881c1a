"""Take the lock on a work folder, through a file that the calling shell holds open. Recipes call this.

The lock goes when the shell ends, however it ends.

e.g.: exec 9>>lock && sparsekit lock-work-dir work <&9
"""

import fcntl
import logging
import sys
import time

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError

log = logging.getLogger(__name__)

_TRIES = 10  # a run that was just stopped needs a moment to go


def add_arguments(parser: Parser) -> None:
    parser.positional("work-dir", "The folder's name, for messages; the open lock file is standard input")


def run(args: Args) -> None:
    for _ in range(_TRIES):
        try:
            fcntl.flock(sys.stdin, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)
            continue
        except OSError as error:
            log.warning("%s: cannot be locked (%s); do not start a second run in it", args.work_dir, error.strerror)
        return
    raise SparsekitError(f"{args.work_dir}: another run is using it; wait for that one, or pass another --work")
