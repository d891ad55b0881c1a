"""Score the rows of an experiment, print their table, and write results.tsv and report.html.

A row is a folder SYSTEM/CONDITION under the experiment folder. The plan is plan-run's, and names the pipeline:

units    Reads labels/trialN_*. The data is the directory of all units.
speaker  Reads scores, and scores.N for further trials. The data is what make-speaker-trials made.
codec    Joins each job's METRIC.N into METRIC. The data is the folder of the original parts, 1 to N.
kaldi    Reads foldN/decode/WEIGHT.txt. Each fold takes the language weight that makes the fewest errors on the other
         folds' speakers, and its words go to `hypotheses`. The data is all utterances, with their transcripts.

e.g.: sparsekit report-results exp/stages/units.plan data/all exp mfcc/clean pca/clean
"""

import os
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.errors import SparsekitError
from sparsekit.io.text import read_lines, split_key
lazy from sparsekit.cli._codec_report import report_codecs
lazy from sparsekit.cli._speaker_report import report_speakers
lazy from sparsekit.data.datadir_checks import load_data_dir
lazy from sparsekit.data.splits import speaker_folds
lazy from sparsekit.report.decodings import Transcripts, summarise_decodings
lazy from sparsekit.units.dataset import Dataset
lazy from sparsekit.units.summary import Experiment, summarise

INTERNAL = True


def add_arguments(parser: Parser) -> None:
    parser.option("--speaker-trials", "", "For speaker: the trials, in place of those beside the data")
    parser.positional("plan", "What plan-run printed")
    parser.positional("data", "The data that was tested")
    parser.positional("exp-dir", "Holds the rows, and gets the results")
    parser.positional("rows", "SYSTEM/CONDITION", nargs="+")


def _report_units(data: Path, exp: Path, rows: list[tuple[str, str]], plan: dict[str, str]) -> str:
    source = os.path.basename(plan["noise"]) or "synthetic babble, mixed from eight recordings of training speakers"
    noise, dataset = f"{source}, at {float(plan['snr']):g} dB", Dataset.read(data)
    table = summarise(Experiment(dataset, exp, rows, int(plan["trials"]), int(plan["shots"]), noise), plan["task"])
    return f"\nCorpus: {dataset.data.notes['corpus']}\n{table}"


def _report_decodings(path: Path, exp: Path, rows: list[tuple[str, str]], seed: int) -> str:
    data = load_data_dir(path)
    transcripts = Transcripts(data.table("text"), data.spk2utt, speaker_folds(data))
    if not transcripts.words.any():
        raise SparsekitError(f"{path}/text: has no words, so there is nothing to score; check it")
    return summarise_decodings(transcripts, exp, rows, corpus=data.notes.get("corpus", path.name), seed=seed)


def run(args: Args) -> None:
    plan, data, exp = dict(split_key(line) for _, line in read_lines(args.plan)), Path(args.data), Path(args.exp_dir)
    rows = [(Path(row).parent.name, Path(row).name) for row in args.rows]
    match plan.get("pipeline"):
        case "units":
            print(_report_units(data, exp, rows, plan))
        case "speaker":
            trials = args.speaker_trials or str(data / "trials")
            print(report_speakers(data, trials, exp, rows, repeats=int(plan["trials"]), seed=int(plan["seed"])))
        case "codec":
            print(report_codecs(data, exp, rows, seed=int(plan["seed"])))
        case "kaldi":
            print(_report_decodings(data, exp, rows, int(plan["seed"])))
        case _:
            raise SparsekitError(f"{args.plan}: names no pipeline; make it with plan-run")
    print(f"\nReport: {exp.absolute() / 'report.html'}")
