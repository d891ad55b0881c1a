"""Train a unit classifier on all of a data directory, with probabilities calibrated on held-out speakers.

The directory's `text` holds one label an utterance; a recipe's data/all will do.

e.g.: sparsekit train-unit-model data/all letters.npz
"""

import functools
import logging
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_settings_arguments, settings_of
from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.corpora.units import whole_utterances
from sparsekit.units.classifier import Classifier
from sparsekit.units.data import computing
from sparsekit.units.dataset import Dataset
from sparsekit.units.systems.registry import BEST, SYSTEMS

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--system", BEST, "The system", choices=list(SYSTEMS))
    parser.option("--calibrate", True, "Fit the probabilities on held-out folds, which trains up to four more times")
    parser.option("--sample-rate", 0, "Rate to work at; 0 takes the commonest one, and at most 16000", minimum=0)
    add_settings_arguments(parser)
    parser.positional("data-dir", "The labelled units")
    parser.positional("model", "The file to write")


def run(args: Args) -> None:
    settings = settings_of(args)
    data, empty = measure_audio(read_corpus(Path(args.data_dir)).data, args.sample_rate)
    for key in empty:
        log.warning("%s: its audio is empty; skipped", key)
    dataset = Dataset(whole_utterances(data, "all"))
    log.info("Training %s on %d units in %d classes", args.system, len(dataset.keys), len(dataset.classes))
    units = dataset.units(computing(functools.lru_cache(1)(dataset.samples), dataset.rate))
    Classifier.train(args.system, settings, units, dataset.classes, seed=args.seed, calibrate=args.calibrate).write(
        args.model
    )
