"""Print the signal-to-noise ratio of audio against its reference, in dB.

The figure is the mean over recordings. An exact copy scores inf, and is left out of the mean unless all are
exact. A silent reference is named and counted.

e.g.: sparsekit compute-snr scp:data/train/wav.scp scp:data/train_small/wav.scp ark,t:snr.txt
"""

from sparsekit.cli._options import Args
from sparsekit.cli._quality import add_arguments, print_mean

__all__ = ["add_arguments", "run"]


def run(args: Args) -> None:
    print_mean(args, "snr")
