"""Deal a data directory's sorted speakers into four folds, writing fold1/train, fold1/test and so on.

e.g.: sparsekit make-speaker-folds data/all data/folds
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.data.datadir import replace_data_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.leaks import check_speakers_share_no_audio
from sparsekit.data.splits import SPEAKER_FOLDS, speaker_folds, voices
from sparsekit.errors import SparsekitError


def add_arguments(parser: Parser) -> None:
    parser.positional("data-dir", "The data directory")
    parser.positional("folds-dir", "The folder to make")


def run(args: Args) -> None:
    data = load_data_dir(args.data_dir)
    if (speakers := len(set(voices(data).values()))) < SPEAKER_FOLDS:
        raise SparsekitError(f"{data.path}: has {speakers} speakers for {SPEAKER_FOLDS} folds; add speakers")
    check_speakers_share_no_audio(data)
    folds = speaker_folds(data)
    with replace_data_dir(args.folds_dir, sources=[args.data_dir]) as folder:
        for fold in range(1, SPEAKER_FOLDS + 1):
            data.subset(key for key in folds if folds[key] != fold).write(folder / f"fold{fold}" / "train")
            data.subset(key for key in folds if folds[key] == fold).write(folder / f"fold{fold}" / "test")
