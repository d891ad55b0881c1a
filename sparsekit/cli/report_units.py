"""Gather a unit recipe's labels, print the accuracies, and write results.tsv and report.html. Recipes call this.

Reads SYSTEM/CONDITION/labels/trialN_* under the experiment folder.

e.g.: sparsekit report-units --task=eset --systems="mfcc pca" --conditions=clean data/all exp
"""

import os
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.units.dataset import Dataset
from sparsekit.units.noise import DEFAULT_SNR
from sparsekit.units.paper import TASKS
from sparsekit.units.summary import Experiment, summarise


def add_arguments(parser: Parser) -> None:
    parser.option("--task", "none", "The task of paper 1 that this is", choices=[*TASKS, "none"])
    parser.option("--systems", "mfcc fused", "The systems that were run")
    parser.option("--conditions", "clean", "The conditions that were run")
    parser.option("--trials", 1, "How many times each was trained", minimum=1)
    parser.option("--shots", 0, "How many units of a class it was trained on; 0 for all", minimum=0)
    parser.option("--noise", "", "The file of noise, if it was not babble")
    parser.option("--snr", DEFAULT_SNR, "Ratio of speech to noise in the noisy conditions, in dB")
    parser.positional("unit-dir", "What prepare-units made")
    parser.positional("exp-dir", "The experiment's folder")


def run(args: Args) -> None:
    dataset, exp = Dataset.read(args.unit_dir), Path(args.exp_dir).absolute()
    source = os.path.basename(args.noise) or "synthetic babble, mixed from eight recordings of training speakers"
    noise = f"{source}, at {args.snr:g} dB"
    experiment = Experiment(dataset, exp, args.systems.split(), args.conditions.split(), args.trials, args.shots, noise)
    table = summarise(experiment, args.task)
    print(f"\nCorpus: {dataset.data.notes['corpus']}\n{table}\n\nReport: {exp / 'report.html'}")
