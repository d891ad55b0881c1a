"""Train the speaker model's voice network, on speech with no speaker labels. Needs the extra `hf`.

It uses a GPU if there is one, and holds the speech in memory: 115 MB an hour. Each utterance must have one speaker.
The checkpoint is written every 200 updates; if it is there, training goes on from it.

e.g.: sparsekit train-voice-network --rooms=scp:rooms.scp resemblyzer/pretrained.pt data/clips exp/voices.npz
"""

import logging
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._pretraining import add_sound_options
from sparsekit.corpora.inputs import AUDIO_HELP, list_audio
from sparsekit.data.pretraining import PretrainingCorpus, read_sounds
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.training import Trainer
from sparsekit.errors import SparsekitError
from sparsekit.io.audio import to_pcm16
from sparsekit.voices import teacher
from sparsekit.voices.batches import VoiceBatchMaker, voice_augmenter
from sparsekit.voices.network import ARCHITECTURE
from sparsekit.voices.training import VoiceSchedule, starting_weights, voice_losses

log = logging.getLogger(__name__)

_LEAST_SECONDS, _LEAST_UTTERANCES = 1.5, 24


def add_arguments(parser: Parser) -> None:
    parser.options_of(VoiceSchedule)
    add_sound_options(parser)
    parser.option("--num-threads", 1, "Processes that degrade the speech; it does not change the result", minimum=1)
    parser.positional("teacher", "The file pretrained.pt of Resemblyzer 0.1.4")
    parser.positional("audio", AUDIO_HELP, nargs="+")
    parser.positional("checkpoint", "The file to write, or to go on from")


def run(args: Args) -> None:
    schedule, weights = settings_from(args, VoiceSchedule), teacher.read_weights(Path(args.teacher))
    corpus = PretrainingCorpus([list_audio(source) for source in args.audio])
    clips = [
        to_pcm16(samples * np.float32(2**14 / np.abs(samples).max()))
        for shard in range(1, corpus.num_shards + 1)
        for samples, _ in corpus.utterances(shard)
        if len(samples) >= _LEAST_SECONDS * RATE
    ]
    if len(clips) < _LEAST_UTTERANCES:
        raise SparsekitError(f"only {len(clips)} utterances have {_LEAST_SECONDS} s of sound; give thousands")
    log.info("Training on %d utterances, %.1f hours", len(clips), sum(map(len, clips)) / RATE / 3600)
    augmenter = voice_augmenter(clips, read_sounds(args.noises), read_sounds(args.rooms))
    batches = VoiceBatchMaker(clips, teacher.targets(weights, clips), augmenter, schedule.seed)
    start = starting_weights(ARCHITECTURE, schedule.seed)
    trainer = Trainer(ARCHITECTURE, schedule, batches, voice_losses, Path(args.checkpoint), start)
    for done, losses in trainer.run(args.num_threads):
        log.info("Update %d of %d: cross-entropy %.4f, distance from the teacher %.4f", done, schedule.updates, *losses)
