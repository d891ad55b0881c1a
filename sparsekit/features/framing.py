"""Cutting samples into frames, by Kaldi's rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.errors import SparsekitError

MAX_FRAME_SAMPLES = 1 << 14


@dataclass(frozen=True)
class Framing:
    """Where frames lie.

    Attributes
    ----------
    sample_frequency : Sample rate of the audio, in Hz
    frame_length : Frame length, in milliseconds
    frame_shift : Frame shift, in milliseconds
    snip_edges : Keep only frames that fit whole; if false, mirror the edges and give one frame a shift
    """

    sample_frequency: float = 16000.0
    frame_length: float = 25.0
    frame_shift: float = 10.0
    snip_edges: bool = True

    def __post_init__(self) -> None:
        if not (2 <= self.length <= MAX_FRAME_SAMPLES and 1 <= self.shift <= MAX_FRAME_SAMPLES):
            raise SparsekitError(
                f"frames of {self.length} samples every {self.shift} are outside 2 to {MAX_FRAME_SAMPLES}; "
                "give --frame-length and --frame-shift in milliseconds"
            )

    @cached_property
    def length(self) -> int:
        """Samples in a frame."""
        return int(self.sample_frequency * 0.001 * self.frame_length)

    @cached_property
    def shift(self) -> int:
        """Samples from one frame to the next."""
        return int(self.sample_frequency * 0.001 * self.frame_shift)

    def whole_frames(self, num_samples: int) -> int:
        return max(0, 1 + (num_samples - self.length) // self.shift)

    def num_frames(self, num_samples: int) -> int:
        """Frames of a recording."""
        return self.whole_frames(num_samples) if self.snip_edges else (num_samples + self.shift // 2) // self.shift

    def centres(self, frames: np.ndarray) -> np.ndarray:
        """The times of these frames' centres, in seconds."""
        return ((self.length if self.snip_edges else self.shift) / 2 + self.shift * frames) / self.sample_frequency

    def view(self, samples: np.ndarray) -> np.ndarray:
        """The whole frames of a signal as rows, which share its memory if it is contiguous. Do not write to them."""
        samples, step = np.ascontiguousarray(samples), samples.itemsize
        shape = (self.whole_frames(len(samples)), self.length)
        return np.ndarray(shape, samples.dtype, samples, strides=(step * self.shift, step))

    def runs(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Regroup a recording's blocks into overlapping runs, whose whole frames are the recording's frames."""
        pending, skip = np.zeros(0, np.float32), 0
        for block in blocks if self.snip_edges else self._mirrored(blocks):
            block, skip = block[skip:], max(0, skip - len(block))
            pending = np.concatenate([pending, block]) if len(pending) else block
            if used := self.whole_frames(len(pending)) * self.shift:
                yield pending
                pending, skip = pending[used:], max(0, used - len(pending))

    def _mirrored(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        def padded(samples: np.ndarray, before: int, after: int) -> np.ndarray:
            """Mirrored as often as need be; a negative margin cuts. np.pad takes longer than a short clip's DFT."""
            count = len(samples)
            beyond = (np.arange(-before, 0) % (2 * count), np.arange(count, count + after) % (2 * count))
            head, tail = (samples[np.minimum(places, 2 * count - 1 - places)] for places in beyond)
            return np.concatenate([head, samples[max(-before, 0) : count + min(after, 0)], tail])

        lead = before = self.length // 2 - self.shift // 2
        held, total, reach = np.zeros(0, np.float32), 0, self.length + self.shift
        for block in blocks:
            if len(held) > 2 * reach:  # not before more comes, so that a recording of one block is one run
                yield padded(held[:-reach], before, 0)
                held, before = held[-reach:], 0
            held, total = np.concatenate([held, block]), total + len(block)
        if count := self.num_frames(total):
            yield padded(held, before, (count - 1) * self.shift + self.length - lead - total)
