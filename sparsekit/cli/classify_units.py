"""Label clips with a trained unit classifier. Writes lines of: key label probability.

The label is <unknown> for silence, noise, and speech that is none of the classes. For a recording that holds
several words, use find-units. A last argument that is no audio names the file to write; by default, standard output.

e.g.: sparsekit classify-units --unknown=false words.npz new_clips labels.txt
"""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.cli._units import add_job_arguments, share_of
from sparsekit.corpora.inputs import AUDIO_HELP, names_audio, read_sources
from sparsekit.errors import SparsekitError
from sparsekit.io.manifest import Manifests
from sparsekit.io.streams import open_output
from sparsekit.io.writer import TableWriter
from sparsekit.units.archives import StoredFeatures
from sparsekit.units.batches import Batch, in_shards, source_batches
from sparsekit.units.classifier import Classifier
from sparsekit.units.dataset import Dataset

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--unknown", True, "Answer <unknown> where the model can; false forces a class")
    parser.option(
        "--segments", "", "Units within the recordings, as Kaldi's segments; by default each recording is one"
    )
    parser.option("--write-probabilities", "", "Wspecifier for every class's probability; the log gives their order")
    parser.option("--feats-dir", "", "Features from compute-unit-feats, to use in place of a unit directory's audio")
    add_job_arguments(parser)
    parser.positional("model", "What train-unit-model wrote")
    parser.positional("audio", f"{AUDIO_HELP}; then, perhaps, the file to write", nargs="+")


def _batches(args: Args, inputs: list[str], model: Classifier) -> Iterator[Batch]:
    if not args.feats_dir:
        return source_batches(progress(read_sources(inputs, args.segments)), model.rate, model.trimming_encoder)
    if len(inputs) > 1 or args.segments:
        raise SparsekitError("--feats-dir goes with one directory of units, and no --segments")
    dataset = Dataset.read(inputs[0])
    if dataset.rate != model.rate:
        raise SparsekitError(f"{args.feats_dir}: is of audio at {dataset.rate} Hz, not {model.rate}; leave it out")
    return in_shards(dataset.keys, StoredFeatures(dataset, [Path(args.feats_dir)]).units().unlabelled())


def run(args: Args) -> None:
    model, inputs, count = Classifier.read(args.model), list(args.audio), 0
    target = inputs.pop() if len(inputs) > 1 and not names_audio(inputs[-1]) else "-"
    file = Path(target).resolve()
    if not re.match("-$|/dev/", target) and file.is_file() and file.stat().st_size and not Manifests().listed(file):
        raise SparsekitError(f"{target}: is neither audio nor an earlier output; leave it out, or remove it first")
    log.info(
        "Classes%s: %s", "" if model.inverse_temperature else " (not calibrated)", " ".join(map(str, model.classes))
    )
    with ExitStack() as outputs:
        labels = outputs.enter_context(open_output(target))
        vectors = outputs.enter_context(TableWriter(args.write_probabilities)) if args.write_probabilities else None
        for keys, units in share_of(_batches(args, inputs, model), args):
            probabilities, count = model.probabilities(units), count + len(keys)
            decisions = model.decide(units, probabilities, unknown=args.unknown)
            for key, (label, probability), row in zip(keys, decisions, probabilities, strict=True):
                labels.write(f"{key} {label} {probability:.4f}\n".encode())
                if vectors is not None:
                    vectors[key] = row.astype(np.float32)
    log.info("Did %d units", count)
