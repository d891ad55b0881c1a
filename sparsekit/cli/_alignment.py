"""What the aligner's binaries share."""

from sparsekit.align.inputs import read_transcribed
from sparsekit.align.transcribed import LEVELS
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally
from sparsekit.corpora.corpus import LEXICON_FILE
from sparsekit.corpora.layouts import measure_audio
from sparsekit.data.datadir import DataDir, format_segment
from sparsekit.io.labels import Lexicon, read_lexicon


def add_aligner_arguments(parser: Parser) -> None:
    parser.option("--level", "word", "The units to find", choices=LEVELS)
    parser.option("--lexicon", "", "Lines of: word phone...; by default the directory's lexicon.txt, or else espeak-ng")
    parser.option("--language", "en-us", "espeak-ng's language, for words in no lexicon; cv units are always Hindi")
    parser.option("--text", "", "Lines of: key transcript; by default the data's own, or a file beside the audio")
    parser.option("--channel", -1, "Channel to hear, from 0; -1 expects mono, and else takes the first", minimum=-1)
    parser.option("--seed", 0, "Seed of the monophones' training", minimum=0)
    parser.positional("speech", "A data directory, a corpus, a CSV, audio files, folders or scp:wav.scp", nargs="+")


def read_speech(args: Args) -> tuple[DataDir, Lexicon, dict[str, str]]:
    """The measured utterances, their lexicon if they have one, and why any other utterance is left out."""
    corpus = read_transcribed(args.speech, args.text)
    data, empty = corpus.data, dict[str, str]()
    if args.channel >= 0:
        chosen = {key: format_segment(place._replace(channel=args.channel)) for key, place in data.segments.items()}
        data.tables["segments"] = chosen
    if "utt2dur" not in data.tables or "sample_rate" not in data.notes:
        data, empty = measure_audio(data)
    if args.lexicon or (data.path / LEXICON_FILE).exists():
        return data, read_lexicon(args.lexicon or data.path / LEXICON_FILE), empty
    return data, corpus.lexicon, empty


def check_skipped(skipped: dict[str, str], total: int, source: str) -> None:
    """Name each utterance that was not aligned, and fail if there are too many."""
    tally = Tally()
    for key in sorted(skipped):
        tally.skip(key, skipped[key])
    tally.written = total - len(skipped)
    tally.check(source)
