"""Find where typed words, or a model's classes, are spoken in recordings of any length.

With --words, the model is `default`, and nothing is trained. Prints a CTM: recording channel start duration label
confidence. A TextGrid or Audacity label file holds one recording, so for several, --output is a folder. The times
are model-labelled.

e.g.: sparsekit find-units --words=words.txt default talks/
"""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.corpora.inputs import AUDIO_HELP, Source, read_sources
from sparsekit.data.recordings import mono_blocks
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.errors import SparsekitError, located
from sparsekit.io.label_output import FORMATS, Annotation, format_for, write_annotations
from sparsekit.io.labels import DEFAULT_MIN_CONFIDENCE, TimedLabel
from sparsekit.io.text import read_lines
lazy from sparsekit.align.pronunciations import Pronouncer, given_lexicon
lazy from sparsekit.align.word_search import WordSearch
lazy from sparsekit.units.classifier import Classifier
lazy from sparsekit.units.search import check_can_search, find_units

log = logging.getLogger(__name__)

# From blocks of samples, their rate and the least confidence, to what is found.
Search = Callable[[Iterable[np.ndarray], float, float], Iterator[TimedLabel]]


def add_arguments(parser: Parser) -> None:
    parser.option("--words", "", "A file with a word or phrase on each line, to find by its spelling")
    parser.option("--language", "en-us", "espeak-ng's language, for typed words that are in no lexicon")
    parser.option("--lexicon", "", "Lines of: word phone..., in IPA or ARPAbet, for typed words")
    parser.option("--output", "-", "The file or folder to write")
    parser.option("--format", "", "By default ctm, unless --output is a .TextGrid or a folder", choices=list(FORMATS))
    parser.option("--min-confidence", DEFAULT_MIN_CONFIDENCE, "Lower finds more, with more false alarms", minimum=0.01)
    parser.option("--channel", -1, "Channel to search, from 0; -1 expects mono, and else takes the first", minimum=-1)
    parser.positional("model", "What train-unit-model wrote; with --words, default or an encoder of your own")
    parser.positional("audio", AUDIO_HELP, nargs="+")


def _search(args: Args) -> tuple[Search, int]:
    """The search that the arguments ask for, and the rate at which it hears."""
    if not args.words:
        if args.model == DEFAULT:
            raise SparsekitError("default knows phones, but no words; name them with --words=FILE")
        model = Classifier.read(args.model)
        with located(args.model):
            check_can_search(model)
        return functools.partial(find_units, model), model.rate
    encoder, pronouncer = Encoder.read(args.model), Pronouncer(args.language, given_lexicon(args.lexicon))
    phrases = [line for _, line in read_lines(args.words)]
    with located(args.words):
        return WordSearch(phrases, pronouncer, encoder).find, RATE


def _annotation(search: Search, rate: int, source: Source, args: Args) -> Annotation:
    """Each channel that the recording's segments name is searched whole."""
    audio, tiers = source.audio, {}
    named = list(dict.fromkeys(segment.channel for segment, _ in source.units.values()))
    for channel in (channels := [args.channel] if args.channel >= 0 else named):
        with located(source.place):
            found = search(mono_blocks(audio, rate, channel), rate, args.min_confidence)
            tier = "units" if len(channels) == 1 else f"channel {channel or 0}"
            tiers[tier] = [unit._replace(recording=source.key, channel=channel) for unit in found]
    return Annotation(source.key, audio.length / audio.rate, tiers)


def run(args: Args) -> None:
    search, rate = _search(args)

    def annotations() -> Iterator[Annotation]:
        count, seconds = 0, 0.0
        for source in progress(read_sources(args.audio)):
            annotation = _annotation(search, rate, source, args)
            count, seconds = count + len(annotation.labels), seconds + annotation.seconds
            yield annotation
        log.info("Found %d units in %.0f s of audio", count, seconds)

    write_annotations(args.output, annotations(), args.format or format_for(args.output))
