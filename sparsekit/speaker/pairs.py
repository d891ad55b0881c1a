"""Trials between two utterances: the first is enrolled by itself, and the second is scored against it."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from sparsekit.io.trials import Pair
from sparsekit.speaker.enrolment import NO_SPEECH_SCORE, SpeakerModel

_HELD_UTTERANCES = 5000  # enrolled at a time, which bounds the memory


def score_pairs[Piece](
    model: SpeakerModel[Piece],
    pairs: Sequence[Pair],
    read: Callable[[Collection[str]], Iterable[tuple[str, Iterable[Piece]]]],
) -> dict[Pair, float]:
    """`read` streams the named utterances' pieces."""
    scores = dict.fromkeys(pairs, NO_SPEECH_SCORE)
    firsts = sorted({first for first, _ in pairs})
    for start in range(0, len(firsts), _HELD_UTTERANCES):
        usable = _with_pieces(read(firsts[start : start + _HELD_UTTERANCES]))
        if (head := next(usable, None)) is None:
            continue
        enrolment = model.enrol(itertools.chain([head], usable))
        columns, partners = {key: column for column, key in enumerate(enrolment.speakers)}, defaultdict(list)
        for first, second in pairs:
            if first in columns:
                partners[second].append(first)
        verify = model.verifier(enrolment)
        for second, pieces in read(partners):
            row = verify(second, pieces)
            scores |= {(first, second): float(row[columns[first]]) for first in partners[second]}
    return scores


def _with_pieces[Piece](utterances: Iterable[tuple[str, Iterable[Piece]]]) -> Iterator[tuple[str, list[Piece]]]:
    return ((key, gathered) for key, pieces in utterances if (gathered := list(pieces)))
