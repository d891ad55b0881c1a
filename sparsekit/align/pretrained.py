"""Forced alignment on the encoder's phone model: no training, any length, and a verdict on the transcript."""

import itertools
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from sparsekit.align.edges import refined_edges
from sparsekit.align.phone_scores import FRAME_SECONDS, PAUSE, confidence_of, frame_fits, frame_starts
from sparsekit.align.pronunciations import Pronouncer, Word
from sparsekit.align.transcribed import Aligned, Transcribed, units_of_word
from sparsekit.align.transcript_path import UNTRANSCRIBED, Run, best_runs
from sparsekit.align.verdict import transcript_fault, without_chance_matches
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.io.labels import TimedLabel
from sparsekit.io.long_arrays import Rows, row_blocks
from sparsekit.io.spool import gather

log = logging.getLogger(__name__)

_SPEECH_FIT = -1.0  # a frame that fits a pause worse than this is speech
_EDGE_BLOCK_SECONDS, _EDGE_CONTEXT_SECONDS = 20, 0.25
_SOUND_RANGE = 10**-2.5  # of an unknown sound's loudest frame, below which its ends are cut
_MOST_NAMED, _NAMED_FRAMES = 10, 20  # on a line; and the least speech that is worth naming


class PretrainedAligner:
    """Logs the words that it does not find and the speech that has no text. `confidences` gets each utterance's."""

    def __init__(self, speech: Transcribed, pronouncer: Pronouncer, encoder: Encoder) -> None:
        self._speech, self._encoder = speech, encoder
        self._words: dict[str, list[Word]] = {}
        self.skipped: dict[str, str] = {}
        self.confidences: dict[str, float] = {}
        for key, text in speech.texts.items():
            try:
                if words := pronouncer.words(text):
                    self._words[key] = words
                else:
                    self.skipped[key] = "has no transcript"
            except SparsekitError as error:
                self.skipped[key] = str(error)
        pronouncer.log_supplied()

    def align(self, levels: Sequence[str]) -> Iterator[Aligned]:
        for key, samples in self._speech.read(list(self._words), RATE):
            words, fits = self._words[key], gather(frame_fits(self._encoder, row_blocks(samples), RATE))
            is_speech = np.concatenate([block[:, PAUSE] < _SPEECH_FIT for block in row_blocks(fits)])
            runs = without_chance_matches(best_runs(words, fits), len(words))
            if fault := transcript_fault(words, runs, is_speech):
                self.skipped[key] = fault
                continue
            timed = _timed_phones(key, runs, samples)
            _log_omissions(key, words, runs, is_speech)
            self.confidences[key] = float(np.mean([phone.confidence or 0 for _, phone in timed]))
            units = {level: list[TimedLabel]() for level in levels}
            for number, own in itertools.groupby(timed, lambda pair: pair[0]):
                word = words[number]
                phones = [phone._replace(label=phone.label or word.label) for _, phone in own]
                for level in levels:
                    units[level] += units_of_word(word.label, phones, level)
            yield key, units


def _timed_phones(key: str, runs: list[Run], samples: Rows) -> list[tuple[int, TimedLabel]]:
    """The number of each phone's word, and the phone. That of an unknown sound has no label."""
    edges = frame_starts(np.array([run.start for run in runs[1:]]))
    blocks = np.split(edges, np.flatnonzero(np.diff(edges // _EDGE_BLOCK_SECONDS)) + 1) if len(edges) else []
    moved = [0.0]
    for block, after in zip(blocks, itertools.accumulate(map(len, blocks)), strict=True):
        first = max(int((block[0] - _EDGE_CONTEXT_SECONDS) * RATE), 0)
        near = samples[first : int((block[-1] + _EDGE_CONTEXT_SECONDS) * RATE)]
        low = max(after - len(block) - 1, 0)  # with the neighbouring edges, which bound the moves
        refined = refined_edges(near, edges[low : after + 1] - first / RATE) + first / RATE
        moved += refined[after - len(block) - low :][: len(block)].tolist()
    times = np.round([*moved, len(samples) / RATE], 4).clip(0, len(samples) / RATE).tolist()
    confidences = confidence_of(np.array([run.fit for run in runs])).tolist()
    timed = []
    for run, span, confidence in zip(runs, itertools.pairwise(times), confidences, strict=True):
        if run.word >= 0 and span[1] > span[0]:
            start, end = span if run.phone else _sounding(samples, *span)
            timed.append((run.word, TimedLabel(key, start, end, run.phone, confidence=confidence)))
    return timed


def _sounding(samples: Rows, start: float, end: float) -> tuple[float, float]:
    """An unknown sound takes in the pauses around it, so they are cut off by their level."""
    stretch, size = samples[int(start * RATE) : int(end * RATE)], round(FRAME_SECONDS * RATE)
    if len(stretch) < size:
        return start, end
    power = stretch[: len(stretch) // size * size].reshape(-1, size).var(axis=1)
    loud = np.flatnonzero(power >= _SOUND_RANGE * power.max()).tolist()
    return round(start + loud[0] * FRAME_SECONDS, 4), min(round(start + (loud[-1] + 1) * FRAME_SECONDS, 4), end)


def _log_omissions(key: str, words: list[Word], runs: list[Run], is_speech: np.ndarray) -> None:
    found, passages, stretches = {run.word for run in runs}, [], []
    for is_found, numbers in itertools.groupby(range(len(words)), found.__contains__):
        if not is_found:
            labels = [words[number].label for number in numbers]
            shown = labels if len(labels) <= 8 else [*labels[:4], f"({len(labels) - 7} more words)", *labels[-3:]]
            passages.append(f"'{' '.join(shown)}'")
    for run in runs:
        if run.word == UNTRANSCRIBED and len(spoken := np.flatnonzero(is_speech[run.start : run.end])) >= _NAMED_FRAMES:
            stretches.append("{:.1f} to {:.1f} s".format(*frame_starts(run.start + spoken[[0, -1]])))
    for about, items in (("text that was not heard, and has no times", passages), ("speech with no text", stretches)):
        for at in range(0, len(items), _MOST_NAMED):
            log.warning("%s: %s: %s", key, about, ", ".join(items[at : at + _MOST_NAMED]))
