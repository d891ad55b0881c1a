"""Where utterances and timed labels lie: in which recording, on which channel, and when."""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from sparsekit.data.datadir import DataDir, Segment
from sparsekit.data.recordings import file_and_channel, open_recording
from sparsekit.data.splits import originals
from sparsekit.errors import SparsekitError, located
from sparsekit.io.labels import TimedLabel

log = logging.getLogger(__name__)


def _channel_counter(data: DataDir) -> Callable[[str], int]:
    @functools.cache
    def count(recording: str) -> int:
        with located(f"{data.path}/wav.scp: {recording}"):
            return open_recording(data.table("wav.scp")[recording]).channels

    return count


def utterance_stretches(data: DataDir) -> dict[str, Segment]:
    """Each utterance's place in its recording, which gets back the name that the corpus gave it."""
    durations, names = data.table("utt2dur"), {} if "segments" in data.tables else data.tables.get("utt2name", {})
    if len(set(names.values())) < len(names):
        names = {}
    stretches, count_channels = {}, _channel_counter(data)
    for key, (recording, start, _, channel) in data.segments.items():
        side = file_and_channel(data, recording)[1]
        if channel is None and side and count_channels(recording) > 1:  # else wav.scp has picked the side out
            channel = side
        stretches[key] = Segment(names.get(key, recording), start, start + float(durations[key]), channel)
    return stretches


def place_labels(
    data: DataDir, stretches: dict[str, Segment], labels: Iterable[TimedLabel]
) -> Iterator[tuple[str, TimedLabel]]:
    """Yield each label's utterance, and the label with the channel to read and with times from the recording's start.

    A label may name an utterance, a recording, or a file and channel of `reco2file_and_channel`.
    """
    labels = list(_by_recording_id(data, labels))
    named: dict[str, set[int]] = {}
    for unit in labels:
        named.setdefault(unit.recording, set()).add(unit.channel or 0)
    segments, count_channels = data.segments, _channel_counter(data)
    for key, unit in _in_utterances(stretches, data.utt2spk, labels):
        channel, sides = stretches[key].channel, named[unit.recording]
        if channel is None and sides != {0}:
            count = count_channels(segments[key].recording)
            if max(sides) < count:
                channel = unit.channel
            elif count > 1 or len(sides) > 1:  # else it is one side of a call, in a file of its own
                raise SparsekitError(
                    f"{unit.place}: the labels of {unit.recording} need {max(sides) + 1} channels, but its audio has "
                    f"{count}; give each side a recording in wav.scp, and list them in reco2file_and_channel"
                )
        yield key, unit._replace(channel=channel)


def _by_recording_id(data: DataDir, labels: Iterable[TimedLabel]) -> Iterator[TimedLabel]:
    """Put a recording in place of each file and channel that `reco2file_and_channel` lists.

    Kaldi's speed-perturbed copies keep their original's file, but not its times.
    """
    segments, files = data.segments, dict[str, dict[int | None, list[str]]]()
    uncopied = {segments[key].recording for key, original in originals(data).items() if key == original}
    for recording in data.tables.get("reco2file_and_channel", ()):
        file, side = file_and_channel(data, recording)
        files.setdefault(file, {}).setdefault(side, []).append(recording)
    for unit in labels:
        sides = files.get(unit.recording, {})
        side = next(iter(sides)) if unit.channel is None and len(sides) == 1 else unit.channel or 0
        found = sides.get(side, [])
        found = [unit.recording] if unit.recording in found else [name for name in found if name in uncopied] or found
        if len(found) > 1:
            raise SparsekitError(
                f"{unit.place}: {unit.recording} is both {found[0]} and {found[1]} in reco2file_and_channel; "
                "name the utterance instead, with times from its start"
            )
        yield unit._replace(recording=found[0], channel=None) if found else unit


def _in_utterances(
    stretches: dict[str, Segment], speakers: dict[str, str], labels: list[TimedLabel]
) -> Iterator[tuple[str, TimedLabel]]:
    within: dict[str, list[str]] = {}
    for key, stretch in stretches.items():
        within.setdefault(stretch.recording, []).append(key)
    edges = {name: np.array([stretches[key][1:3] for key in keys]).T for name, keys in within.items()}
    homeless: list[TimedLabel] = []
    seen: set[tuple[object, ...]] = set()
    for unit in labels:
        if (identity := (*unit[:4], unit.channel)) in seen:
            raise SparsekitError(f"{unit.place}: repeats an earlier line for {unit.recording}; keep one")
        seen.add(identity)
        if whole := stretches.get(unit.recording):
            yield unit.recording, unit._replace(start=unit.start + whole.start, end=unit.end + whole.start)
            continue
        keys = within.get(unit.recording, [])
        if len(keys) > 1 or (keys and stretches[keys[0]].start):
            starts, ends = edges[unit.recording]
            middle = (unit.start + unit.end) / 2
            keys = [keys[at] for at in np.flatnonzero((starts <= middle) & (middle < ends))]
        if unit.channel is not None:
            keys = [key for key in keys if stretches[key].channel in (None, unit.channel)]
        if len({(stretches[key].channel, speakers[key]) for key in keys}) > 1:
            raise SparsekitError(
                f"{unit.place}: '{unit.label}' lies in both {keys[0]} and {keys[1]}, of other speakers or channels; "
                "name the utterance instead of the recording, with times from its start"
            )
        if keys:
            yield keys[0], unit
        else:
            homeless.append(unit)
    if homeless:
        first = homeless[0]
        fault = "has no segment at that time and channel" if first.recording in within else "is not in the corpus"
        message = f"{first.place}: {first.recording} {fault} ({len(homeless)} of {len(seen)} labels)"
        if len(homeless) == len(seen):
            raise SparsekitError(f"{message}; labels must name its recordings, such as {next(iter(within))}")
        log.warning("%s; those are left out", message)
