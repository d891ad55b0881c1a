"""What the binaries that pretrain have in common."""

from sparsekit.cli._options import Parser


def add_sound_options(parser: Parser) -> None:
    parser.option("--noises", "", "Rspecifier of recorded noise, to add beside babble and made-up noise")
    parser.option("--rooms", "", "Rspecifier of measured impulse responses, to use beside made-up ones")
