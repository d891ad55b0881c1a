"""What the aligner's binaries share."""

from pathlib import Path

from sparsekit.align.alignment import LEVELS, Aligner
from sparsekit.align.monophones import Monophones
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally
from sparsekit.corpora.corpus import LEXICON_FILE
from sparsekit.corpora.espeak import espeak_lexicon
from sparsekit.corpora.hindi import hindi_lexicon
from sparsekit.corpora.transcripts import spoken_words
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.io.labels import Lexicon, read_lexicon


def add_aligner_arguments(parser: Parser) -> None:
    parser.option("--level", "word", "The units to find", choices=LEVELS)
    parser.option("--lexicon", "", "Lines of: word phone...; by default the directory's lexicon.txt, or else espeak-ng")
    parser.option("--language", "en-us", "espeak-ng's language, where there is no lexicon; cv units are always Hindi")
    parser.option("--seed", 0, "Seed of the training", minimum=0)
    parser.positional("utterance-dir", "What prepare-data made")


def _lexicon(data: DataDir, args: Args) -> Lexicon:
    if args.lexicon or (data.path / LEXICON_FILE).exists():
        return read_lexicon(args.lexicon or data.path / LEXICON_FILE)
    words = {word for text in data.table("text").values() for word in spoken_words(text, lambda word: False)}
    return hindi_lexicon(words) if args.level == "cv" else espeak_lexicon(words, args.language)


def aligner_of(args: Args, model: Monophones | None = None) -> Aligner:
    data = load_data_dir(Path(args.utterance_dir))
    return Aligner(data, _lexicon(data, args), model)


def check_skipped(skipped: dict[str, str], total: int, source: str) -> None:
    """Name each utterance that was not aligned, and fail if there are too many."""
    tally = Tally()
    for key in sorted(skipped):
        tally.skip(key, skipped[key])
    tally.written = total - len(skipped)
    tally.check(source)
