"""Judging a path through a transcript: which of its words matched by chance, and whether the text is the audio's."""

import itertools

import numpy as np

from sparsekit.align.pronunciations import Word
from sparsekit.align.transcript_path import UNTRANSCRIBED, Run

_CHANCE_FIT, _SURE_GAIN = -1.8, 15.0  # a passage is sure if its phones beat that fit by this much in all
# The mean fit that the phones need: the first if they are all of the text and the speech, the second if little of it.
_LEAST_FIT, _LEAST_PARTIAL_FIT, _PARTIAL_SHARE = -2.4, -1.3, 0.6
_LEAST_SHARE, _ENOUGH_PHONES = 0.3, 60  # less than both is a phrase that two texts happen to share


def _passages(runs: list[Run]) -> list[list[int]]:
    """The places in `runs` of each stretch of words with no word skipped between them."""
    passages, last = list[list[int]](), -2
    for place, run in enumerate(runs):
        if run.word >= 0:
            if run.word > last + 1:
                passages.append([])
            passages[-1].append(place)
            last = run.word
    return passages


def without_chance_matches(runs: list[Run], num_words: int) -> list[Run]:
    """Amid text that was not spoken, a few words always fit some speech. That speech becomes `UNTRANSCRIBED`."""
    passages, doubted = _passages(runs), set[int]()
    bounds = [(-1, -1), *((runs[own[0]].word, runs[own[-1]].word) for own in passages), (num_words, num_words)]
    for own, before, (first, last), after in zip(passages, bounds, bounds[1:], bounds[2:], strict=False):
        skipped = first - before[1] - 1 + after[0] - last - 1
        gain = sum(runs[place].fit - _CHANCE_FIT for place in own if runs[place].phone)
        if skipped > last - first + 1 and gain < _SURE_GAIN:
            doubted.update(range(own[0], own[-1] + 1))
    kept = []
    for is_other, group in itertools.groupby(
        enumerate(runs), lambda pair: pair[0] in doubted or pair[1].word == UNTRANSCRIBED
    ):
        own_runs = [run for _, run in group]
        kept += [Run(UNTRANSCRIBED, "", own_runs[0].start, own_runs[-1].end, 0.0)] if is_other else own_runs
    return kept


def transcript_fault(words: list[Word], runs: list[Run], is_speech: np.ndarray) -> str:
    """Why the transcript is not that of the audio; nothing if it is. `is_speech` has a value for each frame."""
    total = sum(len(word.pronunciations[0]) for word in words if word.pronunciations)
    if not total:
        return "" if any(run.word >= 0 for run in runs) else "is too short for its transcript"
    if not is_speech.any():
        return "holds no speech"
    found = [run for run in runs if run.phone]
    covered = sum(int(is_speech[run.start : run.end].sum()) for run in runs if run.word >= 0) / is_speech.sum()
    is_enough = len(found) >= min(_LEAST_SHARE * total, _ENOUGH_PHONES)
    least = np.interp(min(len(found) / total, covered), [_PARTIAL_SHARE, 1], [_LEAST_PARTIAL_FIT, _LEAST_FIT])
    if is_enough and np.mean([run.fit for run in found]) >= least:
        return ""
    return "its transcript does not fit its audio; check that they belong together, and --language"
