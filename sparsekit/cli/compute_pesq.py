"""Print the PESQ of audio against its reference.

Wide-band from 16 kHz up, narrow-band below. Long recordings are scored in pieces of at most 15 s. Clips that are
silent or under 0.25 s are named and counted. PESQ does not notice a change of gain; SNR does.

e.g.: sparsekit compute-pesq scp:data/train/wav.scp scp:data/train_small/wav.scp ark,t:pesq.txt
"""

from sparsekit.cli._options import Args
from sparsekit.cli._quality import add_arguments, print_mean

__all__ = ["add_arguments", "run"]


def run(args: Args) -> None:
    print_mean(args, "pesq")
