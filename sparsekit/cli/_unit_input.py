"""New audio for a trained unit classifier, in batches of units."""

import functools
import logging
from collections.abc import Iterator

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.data.datadir import Segment, read_segments
from sparsekit.data.recordings import mono_samples, read_waves, segment_bounds
from sparsekit.errors import SparsekitError, located
from sparsekit.io.long_arrays import Rows
from sparsekit.units.data import Units, units_of_samples

log = logging.getLogger(__name__)

MAX_UNIT_SECONDS = 300  # a unit is scored whole
_BATCH_SECONDS = 120


def add_input_arguments(parser: Parser) -> None:
    parser.option(
        "--segments", "", "Units within the recordings, as Kaldi's segments; by default each recording is one"
    )
    parser.positional("model", "What train-unit-model wrote")
    parser.positional("wav-rspecifier", "The audio, at any rate, such as scp:data/new/wav.scp")


def _shards(
    keys: list[str], recordings: list[Rows], spans: list[tuple[int, float, float]], rate: int
) -> Iterator[tuple[list[str], Units]]:
    """One long recording may hold any number of units."""
    units = units_of_samples(recordings, rate, np.array(spans))
    for shard in units.shards(2 * _BATCH_SECONDS):
        yield [keys[position] for position in shard], units[shard]


def unit_batches(args: Args, rate: int) -> Iterator[tuple[list[str], Units]]:
    """Yield keys and their units. None is skipped: a recording that is missing or empty is an error."""
    waiting: dict[str, dict[int | None, dict[str, Segment]]] = {}
    for key, segment in read_segments(args.segments).items() if args.segments else ():
        waiting.setdefault(segment.recording, {}).setdefault(segment.channel, {})[key] = segment
    keys, recordings, spans, total = list[str](), list[Rows](), list[tuple[int, float, float]](), 0
    warn_once = functools.cache(log.warning)
    for name, audio in progress(read_waves(args.wav_rspecifier)):
        if audio.rate < rate:
            warn_once(
                "Audio at %d Hz lacks bands that this %d Hz model uses; train with --sample-rate", audio.rate, rate
            )
        for channel, segments in (waiting.pop(name, {}) if args.segments else {None: {name: Segment(name)}}).items():
            with located(f"{args.wav_rspecifier}: {name}"):
                recordings.append(mono_samples(audio, rate, channel))
                if not len(recordings[-1]):
                    raise SparsekitError("has no samples; remove its entry")
            for key, segment in segments.items():
                with located(f"{args.segments}: {key}"):
                    start, end = segment_bounds(segment, len(recordings[-1]), rate)
                if end - start > MAX_UNIT_SECONDS * rate:
                    raise SparsekitError(
                        f"{args.segments or args.wav_rspecifier}: {key} lasts {(end - start) / rate:.0f} s, and the "
                        f"limit for one unit is {MAX_UNIT_SECONDS}; cut it into units with --segments"
                    )
                keys.append(key)
                spans.append((len(recordings) - 1, start / rate, max(end, start + 1) / rate))
        if sum(map(len, recordings)) > _BATCH_SECONDS * rate:
            yield from _shards(keys, recordings, spans, rate)
            keys, recordings, spans, total = [], [], [], total + len(keys)
    if waiting:
        raise SparsekitError(f"{args.segments}: {min(waiting)} is not in {args.wav_rspecifier}; add it")
    if keys:
        yield from _shards(keys, recordings, spans, rate)
    elif not total:
        raise SparsekitError(f"{args.segments or args.wav_rspecifier}: has no entries; check what made it")
    log.info("Did %d units", total + len(keys))
