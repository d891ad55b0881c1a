"""Copy audio of any format that we read as the 16-bit mono WAV that Kaldi reads.

In a wav.scp for Kaldi: key sparsekit wav-copy --sample-frequency=16000 clip.mp3 - |

e.g.: sparsekit wav-copy --sample-frequency=8000 scp:data/train/wav.scp ark:waves.ark
"""

from typing import BinaryIO

from sparsekit.cli._files_or_tables import are_tables
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.recordings import mono_samples, open_recording, read_waves, stretch_of
from sparsekit.io.audio import Audio, write_wave_blocks
from sparsekit.io.writer import TableWriter, write_object


def add_arguments(parser: Parser) -> None:
    parser.option("--sample-frequency", 0, "Rate to resample to; 0 keeps each recording's", minimum=0)
    parser.option("--channel", 0, "Channel to keep, from 0", minimum=0)
    parser.positional("wav-rspecifier", "A table, or one file")
    parser.positional("wav-wspecifier", "A table, or one file")


def run(args: Args) -> None:
    def write(stream: BinaryIO, audio: Audio, binary: bool) -> None:
        rate = args.sample_frequency or audio.rate
        samples = mono_samples(audio, rate, args.channel)
        write_wave_blocks(stream, stretch_of(samples, 0, len(samples)), len(samples), rate)

    if not are_tables(args.wav_rspecifier, args.wav_wspecifier):
        write_object(args.wav_wspecifier, open_recording(args.wav_rspecifier), write)
        return
    tally = Tally()
    with TableWriter(args.wav_wspecifier, write) as writer:
        for key, audio in progress(read_waves(args.wav_rspecifier)):
            writer[key] = audio
            tally.written += 1
        tally.check(args.wav_rspecifier)
