"""Cut segments out of recordings into a wave archive. However short a segment is, it is kept.

As in Kaldi, a segment with bad times or no recording is named and skipped. Over 5% of those is an error, unless the
recordings' specifier says `p`.

e.g.: sparsekit extract-segments scp:data/train/wav.scp data/train/segments ark:segments.ark
"""

from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.data.datadir import Segment, parse_segment
from sparsekit.data.recordings import by_recording, mono_samples, open_recording, segment_bounds, stretch_of
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import Audio, fit_for_pcm16, read_wave, write_wave_blocks
from sparsekit.io.long_arrays import Rows
from sparsekit.io.outputs import expect_audio
from sparsekit.io.specifiers import parse_rspecifier
from sparsekit.io.tables import RandomAccessTable
from sparsekit.io.text import read_map
from sparsekit.io.writer import TableWriter


def add_arguments(parser: Parser) -> None:
    parser.option("--min-segment-length", 0.0, "Skip segments shorter than this, in seconds")
    parser.positional("wav-rspecifier", "The recordings")
    parser.positional("segments", "Lines of: utterance recording start end [channel]; an end of -1 is the last sample")
    parser.positional("wav-wspecifier", "Where the 16-bit waves go")


def _segments(path: str, tally: Tally) -> Iterator[tuple[str, Segment]]:
    for key, value in read_map(path).items():
        try:
            yield key, parse_segment(value, path)
        except SparsekitError as error:
            tally.skip(key, str(error))


def _samples(audio: Audio | None, segment: Segment, *, permissive: bool) -> tuple[Rows, int] | str:
    """A recording's samples and rate, or why its segments are skipped."""
    if audio is None:
        return f"there is no audio for its recording, {segment.recording}"
    if audio.channels > 1 and segment.channel is None:
        raise SparsekitError(f"has {audio.channels} channels; name one in a fifth field")
    try:
        return mono_samples(fit_for_pcm16(audio), audio.rate, segment.channel), audio.rate
    except SparsekitError as error:  # damage that shows only in decoding
        if not permissive:
            raise
        return str(error)


def run(args: Args) -> None:
    expect_audio(args.wav_wspecifier)
    recordings = RandomAccessTable(args.wav_rspecifier, read_wave, load=open_recording)
    tally, permissive = Tally(), parse_rspecifier(args.wav_rspecifier).permissive
    with TableWriter(args.wav_wspecifier, lambda stream, wave, _: write_wave_blocks(stream, *wave)) as writer:
        for first, entries in progress(by_recording(_segments(args.segments, tally))):
            audio = recordings.get(first.recording)
            with located(f"{args.segments}: {entries[0][0]}: {first.recording}"):
                found = _samples(audio, first, permissive=permissive)
            for key, segment in entries:
                if isinstance(found, str):
                    tally.skip(key, found)
                    continue
                samples, rate = found
                try:
                    start, end = segment_bounds(segment, len(samples), rate)
                except SparsekitError as error:
                    tally.skip(key, str(error))
                    continue
                if end - start < max(1, args.min_segment_length * rate):
                    tally.skip(key, f"has only {end - start} samples")
                    continue
                writer[key] = stretch_of(samples, start, end), end - start, rate
                tally.written += 1
        tally.check(args.segments, any_share=permissive)
