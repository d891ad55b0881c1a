"""Find the times of words, phones or Hindi consonant-vowel units, and write them as a CTM.

Without --model, monophones are trained from a flat start on the data itself. The times are model-labelled.

e.g.: sparsekit align-data --level=word data/utterances words.ctm
"""

from collections.abc import Iterator

from sparsekit.align.monophones import Monophones
from sparsekit.cli._alignment import add_aligner_arguments, aligner_of, check_skipped
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.io.labels import TimedLabel, write_ctm
from sparsekit.io.text import write_map


def add_arguments(parser: Parser) -> None:
    parser.option("--model", "", "Monophones from train-aligner, which had the same kind of lexicon")
    parser.option("--write-skipped", "", "List the utterances that cannot be aligned here, and accept any number")
    add_aligner_arguments(parser)
    parser.positional("ctm", "The file to write")


def run(args: Args) -> None:
    given = Monophones.read(args.model) if args.model else None
    aligner = aligner_of(args, given)
    model = given or aligner.train(args.seed)

    def labels() -> Iterator[TimedLabel]:
        for units in progress(aligner.align(model, args.level), len(aligner.words)):
            yield from units
        if args.write_skipped:
            write_map(args.write_skipped, aligner.skipped)
        else:
            check_skipped(aligner.skipped, len(aligner.words), args.utterance_dir)

    write_ctm(args.ctm, labels())
