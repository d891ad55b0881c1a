"""Read a corpus, its layout recognised, into a data directory with one entry an utterance.

Takes TIMIT, Common Voice, AN4, ISOLET, TI46 or a Kaldi data directory, and never changes it. Adds utt2dur,
the files `corpus` and `sample_rate`, and labels.ctm and lexicon.txt where the corpus has them.
A clip that is empty or damaged is named, and listed in the file `skipped`. Over 5% of damaged ones is an error.

e.g.: sparsekit prepare-data /path/to/an4 data/all
"""

import logging
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.corpus import SYNTHETIC
from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.data.datadir import replace_data_dir
from sparsekit.data.datadir_checks import check_speaker_order
from sparsekit.io.text import write_lines

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--sample-rate", 0, "Rate to work at; 0 takes the commonest one, and at most 16000", minimum=0)
    parser.positional("corpus-dir", "The corpus")
    parser.positional("data-dir", "The data directory to make")


def run(args: Args) -> None:
    with replace_data_dir(args.data_dir, sources=[args.corpus_dir]) as folder:
        corpus = read_corpus(Path(args.corpus_dir))
        corpus.data, skipped = measure_audio(corpus.data, args.sample_rate, skip_damaged=True)
        check_speaker_order(corpus.data)
        corpus.write(folder)
        for key, reason in skipped.items():
            log.warning("%s: %s; skipped", key, reason)
        if skipped:
            write_lines(folder / "skipped", sorted(skipped))
    data = corpus.data
    name = "SYNTHETIC speech" if data.notes["corpus"] == SYNTHETIC else data.notes["corpus"]
    log.info("%s: %d utterances by %d speakers; skipped %d", name, len(data.utt2spk), len(data.spk2utt), len(skipped))
