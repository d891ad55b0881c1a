"""Label new recordings with a trained unit classifier. Writes lines of: key label probability.

e.g.: sparsekit classify-units letters.npz scp:data/new/wav.scp labels.txt
"""

import logging
from contextlib import ExitStack

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._unit_input import add_input_arguments, unit_batches
from sparsekit.io.streams import open_output
from sparsekit.io.writer import TableWriter
from sparsekit.units.classifier import Classifier

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--write-probabilities", "", "Wspecifier for every class's probability; the log gives their order")
    add_input_arguments(parser)
    parser.positional("labels", "The file to write; by default standard output", nargs="?")


def run(args: Args) -> None:
    model = Classifier.read(args.model)
    log.info("Classes%s: %s", "" if model.sharpness else " (not calibrated)", " ".join(map(str, model.classes)))
    with ExitStack() as outputs:
        labels = outputs.enter_context(open_output(args.labels or "-"))
        vectors = outputs.enter_context(TableWriter(args.write_probabilities)) if args.write_probabilities else None
        for keys, units in unit_batches(args, model.rate):
            for key, probabilities in zip(keys, model.probabilities(units), strict=True):
                labels.write(f"{key} {model.classes[probabilities.argmax()]} {probabilities.max():.4f}\n".encode())
                if vectors is not None:
                    vectors[key] = probabilities.astype(np.float32)
