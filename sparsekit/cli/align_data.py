"""Find the times of a transcript's words, phones or Hindi consonant-vowel units, in audio of any length.

It needs no training. Each unit has a confidence; text that was not spoken, speech that has no text, and transcripts
that are not their audio's are named. The times are model-labelled. A CTM names utterances. The other formats have a
file for each recording, and a TextGrid has words and phones.

e.g.: sparsekit align-data talk.wav talk.TextGrid
"""

import logging
from collections.abc import Iterator

from sparsekit.align.annotations import by_recording
from sparsekit.align.choice import aligner_for
from sparsekit.align.monophones import Monophones
from sparsekit.align.pretrained import PretrainedAligner
from sparsekit.align.transcribed import Aligned, Transcribed
from sparsekit.cli._alignment import add_aligner_arguments, check_skipped, read_speech
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.encoder import model as encoder
from sparsekit.io.label_output import FORMATS, Annotation, format_for, write_annotations
from sparsekit.io.models import stored_kind
from sparsekit.io.text import write_map

log = logging.getLogger(__name__)

_NUM_WORST = 5


def add_arguments(parser: Parser) -> None:
    parser.option(
        "--model", encoder.DEFAULT, "An encoder; or monophones from train-aligner, with their kind of lexicon"
    )
    parser.option("--format", "", "By default ctm, unless the output is a .TextGrid or a folder", choices=list(FORMATS))
    parser.option("--write-skipped", "", "List the utterances that cannot be aligned here, and accept any number")
    add_aligner_arguments(parser)
    parser.positional("output", "The file to write; for TextGrids or Audacity labels of several recordings, a folder")


def _read_model(path: str) -> encoder.Encoder | Monophones:
    is_encoder = path in ("", encoder.DEFAULT) or stored_kind(path) == encoder.KIND
    return encoder.Encoder.read(path or encoder.DEFAULT) if is_encoder else Monophones.read(path)


def run(args: Args) -> None:
    model, form = _read_model(args.model), args.format or format_for(args.output)
    data, lexicon, empty = read_speech(args)
    rate = int(data.notes["sample_rate"])
    aligner = aligner_for(
        Transcribed.of_data(data), model, lexicon, args.language, args.level, rate=rate, seed=args.seed
    )
    levels = list(dict.fromkeys(["word", "phone", args.level])) if form == "textgrid" else [args.level]

    def aligned() -> Iterator[Aligned]:
        yield from progress(aligner.align(levels), len(data.utt2spk))
        if isinstance(aligner, PretrainedAligner) and len(sure := aligner.confidences) > 1:
            worst = sorted(sure, key=sure.__getitem__)[:_NUM_WORST]
            log.info("The least confident: %s", ", ".join(f"{key} ({sure[key]:.2f})" for key in worst))
        if args.write_skipped:
            write_map(args.write_skipped, aligner.skipped | empty)
        else:
            check_skipped(aligner.skipped | empty, len(data.utt2spk) + len(empty), args.speech[0])

    by_utterance = (Annotation(key, float(data.tables["utt2dur"][key]), units) for key, units in aligned())
    write_annotations(args.output, by_utterance if form == "ctm" else by_recording(data, aligned()), form)
