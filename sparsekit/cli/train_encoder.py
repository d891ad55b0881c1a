"""Train the sparse encoder to give phone states and a teacher's targets from degraded speech. Needs the extra `hf`.

It uses a GPU if there is one. The checkpoint is written every 200 updates; if it is there, training goes on from it.

e.g.: sparsekit train-encoder --start=default --noises=scp:noises.scp exp/targets exp/labels exp/checkpoint.npz
"""

import logging
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._pretraining import add_sound_options
from sparsekit.data.pretraining import read_sounds
from sparsekit.encoder.batches import BatchMaker
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.network import Architecture
from sparsekit.encoder.shards import read_shards
from sparsekit.encoder.training import Schedule, Trainer, phone_losses
from sparsekit.errors import SparsekitError
from sparsekit.features.augment import Augmenter
from sparsekit.io.models import Arrays

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.options_of(Architecture)
    parser.options_of(Schedule)
    parser.option("--start", "", "An encoder of the same sizes, such as default, whose weights to begin with")
    parser.option("--until", 1.0, "Share of the updates after which to stop, so that the speech can be labelled anew")
    add_sound_options(parser)
    parser.option("--num-threads", 1, "Batches computed side by side; it does not change the result", minimum=1)
    parser.positional("targets-dir", "What compute-teacher-targets wrote")
    parser.positional("labels-dir", "What label-phones wrote")
    parser.positional("checkpoint", "The file to write, or to go on from")


def run(args: Args) -> None:
    architecture, schedule = settings_from(args, Architecture), settings_from(args, Schedule)
    if not architecture.phone_hidden or not 0 < args.until <= 1:
        raise SparsekitError("--phone-hidden must be 32 or more, and --until above 0 and at most 1")
    start = Encoder.read(args.start).weights_for(architecture) if args.start else Arrays()
    clips = read_shards(Path(args.targets_dir), Path(args.labels_dir))
    hours = [len(clip.samples) / RATE / 3600 * np.array([1, clip.labels is not None]) for clip in clips]
    log.info("Training on %.1f hours of speech, %.1f of them with phones", *np.sum(hours, axis=0))
    if all(clip.labels is None for clip in clips):
        raise SparsekitError(f"{args.labels_dir}: holds no phones; add speech whose transcripts espeak-ng can read")
    augmenter = Augmenter(RATE, [clip.samples for clip in clips], read_sounds(args.noises), read_sounds(args.rooms))
    batches = BatchMaker(clips, augmenter, schedule.seed)
    trainer = Trainer(architecture, schedule, batches, phone_losses, Path(args.checkpoint), start)
    for done, losses in trainer.run(args.num_threads, args.until):
        log.info("Update %d of %d: cross-entropy %.4f, mean squared error %.4f", done, schedule.updates, *losses)
