"""Find the times of words, phones or Hindi consonant-vowel units, and write a CTM, TextGrids or Audacity labels.

Without --model, monophones are trained from a flat start on the data itself. The times are model-labelled.
A CTM names utterances. The other formats have a file for each recording, and a TextGrid has words and phones.

e.g.: sparsekit align-data --level=word data/utterances words.ctm
"""

from collections.abc import Iterator

from sparsekit.align.annotations import by_recording
from sparsekit.align.monophones import Monophones
from sparsekit.cli._alignment import add_aligner_arguments, aligner_of, check_skipped
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.io.label_output import FORMATS, Annotation, format_for, write_annotations
from sparsekit.io.labels import TimedLabel
from sparsekit.io.text import write_map


def add_arguments(parser: Parser) -> None:
    parser.option("--model", "", "Monophones from train-aligner, which had the same kind of lexicon")
    parser.option("--format", "", "By default ctm, unless the output ends in .TextGrid", choices=list(FORMATS))
    parser.option("--write-skipped", "", "List the utterances that cannot be aligned here, and accept any number")
    add_aligner_arguments(parser)
    parser.positional("output", "The file to write; for TextGrids or Audacity labels of several recordings, a folder")


def run(args: Args) -> None:
    given, form = Monophones.read(args.model) if args.model else None, args.format or format_for(args.output)
    data, aligner = aligner_of(args, given)
    model = given or aligner.train(args.seed)
    levels = list(dict.fromkeys(["word", "phone", args.level])) if form == "textgrid" else [args.level]

    def aligned() -> Iterator[tuple[str, dict[str, list[TimedLabel]]]]:
        yield from progress(aligner.align(model, levels), len(aligner.words))
        if args.write_skipped:
            write_map(args.write_skipped, aligner.skipped)
        else:
            check_skipped(aligner.skipped, len(aligner.words.keys() | aligner.skipped.keys()), args.speech[0])

    by_utterance = (Annotation(key, float(data.tables["utt2dur"][key]), units) for key, units in aligned())
    write_annotations(args.output, by_utterance if form == "ctm" else by_recording(data, aligned()), form)
