"""Train monophones from a flat start on up to an hour of speech, for align-data --model.

They take a lexicon in any set of phones. With IPA, ARPAbet or no lexicon, align-data needs no training.

e.g.: sparsekit train-aligner data/utterances aligner.npz
"""

from sparsekit.align.flat_start import MonophoneAligner, lexicon_for
from sparsekit.align.transcribed import Transcribed
from sparsekit.cli._alignment import add_aligner_arguments, read_speech
from sparsekit.cli._options import Args, Parser


def add_arguments(parser: Parser) -> None:
    add_aligner_arguments(parser)
    parser.positional("model", "The file to write")


def run(args: Args) -> None:
    data, lexicon, _ = read_speech(args)
    lexicon = lexicon or lexicon_for(data.table("text").values(), args.language, args.level)
    MonophoneAligner(Transcribed.of_data(data), int(data.notes["sample_rate"]), lexicon).train(args.seed).write(
        args.model
    )
