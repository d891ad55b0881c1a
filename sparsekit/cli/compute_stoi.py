"""Print the intelligibility (STOI) of audio against its reference.

Long recordings are scored in pieces of at most 15 s. Clips with under 0.4 s of speech are named and counted.

e.g.: sparsekit compute-stoi scp:data/train/wav.scp scp:data/train_small/wav.scp ark,t:stoi.txt
"""

from sparsekit.cli._options import Args
from sparsekit.cli._quality import add_arguments, print_mean

__all__ = ["add_arguments", "run"]


def run(args: Args) -> None:
    print_mean(args, "stoi")
