"""Find where a model's classes are spoken in recordings of any length, between pauses or inside running speech.

Prints a CTM: recording channel start duration label confidence. A TextGrid or Audacity label file holds one
recording, so for several, --output is a folder. The times are model-labelled.

e.g.: sparsekit find-units --output=meeting.TextGrid words.npz meeting.wav
"""

import logging
from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.corpora.inputs import AUDIO_HELP, Source, read_sources
from sparsekit.data.recordings import mono_blocks
from sparsekit.errors import located
from sparsekit.io.label_output import FORMATS, Annotation, format_for, write_annotations
from sparsekit.units.classifier import Classifier
from sparsekit.units.search import DEFAULT_MIN_CONFIDENCE, check_can_search, find_units

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--output", "-", "The file or folder to write")
    parser.option("--format", "", "By default ctm, unless --output ends in .TextGrid", choices=list(FORMATS))
    parser.option("--min-confidence", DEFAULT_MIN_CONFIDENCE, "Lower finds more, with more false alarms", minimum=0.01)
    parser.option("--channel", -1, "Channel to search, from 0; -1 expects mono, and else takes the first", minimum=-1)
    parser.positional("model", "What train-unit-model wrote")
    parser.positional("audio", AUDIO_HELP, nargs="+")


def _annotation(model: Classifier, source: Source, args: Args) -> Annotation:
    """Each channel that the recording's segments name is searched whole."""
    audio, tiers = source.audio, {}
    named = list(dict.fromkeys(segment.channel for segment, _ in source.units.values()))
    for channel in (channels := [args.channel] if args.channel >= 0 else named):
        with located(source.place):
            found = find_units(model, mono_blocks(audio, model.rate, channel), model.rate, args.min_confidence)
            tier = "units" if len(channels) == 1 else f"channel {channel or 0}"
            tiers[tier] = [unit._replace(recording=source.key, channel=channel) for unit in found]
    return Annotation(source.key, audio.length / audio.rate, tiers)


def run(args: Args) -> None:
    model = Classifier.read(args.model)
    with located(args.model):
        check_can_search(model)

    def annotations() -> Iterator[Annotation]:
        count, seconds = 0, 0.0
        for source in progress(read_sources(args.audio)):
            annotation = _annotation(model, source, args)
            count, seconds = count + len(annotation.labels), seconds + annotation.seconds
            yield annotation
        log.info("Found %d units in %.0f s of audio", count, seconds)

    write_annotations(args.output, annotations(), args.format or format_for(args.output))
