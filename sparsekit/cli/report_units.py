"""Decide each test unit of an experiment, print the accuracies, and write results.tsv and report.html.

e.g.: sparsekit report-units --task=eset --systems="mfcc pca" data/all exp
"""

import os

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_experiment_arguments, experiment_of
from sparsekit.units.paper import TASKS
from sparsekit.units.summary import summarise


def add_arguments(parser: Parser) -> None:
    parser.option("--task", "none", "Whose figures in paper 1 to show beside ours", choices=[*TASKS, "none"])
    add_experiment_arguments(parser, jobs=False)


def run(args: Args) -> None:
    experiment = experiment_of(args)
    source = os.path.basename(args.noise) or "synthetic babble, mixed from eight recordings of training speakers"
    table = summarise(experiment, args.task, f"{source}, at {args.snr:g} dB")
    print(f"\nCorpus: {experiment.dataset.data.notes['corpus']}\n{table}\n\nReport: {experiment.exp / 'report.html'}")
