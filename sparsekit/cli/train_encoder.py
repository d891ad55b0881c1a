"""Train the sparse encoder to give a teacher's targets from degraded speech. Needs the extra `hf`; uses any GPU.

The checkpoint is written every 200 updates. If it is there already, training goes on from it.

e.g.: sparsekit train-encoder --noises=scp:noises.scp --rooms=scp:rooms.scp exp/targets exp/checkpoint.npz
"""

import logging
from pathlib import Path

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.data.pretraining import read_sounds
from sparsekit.encoder.batches import BatchMaker
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.network import Architecture
from sparsekit.encoder.shards import read_shards
from sparsekit.encoder.training import Schedule, Trainer
from sparsekit.features.augment import Augmenter

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.options_of(Architecture)
    parser.options_of(Schedule)
    parser.option("--noises", "", "Rspecifier of recorded noise, to add beside babble and made-up noise")
    parser.option("--rooms", "", "Rspecifier of measured impulse responses, to use beside made-up ones")
    parser.option("--num-threads", 1, "Batches computed side by side; it does not change the result", minimum=1)
    parser.positional("targets-dir", "What compute-teacher-targets wrote")
    parser.positional("checkpoint", "The file to write, or to go on from")


def run(args: Args) -> None:
    architecture, schedule = settings_from(args, Architecture), settings_from(args, Schedule)
    clips = read_shards(Path(args.targets_dir))
    log.info("Training on %.1f hours of speech", sum(len(clip.samples) for clip in clips) / RATE / 3600)
    augmenter = Augmenter(RATE, [clip.samples for clip in clips], read_sounds(args.noises), read_sounds(args.rooms))
    trainer = Trainer(architecture, schedule, BatchMaker(clips, augmenter, schedule.seed), Path(args.checkpoint))
    for done, loss in trainer.run(args.num_threads):
        log.info("Update %d of %d: mean squared error %.4f", done, schedule.updates, loss)
