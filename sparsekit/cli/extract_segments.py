"""Cut segments out of recordings into a wave archive. However short a segment is, it is kept.

e.g.: sparsekit extract-segments scp:data/train/wav.scp data/train/segments ark:segments.ark
"""

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.recordings import by_recording, mono_samples, open_recording, segment_bounds, stretch_of
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import read_wave, write_wave_blocks
from sparsekit.io.datadir import read_segments
from sparsekit.io.tables import RandomAccessTable
from sparsekit.io.writer import TableWriter


def add_arguments(parser: Parser) -> None:
    parser.option("--min-segment-length", 0.0, "Skip segments shorter than this, in seconds")
    parser.positional("wav-rspecifier", "The recordings")
    parser.positional("segments", "Lines of: utterance recording start end [channel]; an end of -1 is the last sample")
    parser.positional("wav-wspecifier", "Where the 16-bit waves go")


def run(args: Args) -> None:
    recordings = RandomAccessTable(args.wav_rspecifier, read_wave, load=open_recording)
    tally = Tally()
    with TableWriter(args.wav_wspecifier, lambda stream, wave, _: write_wave_blocks(stream, *wave)) as writer:
        for first, entries in progress(by_recording(read_segments(args.segments).items())):
            audio = recordings[first.recording]
            with located(f"{args.segments}: {entries[0][0]}"):
                if audio.channels > 1 and first.channel is None:
                    raise SparsekitError(f"{first.recording} has {audio.channels} channels; name one in a fifth field")
                samples = mono_samples(audio, audio.rate, first.channel)
            for key, segment in entries:
                with located(f"{args.segments}: {key}"):
                    start, end = segment_bounds(segment, len(samples), audio.rate)
                if end - start < max(1, args.min_segment_length * audio.rate):
                    tally.skip(key, f"has only {end - start} samples")
                    continue
                writer[key] = stretch_of(samples, start, end), end - start, audio.rate
                tally.written += 1
        tally.check(args.segments)
