"""Check, before a recipe's work, that its outputs would replace no input and nobody else's files. Recipes call this.

A term is a path that the run replaces (>path), one that an earlier stage made (=path), or an input (@path).

e.g.: sparsekit claim-outputs work '>work/exp/results.tsv' @data/train
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.io.guard import guarded_by
from sparsekit.jobs.work_dir import WorkDir


def add_arguments(parser: Parser) -> None:
    parser.option("--end", False, "The run is over: record what it made")
    parser.positional("work-dir", "The recipe's work folder")
    parser.positional("terms", "Outputs and inputs", nargs="*")


@guarded_by(None)
def run(args: Args) -> None:
    work = WorkDir(Path(args.work_dir))
    replaced, kept, inputs = ([term[1:] for term in args.terms if term[0] == sign and term[1:]] for sign in ">=@")
    if args.end:
        work.record(is_last=True)
    else:
        work.claim(list(map(Path, replaced)), list(map(Path, kept)), inputs)
