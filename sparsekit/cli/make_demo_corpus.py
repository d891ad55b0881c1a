"""Synthesise a small corpus as a data directory, with no network. It is for trying things out, not for results.

e.g.: sparsekit make-demo-corpus --kind=letters --speakers=8 demo
"""

import logging
import os

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.demo import KINDS, make_demo
from sparsekit.data.datadir import replace_data_dir

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--kind", "letters", "What is said", choices=list(KINDS))
    parser.option("--speakers", 0, "Number of voices; 0 takes the kind's own", minimum=0)
    parser.option("--seed", 0, "Seed of the voices, words and noise", minimum=0)
    parser.positional("data-dir", "The directory to make; the audio goes in its wav/")


def run(args: Args) -> None:
    with replace_data_dir(args.data_dir, stores_audio=True) as folder:
        corpus = make_demo(args.kind, folder / "wav", speakers=args.speakers, seed=args.seed)
        keys = corpus.data.utt2spk
        corpus.data.tables["wav.scp"] = {key: os.path.abspath(f"{args.data_dir}/wav/{key}.wav") for key in keys}
        corpus.write(folder)
    log.info("Made %d SYNTHETIC utterances by %d voices", len(keys), len(corpus.data.spk2utt))
