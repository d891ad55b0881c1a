"""Keep track of a recipe's steps in its work folder, for the functions of utils/step.sh.

open   Lock the folder, through the file that the calling shell holds open as standard input, and tidy it.
begin  Print the rows of a step that have to run, and clear their outputs. A term is name=value, @input, >output, or
       +output to go on with. Those after :ROW belong to that row alone.
end    Record these rows as finished. `fail` records only the files that they wrote.
rows   Print the rows to report: those asked for, and earlier ones that are up to date and agree with these settings.

e.g.: sparsekit track-steps begin work train seed=0 @work/data/all :mfcc '>work/exp/mfcc'
"""

import os
import sys
import time
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import guarded_by
from sparsekit.jobs.locks import lock
from sparsekit.jobs.steps import ONLY_ROW, REPORT, WorkDir

INTERNAL = True

_LOCK_TRIES = 10  # a run that was just stopped needs a moment to go


def add_arguments(parser: Parser) -> None:
    parser.option("--pipeline", "by_hand", "The recipe's name for its set of stages")
    parser.option("--stage", 1, "The stage that the step belongs to")
    parser.option("--first-stage", 1, "The stage that the run starts at; the steps before it are only checked")
    parser.option("--adding", False, "The run adds rows to an earlier one, so it keeps all that is up to date")
    parser.positional("action", "open, begin, end, fail or rows")
    parser.positional("work-dir", "The recipe's work folder")
    parser.positional("words", "The step's name, then terms or rows", nargs="*")


def _lock(work: str) -> None:
    for _ in range(_LOCK_TRIES):
        if lock(sys.stdin, work, wait=False):
            return
        time.sleep(0.05)
    raise SparsekitError(f"{work}: another run is using it; wait for that one, or pass another --work")


def _by_row(words: list[str]) -> dict[str, list[str]]:
    """Each row's terms, after those that all share."""
    rows, shared = dict[str, list[str]](), list[str]()
    terms = shared
    for word in words:
        if word.startswith(":"):
            terms = rows.setdefault(word[1:], shared.copy())
        else:
            terms.append(word)
    return rows or {ONLY_ROW: shared}


def _begin(work: WorkDir, step: str, words: list[str], args: Args) -> list[str]:
    is_earlier, due = args.stage < args.first_stage, {}
    for row, terms in _by_row(words).items():
        key, wanted = work.key(step, row), work.plan(terms)
        if step == REPORT or not (is_earlier or args.adding):
            due[row] = wanted
        elif fault := work.fault(key, wanted, accept_edits=is_earlier):
            if is_earlier and (work.was_begun(key) or not args.adding):
                raise SparsekitError(f"stage {args.stage} {fault}; rerun with --stage {args.stage}")
            due[row] = wanted
    if due:
        sources = os.environ.get("SPARSEKIT_SOURCES", "").splitlines()
        work.begin({work.key(step, row): stamp for row, stamp in due.items()}, list(filter(None, sources)))
    return list(due)


@guarded_by(None)
def run(args: Args) -> None:
    if args.action == "open":
        _lock(args.work_dir)
    work, (step, *words) = WorkDir(Path(args.work_dir), args.pipeline), args.words or [""]
    match args.action:
        case "open":
            work.open()
        case "begin":
            print(*_begin(work, step, words, args))
        case "end" | "fail":
            work.end((work.key(step, row) for row in words), is_finished=args.action == "end")
        case "rows":
            asked = [word for word in words if "=" not in word]
            found = work.current_rows(step, work.plan(word for word in words if "=" in word).settings)
            print(*(dict.fromkeys([*found, *asked]) if set(found) - set(asked) else asked))
        case _:
            raise SparsekitError(f"there is no action '{args.action}'; see 'sparsekit track-steps --help'")
