"""Record that a recipe's stage finished, or check that its output is still good. Recipes call this.

A term is a setting (name=value), a list of which a later run may need less (name+=words), an input (@path),
or, when recording, an output (>path).

e.g.: sparsekit stamp-stage work units 2 seed=0 @data/train
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.io.guard import guarded_by
from sparsekit.jobs.stamps import stamp_fault, write_stamp
from sparsekit.jobs.work_dir import WorkDir


def add_arguments(parser: Parser) -> None:
    parser.option("--check", False, "Check the stamp instead of writing it")
    parser.positional("work-dir", "The recipe's work folder")
    parser.positional("pipeline", "The recipe's name for its set of stages")
    parser.positional("stage", "The stage's number")
    parser.positional("terms", "Settings, inputs and outputs", nargs="*")


@guarded_by(None)
def run(args: Args) -> None:
    work = Path(args.work_dir)
    stamp = work / "exp" / "stages" / f"{args.pipeline}.{args.stage}"
    terms = [term for term in args.terms if not term.startswith(">")]
    if not args.check:
        WorkDir(work).record(is_last=False)
        write_stamp(stamp, work, terms, [term[1:] for term in args.terms if term.startswith(">")])
    elif fault := stamp_fault(stamp, work, terms):
        raise SparsekitError(f"stage {args.stage} {fault}; rerun with --stage {args.stage}")
