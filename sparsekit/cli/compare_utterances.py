"""Score trials that are pairs of utterances, with no enrolment, as `first second score` lines.

The trials are Kaldi's `a b [target|nontarget]` or VoxCeleb's `1|0 a.wav b.wav`. Their names are keys of a data
directory, or paths under a folder. A pair with too little speech on either side scores -1000.

e.g.: sparsekit compare-utterances --output=scores default veri_test.txt voxceleb1/wav
      sparsekit compare-utterances default data/test/trials data/test
"""

import os
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._speakers import MODEL_HELP, add_score_options, finish_scoring, threshold_of
from sparsekit.cli._streaming import progress
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import is_plain_file
from sparsekit.io.trials import read_trial_pairs, write_scores
from sparsekit.speaker.pairs import score_pairs
from sparsekit.speaker.screening import Screening
from sparsekit.speaker.storage import load_model


def add_arguments(parser: Parser) -> None:
    add_score_options(parser)
    parser.positional("model-in", MODEL_HELP)
    parser.positional("trials", "The pairs")
    parser.positional("audio", "A data directory, or the folder that the paths start from")


def _utterances(folder: str, names: set[str], trials: str) -> DataDir:
    if Path(folder, "utt2spk").is_file():
        data = load_data_dir(folder)
    else:
        paths = {name: os.path.abspath(os.path.join(folder, name)) for name in names}
        files = {name: path for name, path in paths.items() if os.path.isfile(path) and is_plain_file(path)}
        data = DataDir({"wav.scp": files, "utt2spk": {name: name for name in files}}, path=Path(folder))
    if unknown := names - data.utt2spk.keys():
        raise SparsekitError(
            f"{folder}: lacks {min(unknown)} ({len(unknown)} in all) of {trials}; give the data directory of those "
            "keys, or the folder that those paths start from"
        )
    return data


def run(args: Args) -> None:
    threshold, model, pairs = threshold_of(args), load_model(args.model_in), read_trial_pairs(args.trials)
    if not pairs:
        raise SparsekitError(f"{args.trials}: has no trials; check what made it")
    names = {name for pair in pairs for name in pair}
    data, screening = _utterances(args.audio, names, args.trials), Screening(model.analyse)
    scores = score_pairs(model, pairs, lambda keys: progress(screening.utterances(data.subset(keys)), len(keys)))
    finish_scoring(screening, len(names))
    write_scores(args.output, ((pair, scores[pair]) for pair in pairs), threshold)
