"""Store clips of speech with the teacher's targets, for train-encoder. Needs the extra `hf`.

Shards that are already in the folder are kept, so a run that was stopped goes on where it was.

e.g.: sparsekit compute-teacher-targets --job=1 --num-jobs=2 exp/teacher.npz data/english data/persian exp/targets
"""

import logging
from pathlib import Path

from sparsekit.align.inputs import read_pretraining_speech
from sparsekit.cli._options import Args, Parser
from sparsekit.data.pretraining import PretrainingCorpus
from sparsekit.encoder.shards import Clip, has_shard, write_shard
from sparsekit.encoder.teacher import Teacher
from sparsekit.encoder.transcriber import Transcriber

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--transcriber", "", "A Whisper model that writes the text of English speech that has none")
    parser.option("--job", 1, "This job's number, from 1", minimum=1)
    parser.option("--num-jobs", 1, "How many jobs share the work", minimum=1)
    parser.positional("teacher", "What fit-teacher wrote")
    parser.positional("speech", "Corpora, data directories, or folders of audio", nargs="+")
    parser.positional("targets-dir", "The folder of shards")


def run(args: Args) -> None:
    teacher, folder = Teacher.read(args.teacher), Path(args.targets_dir)
    corpus = PretrainingCorpus([read_pretraining_speech(path) for path in args.speech])
    transcriber = Transcriber(args.transcriber) if args.transcriber else None
    for shard in range(args.job, corpus.num_shards + 1, args.num_jobs):
        if not has_shard(folder, shard):
            clips = [Clip(speech, teacher.targets(speech), said) for speech, said in corpus.utterances(shard)]
            write_shard(folder, shard, transcriber.completed(clips) if transcriber else clips)
        log.info("Shard %d of %d is done", shard, corpus.num_shards)
