"""Print the mean squared error of audio against its reference.

Samples are on the scale of +-1. The figure is the mean over recordings.

e.g.: sparsekit compute-mse scp:data/train/wav.scp scp:data/train_small/wav.scp ark,t:mse.txt
"""

from sparsekit.cli._options import Args
from sparsekit.cli._quality import add_arguments, print_mean

__all__ = ["add_arguments", "run"]


def run(args: Args) -> None:
    print_mean(args, "mse")
