"""Compute one of the speaker systems' front ends for each utterance, at 16 kHz and without digital silence.

e.g.: sparsekit compute-speaker-feats --front-end=paper data/background ark,scp:paper.ark,paper.scp
"""

from functools import partial

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.inputs import ONE_AUDIO_HELP, list_audio
from sparsekit.io.spool import gather
from sparsekit.io.writer import TableWriter
from sparsekit.speaker.front_ends import FRONT_ENDS, compute_features
from sparsekit.speaker.screening import Screening


def add_arguments(parser: Parser) -> None:
    parser.option("--front-end", "paper", "The features", choices=list(FRONT_ENDS))
    parser.option("--allow-silent", False, "Do not fail when over 5% of the utterances are silent and skipped")
    parser.option("--index", "", "Also write this scp for an 'ark:FILE', whose path may then hold a comma")
    parser.positional("audio", ONE_AUDIO_HELP)
    parser.positional("feats-wspecifier", "Where the features go")


def run(args: Args) -> None:
    data, tally = list_audio(args.audio), Tally()
    screening = Screening(partial(compute_features, front_ends={args.front_end: FRONT_ENDS[args.front_end]}))
    target = args.feats_wspecifier
    with TableWriter.indexed(target.removeprefix("ark:"), args.index) if args.index else TableWriter(target) as writer:
        for key, pieces in progress(screening.utterances(data), len(data.utt2spk)):
            if len(frames := gather(features[args.front_end] for features in pieces)):
                writer[key] = frames
                tally.written += 1
            elif not args.allow_silent:
                tally.skipped += 1
        if tally.written or not args.allow_silent:
            tally.check(args.audio)
