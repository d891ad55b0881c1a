"""The audio of a wave table or a data directory, as one channel at one rate."""

import functools
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sparsekit.data.datadir import DataDir, Segment
from sparsekit.data.decode_pipe import is_compressed, parse_pipe, read_stored
from sparsekit.data.moved_archives import ArchiveFinder
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import resample_blocks
from sparsekit.io.audio import BLOCK_SAMPLES, FULL_SCALE, Audio, PcmWave, open_audio, read_wave
from sparsekit.io.blocks import regroup
from sparsekit.io.labels import channel_number
from sparsekit.io.long_arrays import MOST_HELD_VALUES, Rows, lazily
from sparsekit.io.spool import gather
from sparsekit.io.tables import read_table
lazy from sparsekit.codec.stream import DecodedAudio

log = logging.getLogger(__name__)

MAX_OVERSHOOT = 0.5  # seconds that a segment may run past its recording, as in Kaldi
# A channel is silent if another's samples span this many times its range: 40 dB, or 60 dB where the user named it.
_SILENT_RATIO, _SILENT_RATIO_IF_NAMED = 100, 1000


def open_recording(rxfilename: str) -> Audio:
    """Open a `wav.scp` value, or a `.drt` file. Our own decode pipe is run in this process, to save its start-up."""
    if not is_compressed(rxfilename):
        return open_audio(rxfilename)
    audio = DecodedAudio(read_stored(rxfilename))
    audio.name = pipe.place if (pipe := parse_pipe(rxfilename)) else rxfilename
    return audio


def recording_opener(rspecifier: str) -> Callable[[str], Audio]:
    """`open_recording` for the values of one wave table, which may have moved together with its compressed audio."""
    finder = ArchiveFinder.for_table(rspecifier)
    return lambda value: open_recording(finder(value))


def read_waves(rspecifier: str) -> Iterator[tuple[str, Audio]]:
    """Stream a `wav.scp` or a wave archive."""
    for key, audio in read_table(rspecifier, read_wave, load=recording_opener(rspecifier)):
        audio.name = key
        yield key, audio


def channel_blocks(audio: Audio, rate: float, channel: int) -> Iterator[np.ndarray]:
    """One channel at this rate, in blocks, whatever it holds."""
    return resample_blocks((block[:, channel] for block in audio.blocks()), audio.rate, rate)


def mono_blocks(audio: Audio, rate: float, channel: int | None = None) -> Iterator[np.ndarray]:
    """The channel to work on, at this rate, in blocks. With none named it is the first, with a warning, as in Kaldi."""
    if (channel or 0) >= audio.channels:
        raise SparsekitError(f"has {audio.channels} channels, counted from 0, so there is no channel {channel}")
    if audio.channels > 1:
        _check_live(audio, channel or 0, _SILENT_RATIO if channel is None else _SILENT_RATIO_IF_NAMED)
        if channel is None:
            _warn_of_channels(audio.name, audio.channels)
    return channel_blocks(audio, rate, channel or 0)


@functools.lru_cache(1024)
def _warn_of_channels(name: str, channels: int) -> None:
    log.warning("%s: has %d channels; using the first (choose in segments, or with --channel)", name, channels)


def _check_live(audio: Audio, channel: int, ratio: float) -> None:
    ranges = np.zeros(audio.channels)
    for block in audio.blocks():
        ranges = np.maximum(ranges, [np.ptp(samples) for samples in block.T])
        if ratio * ranges[channel] >= 2 * FULL_SCALE:  # no channel can be that much louder, so read no further
            return
    if ratio * max(ranges[channel], 1) < ranges.max():
        live = ranges.argmax()
        raise SparsekitError(
            f"channel {channel} is silent, but channel {live} is not; name that one in segments or with --channel, "
            f"or copy it out with: sparsekit wav-copy --channel={live}"
        )


def recording_channel(data: DataDir, segment: Segment, audio: Audio) -> int | None:
    """The channel that `segments` names, or else `reco2file_and_channel`, unless `wav.scp` has picked it out."""
    if segment.channel is not None or audio.channels == 1:
        return segment.channel
    return file_and_channel(data, segment.recording)[1]


def file_and_channel(data: DataDir, recording: str) -> tuple[str, int | None]:
    """What a CTM calls a recording, and its channel from 0, by `reco2file_and_channel`."""
    file, _, side = data.tables.get("reco2file_and_channel", {}).get(recording, recording).partition(" ")
    return file, channel_number(side)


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


class Excerpt(Audio):
    """A segment of one channel, as a recording of its own."""

    channels = 1

    def __init__(self, audio: Audio, segment: Segment, name: str) -> None:
        self.rate, self.name, self.is_wide = audio.rate, name, audio.is_wide
        self.sample_format = "int16" if audio.sample_format == "int16" else "float32"
        with located(name):
            self._samples = _shared_samples(audio, segment.channel)
            self._start, end = segment_bounds(segment, len(self._samples), audio.rate)
        self.length = end - self._start

    def blocks(self, size: int = BLOCK_SAMPLES) -> Iterator[np.ndarray]:
        blocks = stretch_of(self._samples, self._start, self._start + self.length)
        return regroup((block[:, None] for block in blocks), size)


@functools.lru_cache(2)  # the two sides of a call
def _shared_samples(audio: Audio, channel: int | None) -> Rows:
    return mono_samples(audio, audio.rate, channel)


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
            if (source := (segment.recording, value, rate, segment.channel)) not in data.opened:
                data.opened.clear()
                audio = open_recording(value)
                data.opened[source] = mono_samples(audio, rate, recording_channel(data, segment, audio))
        samples = data.opened[source]
        with located(f"{data.path}/segments: {key}"):
            start, end = segment_bounds(segment, len(samples), rate)
        yield key, stretch_of(samples, start, end)


def stretch_of(samples: Rows, start: int, end: int) -> Iterator[np.ndarray]:
    return (samples[at : min(at + BLOCK_SAMPLES, end)] for at in range(start, end, BLOCK_SAMPLES))
