"""Measure each EXP/SYSTEM/CONDITION/scores on the trials, and write results.tsv and report.html with DET plots.

Recipes call this.

e.g.: sparsekit report-speakers --systems="ubm fused" data/speaker/original/test data/trials exp
"""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError, located
from sparsekit.io.trials import Pair, read_trial_scores, read_trials
from sparsekit.report.detection import DetCurve, DetectionCost, RankedTrials
from sparsekit.report.results import Result, format_table, publish, results_table
from sparsekit.speaker.embedding_model import NAME
from sparsekit.speaker.evaluate import evaluate
from sparsekit.speaker.report import speaker_page
from sparsekit.speaker.storage import DEFAULT


def add_arguments(parser: Parser) -> None:
    parser.option("--systems", "ubm fused", "Systems, separated by spaces")
    parser.option("--conditions", "original", "Conditions, separated by spaces")
    parser.option("--same-trials", "", "The trials of the condition 'same', which has tests of its own")
    parser.option("--repeats", 1, "Average over the files scores, scores.2, ... up to this number", minimum=1)
    parser.option("--seed", 0, "Seed of the intervals", minimum=0)
    parser.options_of(DetectionCost)
    parser.positional("data-dir", "The test data, for the corpus's name")
    parser.positional("trials", "The trials")
    parser.positional("exp-dir", "Holds the scores, and gets the results")


def _counted(trials: Mapping[Pair, bool]) -> str:
    return f"{sum(trials.values())} target and {len(trials) - sum(trials.values())} nontarget trials"


def run(args: Args) -> None:
    cost, data, usual = settings_from(args, DetectionCost), DataDir.read(args.data_dir), read_trials(args.trials)
    own = {"same": read_trials(args.same_trials)} if args.same_trials and "same" in args.conditions.split() else {}
    names = ["scores", *(f"scores.{repeat}" for repeat in range(2, args.repeats + 1))]
    results: list[Result] = []
    curves: dict[str, dict[str, DetCurve]] = defaultdict(dict)
    for condition, system in itertools.product(args.conditions.split(), args.systems.split()):
        trials = own.get(condition, usual)
        repeats = [read_trial_scores(str(Path(args.exp_dir, system, condition, name)), trials) for name in names]
        with located(args.trials):
            curves[condition][system] = RankedTrials(repeats[0], np.fromiter(trials.values(), bool)).curve()
        figures = evaluate(trials, repeats, cost, args.seed, calibrated=system in (NAME, DEFAULT))
        results += [Result(system, condition, metric, *figure) for metric, figure in figures.items()]
    if not results:
        raise SparsekitError("there is nothing to report; name at least one system and one condition")
    others = "".join(f" ({condition}: {_counted(trials)})" for condition, trials in own.items())
    summary = f"{len({speaker for speaker, _ in usual})} speakers, {_counted(usual)}{others}; the DCFs have {cost}."
    page = speaker_page(data.notes.get("corpus", "custom"), summary, results, curves)
    publish(Path(args.exp_dir), "speaker", results, page)
    print(summary, format_table(*results_table(results)), sep="\n")
