"""Score the Kaldi recipe's decodings, and write results.tsv and report.html. Recipes call this.

Reads SYSTEM/CONDITION/foldN/decode/WEIGHT.txt under the experiment folder. Each fold takes the language weight
that makes the fewest errors on the other folds' speakers; its words go to SYSTEM/CONDITION/hypotheses.

e.g.: sparsekit report-word-errors --systems="mfcc sparse" --conditions="mono tri" data/all exp
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.splits import speaker_folds
from sparsekit.errors import SparsekitError
from sparsekit.report.decodings import Transcripts, summarise_decodings


def add_arguments(parser: Parser) -> None:
    parser.option("--systems", "mfcc sparse", "Systems to score")
    parser.option("--conditions", "mono tri lda sat", "Conditions to score")
    parser.option("--seed", 0, "Seed of the resampling", minimum=0)
    parser.positional("data-dir", "All utterances, with their transcripts")
    parser.positional("exp-dir", "The experiment folder")


def run(args: Args) -> None:
    rows = [(system, condition) for system in args.systems.split() for condition in args.conditions.split()]
    data = load_data_dir(args.data_dir)
    transcripts = Transcripts(data.table("text"), data.spk2utt, speaker_folds(data))
    if not (rows and transcripts.words.any()):
        raise SparsekitError(f"nothing to score; check --systems, --conditions and {data.path}/text")
    corpus = data.notes.get("corpus", data.path.name)
    print(summarise_decodings(transcripts, Path(args.exp_dir), rows, corpus=corpus, seed=args.seed))
