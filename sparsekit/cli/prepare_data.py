"""Read a corpus, its layout recognised, into a data directory with one entry an utterance.

Takes a named corpus (such as TIMIT, LibriSpeech or AN4), a Kaldi data directory, a folder of class folders, or a CSV
or TSV with the columns path and label, and perhaps speaker, start, end and fold. It never changes them. Adds utt2dur,
the files `corpus` and `sample_rate`, and labels.ctm and lexicon.txt where the corpus has them.
A clip that is empty or damaged is named, and listed in the file `skipped`. Over 5% of damaged ones is an error.

e.g.: sparsekit prepare-data /path/to/an4 data/all
"""

import logging
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.corpus import SYNTHETIC, Corpus
from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.corpora.own_split import with_test_set
from sparsekit.data.datadir import replace_data_dir
from sparsekit.data.datadir_checks import check_speaker_order
from sparsekit.io.text import write_lines

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--sample-rate", 0, "Rate to work at; 0 takes the commonest one, and at most 16000", minimum=0)
    parser.option("--test", "", "More data of any such kind, to test on; the corpus is then all for training")
    parser.positional("corpus", "The corpus")
    parser.positional("data-dir", "The data directory to make")


def _measured(path: str, sample_rate: int) -> tuple[Corpus, dict[str, str]]:
    corpus = read_corpus(Path(path))
    corpus.data, skipped = measure_audio(corpus.data, sample_rate, skip_damaged=True)
    return corpus, skipped


def run(args: Args) -> None:
    with replace_data_dir(args.data_dir, sources=filter(None, [args.corpus, args.test])) as folder:
        corpus, skipped = _measured(args.corpus, args.sample_rate)
        if args.test:
            test, more = _measured(args.test, int(corpus.data.notes["sample_rate"]))
            corpus, skipped = with_test_set(corpus, test), skipped | more
        check_speaker_order(corpus.data)
        corpus.write(folder)
        for key, reason in skipped.items():
            log.warning("%s: %s; skipped", key, reason)
        if skipped:
            write_lines(folder / "skipped", sorted(skipped))
    data = corpus.data
    name = "SYNTHETIC speech" if data.notes["corpus"] == SYNTHETIC else data.notes["corpus"]
    log.info("%s: %d utterances by %d speakers; skipped %d", name, len(data.utt2spk), len(data.spk2utt), len(skipped))
