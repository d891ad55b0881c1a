"""Hits, misses and false alarms of units that were found in uncut recordings."""

import bisect
from collections.abc import Iterable
from typing import NamedTuple

from sparsekit.io.labels import TimedLabel

DEFAULT_COLLAR = 0.1


class SpottingScore(NamedTuple):
    """A share with nothing to count, such as the precision of no finds, is 0."""

    hits: int
    misses: int
    false_alarms: int

    @property
    def precision(self) -> float:
        return self.hits / max(self.hits + self.false_alarms, 1)

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.misses + self.false_alarms, 1)


def score_found(
    reference: Iterable[TimedLabel], found: Iterable[TimedLabel], collar: float = DEFAULT_COLLAR
) -> SpottingScore:
    """Pair as many found units as possible, each with its own reference unit of the same label, ignoring case.

    The found unit's middle must lie within the reference unit, widened by `collar` seconds a side.

    Examples
    --------
    >>> score_found([TimedLabel("a", 1.0, 1.5, "yes")], [TimedLabel("a", 1.1, 1.6, "yes")]).f1
    1.0
    """
    true, claimed = _grouped(reference), _grouped(found)
    hits = sum(_count_pairs(true[place], claimed[place], collar) for place in true.keys() & claimed.keys())
    return SpottingScore(hits, *(sum(map(len, side.values())) - hits for side in (true, claimed)))


def _grouped(labels: Iterable[TimedLabel]) -> dict[tuple[str, int, str], list[TimedLabel]]:
    groups: dict[tuple[str, int, str], list[TimedLabel]] = {}
    for unit in labels:
        groups.setdefault((unit.recording, unit.channel or 0, unit.label.casefold()), []).append(unit)
    return groups


def _count_pairs(true: list[TimedLabel], found: list[TimedLabel], collar: float) -> int:
    """Giving each interval, by rising end, the earliest free point within it pairs the most."""
    middles, pairs = sorted((unit.start + unit.end) / 2 for unit in found), 0
    for unit in sorted(true, key=lambda unit: unit.end):
        first = bisect.bisect_left(middles, unit.start - collar)
        if first < len(middles) and middles[first] <= unit.end + collar:
            del middles[first]
            pairs += 1
    return pairs
