"""Decoding through PyAV: MP3, M4A, WebM, and the streams whose end libsndfile cannot find."""

import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import IO

import av
import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.audio_lengths import check_mp3, cut_short

_FORMATS = "aac,aiff,amr,caf,flac,matroska,mov,mp3,ogg,wav"  # FFmpeg would also follow a playlist to other hosts
_EXACT_CODECS = ("pcm_", "flac", "alac")
_SAMPLE_FORMATS = {"u8": "int16", "s16": "int16", "s32": "int32", "flt": "float32"}
_MP3_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
_PADDING_SECONDS = 0.2  # a container's duration may count what the encoder put before and after the audio
_JITTER_SECONDS = 0.05  # recorders stamp frames by a clock, which strays this far with no sound missing
_MOST_GAP_HOURS = 3
_BLOCK_FRAMES = 256


class Decoder:
    """One pass over a file's audio. With `to_end`, the size that a WAV declares is ignored."""

    def __init__(self, stream: IO[bytes], to_end: bool) -> None:
        self._stream = stream
        options = {"format_whitelist": _FORMATS} | ({"ignore_length": "1"} if to_end else {})
        try:
            self._container = _open(stream, options)
        except av.FFmpegError, OSError:  # a damaged header can make it seek before the file's start
            raise SparsekitError(
                "is not WAV, SPHERE, FLAC, MP3, M4A, Ogg or AIFF audio, or its header is damaged or cut short; "
                "convert it, or copy it again"
            ) from None
        self.tracks = len(self._container.streams.audio)
        if not self.tracks or self._container.streams.audio[0].codec_context is None:
            raise SparsekitError("has no audio track that FFmpeg can decode; convert it to WAV")
        self._track = self._container.streams.audio[0]
        self._kind = self._container.format.name.partition(",")[0]
        # Ogg files that were joined each have a clock of their own, so only a video's times count.
        self._is_timed = self._kind in ("mov", "matroska") or bool(
            self._container.streams.video and self._kind == "ogg"
        )
        # As in players, time starts with the file's earliest track.
        self._start, self._gaps = max(self._container.start_time or 0, 0) / av.time_base, 0.0
        codec = self._track.codec_context
        self.rate, self.channels = codec.sample_rate, len(codec.layout.channels)
        self.is_lossy = not codec.name.startswith(_EXACT_CODECS)
        decoded = codec.format.packed.name if codec.format else "flt"
        is_24_bits = decoded == "s32" and not self.is_lossy and "32" not in codec.name  # until a sample shows more
        self.sample_format = "int24" if is_24_bits else _SAMPLE_FORMATS.get(decoded, "float64")

    def blocks(self, precision: str = "flt") -> Iterator[np.ndarray]:
        """Yield blocks of shape (samples, channels), on the scale of +-1: float32, or float64 for "dbl"."""
        length, to_float, frames = 0, av.AudioResampler(precision), self._frames()
        try:
            while batch := list(itertools.islice(frames, _BLOCK_FRAMES)):
                if any(
                    (frame.sample_rate, len(frame.layout.channels)) != (self.rate, self.channels) for frame in batch
                ):
                    raise SparsekitError("changes its rate or channels midway; convert it to WAV, or split it")
                if self.sample_format == "int24" and any((frame.to_ndarray() % 256).any() for frame in batch):
                    self.sample_format = "int32"
                parts: list[np.ndarray] = []
                for frame in batch:
                    if gap := self._gap_before(frame, length):
                        yield from self._joined(parts)
                        yield from self._silence(gap, precision)
                        parts = []
                    parts += [part.to_ndarray()[0] for part in to_float.resample(frame)]
                    length += gap + frame.samples
                yield from self._joined(parts)
            if length < (declared := self._declared_length()) - _PADDING_SECONDS * self.rate:
                raise cut_short(length, declared, "samples")
        except (av.FFmpegError, OSError) as error:
            raise SparsekitError(f"is damaged or cut short ({error.strerror}); copy it again") from None
        finally:
            self._container.close()

    def _joined(self, parts: list[np.ndarray]) -> Iterator[np.ndarray]:
        if parts:
            yield np.concatenate(parts).reshape(-1, self.channels)

    def _silence(self, length: int, precision: str) -> Iterator[np.ndarray]:
        for start in range(0, length, self.rate):
            yield np.zeros((min(self.rate, length - start), self.channels), "f8" if precision == "dbl" else "f4")

    def _gap_before(self, frame: av.AudioFrame, length: int) -> int:
        """The samples of silence that put a frame at its own time: a video's sound may start late, or pause."""
        if not self._is_timed or frame.time is None:
            return 0
        gap = frame.time - self._start - length / self.rate
        if gap < _JITTER_SECONDS:
            return 0
        self._gaps += gap
        if self._gaps > 3600 * _MOST_GAP_HOURS:
            raise SparsekitError(f"has gaps of over {_MOST_GAP_HOURS} hours in its timestamps; convert it to WAV")
        return round(gap * self.rate)

    def _frames(self) -> Iterator[av.AudioFrame]:
        if self._kind == "mp3":
            return self._mp3_frames()
        return self._container.decode(self._track)

    def _mp3_frames(self) -> Iterator[av.AudioFrame]:
        """Tags and other bytes that do not decode are let pass after the audio, and between files that were joined."""
        first = last = damage = None
        count = 0
        for packet in self._container.demux(self._track):
            try:
                frames = self._track.decode(packet)
            except av.InvalidDataError as error:
                damage = damage if bytes(packet).startswith(_MP3_TAGS) else error
                continue
            if damage and frames:
                raise damage
            if packet.size:
                first, last, count = packet if first is None else first, packet, count + 1
            yield from frames
        if first is None or last is None:
            raise SparsekitError("holds no MP3 frame that decodes; it is damaged or cut short, so copy it again")
        check_mp3(self._stream, first.pos or 0, count, bytes(last))

    def _declared_length(self) -> int:
        """0 where the container has none, or FFmpeg only estimates it."""
        kind, track = self._kind, self._track
        if kind in ("mov", "flac") and track.duration and track.time_base:
            return round(track.duration * track.time_base * self.rate)
        if kind == "caf":
            return track.frames
        if kind == "matroska" and len(self._container.streams) == 1:
            return round(((self._container.duration or 0) / av.time_base - self._start) * self.rate)
        return 0


def _open(stream: IO[bytes], options: dict[str, str]) -> av.container.InputContainer:
    stream.seek(0)
    # Without its name, so that the format is told by content alone.
    file = SimpleNamespace(read=stream.read, seek=stream.seek, tell=stream.tell)
    return av.open(file, "r", container_options=options)
