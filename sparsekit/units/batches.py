"""New audio for a trained classifier, in batches of units, so that the features of all are never held together."""

import functools
import itertools
import logging
from collections.abc import Iterable, Iterator

import numpy as np

from sparsekit.corpora.inputs import Source
from sparsekit.data.recordings import mono_samples, segment_bounds
from sparsekit.data.timing import GIVEN, UNTIMED
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError, located
from sparsekit.io.long_arrays import Rows
from sparsekit.units.data import Units, units_of_clips, units_of_samples
from sparsekit.units.trimming import check_unit_length, trimmed

log = logging.getLogger(__name__)

SHARD_SECONDS = 200  # of units that are scored together
_BATCH_SECONDS = 120  # of recordings that are held together
_BATCH_CLIPS = 512

Batch = tuple[list[str], Units]


def in_shards(keys: list[str], units: Units) -> Iterator[Batch]:
    return (([keys[position] for position in shard], units[shard]) for shard in units.shards(SHARD_SECONDS))


def source_batches(sources: Iterable[Source], rate: int, trimming: Encoder | None) -> Iterator[Batch]:
    """Yield keys and their units. None is skipped: a recording that is empty is an error."""
    keys, recordings, spans = list[str](), list[Rows](), list[tuple[int, float, float]]()
    warn_once = functools.cache(log.warning)
    for source in sources:
        if source.audio.rate < rate:
            warn_once(
                "Audio at %d Hz lacks bands that this %d Hz model uses; train with --sample-rate",
                source.audio.rate,
                rate,
            )
        for key, samples, start, end in _stretches(source, rate, trimming):
            if not recordings or recordings[-1] is not samples:
                recordings.append(samples)
            keys.append(key)
            spans.append((len(recordings) - 1, start, end))
        if sum(map(len, recordings)) > _BATCH_SECONDS * rate:
            yield from in_shards(keys, units_of_samples(recordings, rate, np.array(spans)))
            keys, recordings, spans = [], [], []
    if keys:
        yield from in_shards(keys, units_of_samples(recordings, rate, np.array(spans)))


def _stretches(source: Source, rate: int, trimming: Encoder | None) -> Iterator[tuple[str, Rows, float, float]]:
    """Each unit's key, the samples that its features are computed over, and its times in those."""
    for channel in dict.fromkeys(segment.channel for segment, _ in source.units.values()):
        with located(source.place):
            samples = mono_samples(source.audio, rate, channel)
            if not len(samples):
                raise SparsekitError("has no samples; remove it")
        for key, (segment, timing) in source.units.items():
            if segment.channel != channel:
                continue
            place = source.place if key == source.key else f"{source.place}: {key}"
            with located(place):
                start, end = segment_bounds(segment, len(samples), rate)
            check_unit_length((end - start) / rate, place)
            if timing == GIVEN:
                last = end / rate if segment.end == -1 else min(segment.end, (len(samples) + 1) / rate)
                yield key, samples, segment.start, max(last, segment.start + 1 / rate)
                continue
            clip = samples[start:end]
            clip = trimmed(clip, rate, trimming) if trimming and timing == UNTIMED else clip
            yield key, clip, 0.0, max(len(clip), 1) / rate


def clip_batches(
    clips: Iterable[np.ndarray], rate: int, trimming: Encoder | None, size: int | None = _BATCH_CLIPS
) -> Iterator[Units]:
    """Each clip is one unit. With no `size` there is one batch."""
    heard = (trimmed(clip, rate, trimming) if trimming else clip for clip in clips)
    while batch := list(itertools.islice(heard, size)):
        yield units_of_clips(batch, rate)
