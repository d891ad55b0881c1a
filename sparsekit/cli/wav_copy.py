"""Copy audio of any format that we read as the 16-bit WAV that Kaldi reads.

In a wav.scp for Kaldi: key sparsekit wav-copy --sample-frequency=16000 clip.mp3 - |

e.g.: sparsekit wav-copy --sample-frequency=8000 scp:data/train/wav.scp ark:waves.ark
"""

from typing import BinaryIO

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.inputs import ONE_AUDIO_HELP, open_one, read_clips
from sparsekit.data.recordings import channel_blocks, mono_samples
from sparsekit.errors import located
from sparsekit.io.audio import Audio, fit_for_pcm16, write_wave_blocks
from sparsekit.io.long_arrays import map_rows, row_blocks
from sparsekit.io.outputs import expect_audio
from sparsekit.io.specifiers import is_table
from sparsekit.io.spool import gather
from sparsekit.io.writer import TableWriter, write_object


def add_arguments(parser: Parser) -> None:
    parser.option("--sample-frequency", 0, "Rate to resample to; 0 keeps each recording's", minimum=0)
    parser.option("--channel", -1, "Channel to keep, from 0; -1 keeps all", minimum=-1)
    parser.positional("wav-rspecifier", ONE_AUDIO_HELP)
    parser.positional("wav-wspecifier", "A table, or one file")


def run(args: Args) -> None:
    def write(stream: BinaryIO, audio: Audio, binary: bool) -> None:
        rate = args.sample_frequency or audio.rate
        fit_for_pcm16(audio)
        if args.channel < 0 and rate == audio.rate:
            write_wave_blocks(stream, audio.blocks(), audio.length, rate, audio.channels)
            return
        if args.channel < 0:
            channels = [gather(channel_blocks(audio, rate, channel)) for channel in range(audio.channels)]
        else:
            channels = [mono_samples(audio, rate, args.channel)]
        samples = map_rows(lambda *columns: np.column_stack(columns), *channels)
        write_wave_blocks(stream, row_blocks(samples), len(samples), rate, len(channels))

    expect_audio(args.wav_wspecifier)
    if not is_table(args.wav_wspecifier):
        audio = open_one(args.wav_rspecifier)
        with located(args.wav_rspecifier):
            write_object(args.wav_wspecifier, audio, write)
        return
    tally = Tally()
    with TableWriter(args.wav_wspecifier, write) as writer:
        for key, audio in progress(read_clips(args.wav_rspecifier)):
            writer[key] = audio
            tally.written += 1
        tally.check(args.wav_rspecifier)
