"""Label the transcribed pretraining speech with phone states, by forced alignment to espeak-ng's pronunciations.

With no --model, or one that knows no phones, monophones are first trained from a flat start on some of the speech.
An utterance's language is that of its data directory's utt2lang. Shards that already have labels in the folder keep
them, so a run that was stopped goes on where it was.

e.g.: sparsekit label-phones --model=exp/checkpoint.npz exp/targets exp/labels
"""

import logging
from pathlib import Path

import numpy as np

from sparsekit.align.training_labels import Labeller, network_scorer
from sparsekit.cli._options import Args, Parser
from sparsekit.encoder import training
from sparsekit.encoder.model import DEFAULT, Encoder
from sparsekit.encoder.shards import UNLABELLED, labels_path, read_shard, shard_numbers, write_labels
from sparsekit.io.models import stored_kind

log = logging.getLogger(__name__)

_FLAT_START_SHARDS = 16


def add_arguments(parser: Parser) -> None:
    parser.option("--model", "", "A checkpoint of train-encoder, or an encoder such as default")
    parser.option("--language", "en-us", "espeak-ng's language, where the data names none")
    parser.option("--job", 1, "This job's number, from 1", minimum=1)
    parser.option("--num-jobs", 1, "How many jobs share the work", minimum=1)
    parser.positional("targets-dir", "What compute-teacher-targets wrote")
    parser.positional("labels-dir", "The folder to write")


def _read_network(path: str) -> Encoder:
    if path != DEFAULT and stored_kind(path) == training.KIND:
        return Encoder.from_weights(*training.read_checkpoint(Path(path), is_finished=False))
    return Encoder.read(path)


def run(args: Args) -> None:
    targets, labeller = Path(args.targets_dir), Labeller(args.language)
    shards, folder = shard_numbers(targets), Path(args.labels_dir)
    share = shards[args.job - 1 :: args.num_jobs]
    own = [shard for shard in share if not labels_path(folder, shard).exists()]
    if len(own) < len(share):
        log.warning("%s: %d shards keep their labels; to label them anew, remove it", folder, len(share) - len(own))
    if not own:
        return
    if args.model and (encoder := _read_network(args.model)).knows_phones:
        score = network_scorer(encoder, read_shard(targets, shards[0]))
    else:
        sample = [clip for shard in shards[:_FLAT_START_SHARDS] for clip in read_shard(targets, shard)]
        score = labeller.flat_start(sample, np.random.default_rng(0))
    for shard in own:
        labels = labeller.labels(read_shard(targets, shard), score)
        write_labels(folder, shard, labels)
        log.info("Shard %d: %.0f%% has phones", shard, 100 * np.mean(np.concatenate(labels) != UNLABELLED))
    if labeller.unread:
        log.warning("espeak-ng lacks %s, so that speech gets no phones", ", ".join(sorted(labeller.unread)))
