"""Find the times of words, phones or Hindi consonant-vowel units, and write them as a CTM.

Monophones are trained from a flat start on the data itself, so the times are model-labelled.

e.g.: sparsekit align-data --level=word data/utterances words.ctm
"""

from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.alignment import LEVELS, Aligner
from sparsekit.corpora.corpus import LEXICON_FILE
from sparsekit.corpora.espeak import espeak_lexicon
from sparsekit.corpora.hindi import hindi_lexicon
from sparsekit.io.datadir import DataDir
from sparsekit.io.datadir_checks import load_data_dir
from sparsekit.io.labels import Lexicon, read_lexicon, write_ctm


def add_arguments(parser: Parser) -> None:
    parser.option("--level", "word", "The units to write", choices=LEVELS)
    parser.option("--lexicon", "", "Lines of: word phone...; by default the directory's lexicon.txt, or else espeak-ng")
    parser.option("--language", "en-us", "espeak-ng's language, where there is no lexicon; cv units are always Hindi")
    parser.option("--seed", 0, "Seed of the training", minimum=0)
    parser.positional("utterance-dir", "What prepare-data made")
    parser.positional("ctm", "The file to write")


def _lexicon(data: DataDir, args: Args) -> Lexicon:
    if args.lexicon or (data.path / LEXICON_FILE).exists():
        return read_lexicon(args.lexicon or data.path / LEXICON_FILE)
    words = {word for text in data.table("text").values() for word in text.split()}
    return hindi_lexicon(words) if args.level == "cv" else espeak_lexicon(words, args.language)


def run(args: Args) -> None:
    data, tally, labels = load_data_dir(Path(args.utterance_dir)), Tally(), []
    aligner = Aligner(data, _lexicon(data, args))
    for _, units in progress(aligner.align(aligner.train(args.seed), args.level), len(data.utt2spk)):
        labels += units
        tally.written += 1
    for key, reason in aligner.skipped.items():
        tally.skip(key, reason)
    tally.check(args.utterance_dir)
    write_ctm(args.ctm, labels)
