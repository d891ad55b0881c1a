"""Finding a model's classes in a recording of any length, a few seconds at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from sparsekit.encoder.inputs import seconds_at
from sparsekit.encoder.speech import speech_chances
from sparsekit.errors import SparsekitError
from sparsekit.features.resample import resample_blocks
from sparsekit.io.labels import TimedLabel
from sparsekit.units.classifier import Classifier
from sparsekit.units.detector import Detector
from sparsekit.units.windows import Candidates, best_apart

_CHUNK_STEPS = 1500
_PAUSE_STEPS = 20  # more than speech_runs needs to see that a word stands alone


def check_can_search(model: Classifier) -> Detector:
    if model.detector is None:
        raise SparsekitError(
            "was trained without --unknown, or by an earlier release, so it cannot search; train it again"
        )
    return model.detector


def find_units(
    model: Classifier, blocks: Iterable[np.ndarray], rate: float, min_confidence: float
) -> Iterator[TimedLabel]:
    """Stream what is found in blocks of samples on the 16-bit scale, in order of time. No two results overlap."""
    detector, count = check_can_search(model), 0

    def counted() -> Iterator[np.ndarray]:
        nonlocal count
        for block in resample_blocks(blocks, rate, model.rate):  # so that it has the bands that training had
            count += len(block)
            yield block

    previous_end = 0.0
    for found in _search(detector, detector.encoder.codes(counted(), model.rate), min_confidence):
        for first, last, label, confidence in zip(*found.where(np.argsort(found.starts)), strict=True):
            start, end = np.round(seconds_at(np.array([first, last]) - 0.5), 2).tolist()
            if (end := min(end, count / model.rate)) > (start := max(start, previous_end)):
                previous_end = end
                yield TimedLabel("", start, end, model.classes[label], confidence=float(confidence))


def _search(detector: Detector, pieces: Iterable[np.ndarray], min_confidence: float) -> Iterator[Candidates]:
    """Each chunk is searched with enough steps on both sides that its results do not depend on where it was cut."""
    reach = 2 * (int(detector.trial_lengths.max()) + _PAUSE_STEPS)
    steps, chances = np.zeros((0, len(detector.encoder.arrays["embedding_offset"])), np.float32), np.zeros(0)
    origin = done = 0

    def results(stop: float) -> Candidates:
        found = _best_matches(detector, steps, chances, min_confidence)
        middles = origin + (found.starts + found.ends) / 2
        found = found.where((done <= middles) & (middles < stop))
        return found._replace(starts=found.starts + origin, ends=found.ends + origin)

    for codes in pieces:
        steps = np.concatenate([steps, detector.encoder.embed(codes)])
        chances = np.concatenate([chances, speech_chances(detector.encoder, codes)])
        if len(steps) >= _CHUNK_STEPS + 4 * reach:
            yield results(stop := origin + len(steps) - reach)
            dropped = (len(steps) - 2 * reach) // 2 * 2  # an even number keeps the same starts on trial
            steps, chances, origin, done = steps[dropped:], chances[dropped:], origin + dropped, stop
    yield results(np.inf)


def _best_matches(detector: Detector, steps: np.ndarray, chances: np.ndarray, min_confidence: float) -> Candidates:
    """The best stretches that do not overlap, with their confidences as scores."""
    found, is_alone = detector.candidates(steps, chances)
    spoken = np.append(0, np.cumsum(chances > 0.5))
    shares = np.diff(np.interp([found.starts, found.ends], np.arange(len(spoken)), spoken), axis=0)[0] / (
        found.ends - found.starts
    )
    confidences = detector.confidence(found.scores, found.classes, shares, is_alone=is_alone)
    is_likely = confidences >= min_confidence
    return best_apart(found._replace(scores=confidences).where(is_likely))
