"""From utterances and timed labels to a data directory with one entry a unit."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable

from sparsekit.corpora.timit import fold_phone
from sparsekit.data.datadir import DataDir, Segment, format_segment
from sparsekit.data.placing import place_labels, utterance_stretches
from sparsekit.data.recordings import MAX_OVERSHOOT
from sparsekit.data.splits import originals
from sparsekit.data.timing import GIVEN, TIMING, timing_of
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel, class_name

log = logging.getLogger(__name__)

E_SET = tuple("BCDEGPTVZ")

# Each gives a label's class, or None where it is not part of the task.
CLASS_SETS: dict[str, Callable[[TimedLabel], str | None]] = {
    "all": lambda unit: unit.label,
    "eset": lambda unit: unit.label.upper() if unit.label.upper() in E_SET else None,
    "timit39": lambda unit: fold_phone(unit, 39),
    "timit48": lambda unit: fold_phone(unit, 48),
}


def _unit_dir(data: DataDir, stretches: dict[str, Segment], units: dict[str, tuple[str, Segment, str]]) -> DataDir:
    """`units` maps a key to its utterance, its place and its class."""
    sources = data.segments
    tables = {name: table for name, table in data.tables.items() if name.startswith("spk2")}
    tables["wav.scp"] = {stretches[key].recording: data.tables["wav.scp"][sources[key].recording] for key in sources}
    tables["segments"] = {key: format_segment(place) for key, (_, place, _) in units.items()}
    tables["text"] = {key: label for key, (_, _, label) in units.items()}
    tables["utt2source"] = {
        key: f"{source} {format_segment(stretches[source]._replace(channel=place.channel))}"
        for key, (source, place, _) in units.items()
    }
    for name in {"utt2spk", "utt2part", "utt2fold"} & data.tables.keys():
        tables[name] = {key: data.tables[name][utterance] for key, (utterance, _, _) in units.items()}
    if len(set((original := originals(data)).values())) < len(original):
        tables["utt2uniq"] = {key: original[utterance] for key, (utterance, _, _) in units.items()}
    return DataDir(tables, dict(data.notes), data.path).subset(units)


def whole_utterances(data: DataDir, classes: str) -> DataDir:
    """Each utterance is a unit, and its text is the label."""
    stretches, units = utterance_stretches(data), {}
    for key, text in data.table("text").items():
        if len(text.split()) != 1:
            raise SparsekitError(
                f"{data.path}/text: {key} has {len(text.split())} words; give one label an utterance, "
                "or pass unit times with --ctm"
            )
        if label := CLASS_SETS[classes](TimedLabel(key, 0, 0, class_name(text))):
            units[key] = key, stretches[key], label
    made = _unit_dir(data, stretches, units)
    if timings := {key: timing for key in units if (timing := timing_of(data, key)) != GIVEN}:
        made.tables[TIMING] = timings
    return made


def cut_units(data: DataDir, labels: Iterable[TimedLabel], classes: str, widen: float) -> DataDir:
    """Make a unit of each label of the task, widened by `widen` seconds a side within its utterance."""
    stretches, units = utterance_stretches(data), {}
    counts: Counter[str] = Counter()
    for key, unit in sorted(place_labels(data, stretches, labels), key=lambda placed: (placed[0], placed[1][1:4])):
        if label := CLASS_SETS[classes](unit):
            whole = stretches[key]._replace(channel=unit.channel)
            if unit.start >= whole.end or unit.end > whole.end + MAX_OVERSHOOT:
                raise SparsekitError(
                    f"{unit.place}: '{unit.label}' ends at {unit.end:g} s, but {key} at {whole.end:g} s; "
                    "times are in seconds, and a CTM's fourth field is a duration"
                )
            counts[key] += 1
            place = whole._replace(start=max(unit.start - widen, whole.start), end=min(unit.end + widen, whole.end))
            units[f"{key}-{counts[key]:04d}"] = key, place, label
    return _unit_dir(data, stretches, units)


def frequent_classes(units: DataDir, min_count: int) -> DataDir:
    """Keep the classes with at least `min_count` units."""
    counts = Counter(units.tables["text"].values())
    kept = {label for label, count in counts.items() if count >= min_count}
    if len(kept) < 2:
        commonest = ", ".join(f"{label} {count}" for label, count in counts.most_common(3)) or "there are no units"
        raise SparsekitError(
            f"{units.path}: {len(kept)} classes have {min_count} units or more ({commonest}), and two are needed; "
            "lower --min-count or check the labels"
        )
    frequent = units.subset(key for key, label in units.tables["text"].items() if label in kept)
    if len(kept) < len(counts):
        left_out = len(units.utt2spk) - len(frequent.utt2spk)
        log.info("Left out %d classes with under %d units (%d units)", len(counts) - len(kept), min_count, left_out)
    return frequent
