"""The audio of a wave table or a data directory, as one channel at one rate."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator

import numpy as np

from sparsekit.corpora.decode_pipe import decoded_file
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import join_blocks, resample_blocks
from sparsekit.io.audio import BLOCK_SAMPLES, Audio, PcmWave, open_audio, read_wave
from sparsekit.io.datadir import DataDir, Segment
from sparsekit.io.long_arrays import MOST_HELD_VALUES, Rows, lazily
from sparsekit.io.spool import gather
from sparsekit.io.tables import read_object, read_table

log = logging.getLogger(__name__)

MAX_OVERSHOOT = 0.5  # seconds that a segment may run past its recording, as in Kaldi


def open_recording(rxfilename: str) -> Audio:
    """Open a `wav.scp` value, or a `.drt` file. Our own decode pipe is run in this process, to save its start-up."""
    compressed = rxfilename if rxfilename.endswith(".drt") else decoded_file(rxfilename)
    if compressed is None:
        return open_audio(rxfilename)
    from sparsekit.codec.stream import read_decoded

    return read_object(compressed, read_decoded)


def read_waves(rspecifier: str) -> Iterator[tuple[str, Audio]]:
    """Stream a `wav.scp` or a wave archive."""
    return read_table(rspecifier, read_wave, load=open_recording)


def mono_blocks(audio: Audio, rate: float, channel: int | None = None) -> Iterator[np.ndarray]:
    """One channel at this rate, in blocks. With none named it is the first, as in Kaldi."""
    if (channel or 0) >= audio.channels:
        raise SparsekitError(f"has {audio.channels} channels, counted from 0, so there is no channel {channel}")
    return resample_blocks((block[:, channel or 0] for block in audio.blocks()), audio.rate, rate)


def read_mono(rxfilename: str, rate: float) -> np.ndarray:
    """A whole recording's first channel at this rate."""
    return join_blocks(mono_blocks(open_recording(rxfilename), rate))


def mono_samples(audio: Audio, rate: float, channel: int | None) -> Rows:
    """One channel at this rate. A long recording stays on disk, in its own file if that is plain WAV at this rate."""
    blocks = mono_blocks(audio, rate, channel)
    if isinstance(audio, PcmWave) and audio.rate == rate and audio.length > MOST_HELD_VALUES:
        return lazily(audio.length, lambda start, stop: audio.stretch(start, stop)[:, channel or 0])
    return gather(blocks)


def segment_bounds(segment: Segment, length: int, rate: float) -> tuple[int, int]:
    """A segment's first sample and the one after its last, in a recording of `length` samples."""
    start = math.floor(segment.start * rate + 0.5)
    end = length if segment.end == -1 else math.floor(segment.end * rate + 0.5)
    if (start >= length and start > 0) or end > length + MAX_OVERSHOOT * rate:
        raise SparsekitError(
            f"runs from {segment.start:g} to {segment.end:g} s, but {segment.recording} lasts {length / rate:g} s; "
            "mend its times"
        )
    return start, min(end, length)


def by_recording(segments: Iterable[tuple[str, Segment]]) -> Iterator[tuple[Segment, list[tuple[str, Segment]]]]:
    """Group consecutive segments of one recording and channel. Each group comes with its first segment."""
    for _, group in itertools.groupby(segments, lambda entry: (entry[1].recording, entry[1].channel)):
        entries = list(group)
        yield entries[0][1], entries


def read_utterances(data: DataDir, rate: float) -> Iterator[tuple[str, Iterator[np.ndarray]]]:
    """Stream each utterance's samples, in blocks and in byte order. No long recording is held in memory."""
    for key, segment in data.segments.items():
        with located(f"{data.path}/wav.scp: {segment.recording}"):
            value = data.table("wav.scp")[segment.recording]
            if (source := (value, rate, segment.channel)) not in data.opened:
                data.opened.clear()
                data.opened[source] = mono_samples(open_recording(value), rate, segment.channel)
        samples = data.opened[source]
        with located(f"{data.path}/segments: {key}"):
            start, end = segment_bounds(segment, len(samples), rate)
        yield key, stretch_of(samples, start, end)


def stretch_of(samples: Rows, start: int, end: int) -> Iterator[np.ndarray]:
    return (samples[at : min(at + BLOCK_SAMPLES, end)] for at in range(start, end, BLOCK_SAMPLES))
