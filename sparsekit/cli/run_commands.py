"""Run a file's commands in turn, showing each, and stop at the first that fails.

A line is one command, quoted as for a shell but with no pipes or variables. sparsekit's own binaries run in this
process, which saves each the second that it takes to load the libraries.

e.g.: sparsekit run-commands exp/log/train_unit_model.1.sh
"""

import shlex
import subprocess
import sys

from sparsekit.cli._main import main
from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.io.text import read_lines

INTERNAL = True


def add_arguments(parser: Parser) -> None:
    parser.positional("commands", "The file")


def run(args: Args) -> int:
    for place, line in list(read_lines(args.commands)):
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise SparsekitError(f"{place}: {error}; keep each command on one line") from None
        print(line, file=sys.stderr, flush=True)
        if status := main(words[1:]) if words[0] == "sparsekit" else subprocess.call(words):
            return status
    return 0
