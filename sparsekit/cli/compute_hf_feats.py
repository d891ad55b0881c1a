"""Write one layer of a Hugging Face speech model (Whisper, wav2vec2, HuBERT, WavLM) as features. Needs the extra `hf`.

Audio is resampled to the model's rate, and long recordings are encoded in pieces. The frame shift is printed at
the end; the unit recipes take it as in --feats w2v=w2v.scp:0.02.

e.g.: sparsekit compute-hf-feats --model=facebook/wav2vec2-base-960h --layer=8 scp:wav.scp ark,scp:w2v.ark,w2v.scp
"""

import logging

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.inputs import ONE_AUDIO_HELP, read_clips
from sparsekit.data.recordings import mono_blocks
from sparsekit.errors import located
from sparsekit.features.pretrained import PretrainedEncoder
from sparsekit.io.audio import FULL_SCALE
from sparsekit.io.spool import gather
from sparsekit.io.writer import TableWriter

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--model", "facebook/wav2vec2-base-960h", "A name on the hub, or a folder; safetensors weights only")
    parser.option("--layer", 8, "Transformer layer whose output is written; 0 is the first one's input", minimum=0)
    parser.option("--piece-seconds", 20.0, "Length of the pieces; each also hears 2 s on both sides", minimum=1)
    parser.option("--channel", -1, "Channel to use, from 0; -1 expects mono, and else takes the first", minimum=-1)
    parser.positional("wav-rspecifier", ONE_AUDIO_HELP)
    parser.positional("feats-wspecifier", "Where the frames go")


def run(args: Args) -> None:
    encoder, tally = PretrainedEncoder(args.model, [args.layer], args.piece_seconds), Tally()
    with TableWriter(args.feats_wspecifier) as writer:
        for key, audio in progress(read_clips(args.wav_rspecifier)):
            with located(f"{args.wav_rspecifier}: {key}"):
                blocks = mono_blocks(audio, encoder.rate, None if args.channel < 0 else args.channel)
                states = gather(encoder.stream(block / FULL_SCALE for block in blocks))
            if not len(states):
                tally.skip(key, "is shorter than a frame")
                continue
            writer[key] = states
            tally.written += 1
        tally.check(args.wav_rspecifier)
    log.info("The frames have %d values, and their shift is %g s", encoder.dim, encoder.shift / encoder.rate)
