"""Train a classifier of words, syllables or phones, for classify-units and find-units.

The data is a folder with a subfolder of clips for each class; a CSV or TSV with the columns path and label, and
perhaps speaker, start and end; or a data directory whose `text` holds one label an utterance. One class, and one
clip, are enough to search with. A folder _background beside the classes may hold audio that is none of them.

e.g.: sparsekit train-unit-model --system=fused clips words.npz
"""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._units import add_training_arguments, seed_of, settings_of, training_set_of
from sparsekit.corpora.clips import background_files
from sparsekit.corpora.inputs import list_audio
from sparsekit.data.recordings import read_utterances
from sparsekit.errors import located
from sparsekit.units.classifier import Classifier
from sparsekit.units.systems.registry import BEST, SYSTEMS, components

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--system", BEST, f"The system: {', '.join(SYSTEMS)}")
    parser.option("--calibrate", True, "Fit the probabilities on held-out folds, which trains up to four more times")
    parser.option("--unknown", True, "Also learn to tell the classes from all other sounds, as find-units needs")
    parser.option("--parts-dir", "", "Use what train-unit-dictionaries and train-unit-parts have left here")
    add_training_arguments(parser)
    parser.positional("model", "The file to write")


def _background(root: Path, rate: int) -> Iterator[Iterable[np.ndarray]]:
    if files := background_files(root):
        log.info("Setting the thresholds above %d recordings of background", len(files))
        yield from (blocks for _, blocks in read_utterances(list_audio(*map(str, files), by_path=True), rate))


def run(args: Args) -> None:
    settings = settings_of(args)
    components(args.system, settings)  # an unknown name fails before any audio is read
    units, classes, folder = training_set_of(args, settings)
    log.info("Training %s on %d units in %d classes", args.system, len(units), len(classes))
    with located(args.data):
        model = Classifier.train(
            args.system,
            settings,
            units,
            classes,
            seed=seed_of(args),
            calibrate=args.calibrate,
            unknown=args.unknown,
            trims=args.trim,
            folder=folder,
            background=_background(Path(args.data), units.rate),
        )
    model.write(args.model)
