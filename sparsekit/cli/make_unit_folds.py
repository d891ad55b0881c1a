"""Write foldN/train and foldN/test for each fold that a directory's utt2fold names, and print the folds' numbers.

foldN/talkers holds the training units whose recordings have no test unit, from which babble may be mixed.

e.g.: sparsekit make-unit-folds data/all data
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.fold_dirs import write_fold_dirs


def add_arguments(parser: Parser) -> None:
    parser.positional("unit-dir", "What prepare-units made")
    parser.positional("folds-dir", "The folder that gets fold1, fold2 and so on")


def run(args: Args) -> None:
    print(*write_fold_dirs(load_data_dir(args.unit_dir), args.folds_dir))
