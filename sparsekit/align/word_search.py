"""Finding typed words and phrases in a recording of any length, on the encoder's phone model."""

from collections.abc import Generator, Iterable, Iterator, Sequence

import numpy as np

from sparsekit.align.phone_scores import ANY, PAUSE, confidence_of, frame_fits, frame_starts
from sparsekit.align.pronunciations import Pronouncer, Word
from sparsekit.align.syllabic import spoken_forms
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.hmm.aligner import MAX_PRONUNCIATIONS
from sparsekit.hmm.topology import STATES_PER_PHONE, states_of
from sparsekit.hmm.viterbi import JUNCTION, START, StateGraph
from sparsekit.io.labels import TimedLabel, class_name

MAX_PHRASES, MAX_PHRASE_PHONES = 5000, 100
_OTHER_FRAME_COST, _PHRASE_COST = 2.0, 10.0  # lenient, since the confidence decides
_PAUSE_COST, _LOOSE_FIT = 5.0, -0.7
_CHUNK_FRAMES, _PHONE_FRAMES = 3000, 30  # a phrase is taken to last at most so long for each phone
# A find's gain is how much better its phones, and with less weight its frames, fit than another word's would.
# The confidence is a half at the even gain, but no fit need be perfect. A logistic regression set these.
_OTHER_PHONE_FIT, _OTHER_FRAME_FIT, _FRAME_WEIGHT = -2.9, -0.64, 0.22
_EVEN_GAIN, _STRICTEST_FIT = 13.3, -0.3


class WordSearch:
    """A loop through all other sound, from which a path may turn into any phrase. So no two finds overlap."""

    def __init__(self, phrases: Sequence[str], pronouncer: Pronouncer, encoder: Encoder) -> None:
        spoken = {class_name(phrase): _words_of(phrase, pronouncer) for phrase in phrases if phrase.strip()}
        if not 0 < len(spoken) <= MAX_PHRASES:
            raise SparsekitError(f"has {len(spoken)} words or phrases; give from 1 to {MAX_PHRASES}")
        pronouncer.log_supplied()
        self._encoder, self._labels, self._graph = encoder, list(spoken), StateGraph()
        other = self._graph.add(ANY, [(START, 0)])
        self._phrases, self._phones = [-1, -1], [-1, -1]  # of each node
        ends = [(self._add_phrase(number, words, other), 0.0) for number, words in enumerate(spoken.values())]
        self._graph.link(other, ends)
        self._graph.add(JUNCTION, [(other, 0), *ends])
        self._reach = _PHONE_FRAMES * max(map(_count_phones, spoken.values()))

    def _add_phrase(self, number: int, words: list[Word], other: int) -> int:
        graph, arcs = self._graph, [(START, -_PHRASE_COST), (other, -_PHRASE_COST)]

        def own(*, is_phone: bool) -> None:
            count = len(graph) - len(self._phones)
            self._phrases += [number] * count
            self._phones += [len(graph) if is_phone else -1] * count

        for word in words:
            ends = []
            for phones in word.pronunciations[:MAX_PRONUNCIATIONS]:
                into = arcs
                for forms in spoken_forms(phones):
                    before, into = into, []
                    for numbers in forms:
                        into += [(graph.add_chain(states_of(numbers), before), 0.0)] if numbers else before
                        own(is_phone=True)
                ends += into
            said = graph.add(JUNCTION, ends)
            arcs = [(said, 0.0), (graph.add(PAUSE, [(said, -_PAUSE_COST)]), 0.0)]
            own(is_phone=False)
        return said

    def find(self, blocks: Iterable[np.ndarray], rate: float, min_confidence: float) -> Iterator[TimedLabel]:
        """Stream what is found in blocks of samples on the 16-bit scale, in order of time."""
        held, origin = np.zeros((0, ANY + 1), np.float32), 0
        for fits in frame_fits(self._encoder, blocks, rate):
            held = np.concatenate([held, fits])
            if len(held) >= _CHUNK_FRAMES + 2 * self._reach:
                cut = yield from self._finds(held, origin, len(held) - self._reach, min_confidence)
                held, origin = held[cut:], origin + cut
        yield from self._finds(held, origin, len(held), min_confidence)

    def _finds(
        self, fits: np.ndarray, origin: int, stop: int, min_confidence: float
    ) -> Generator[TimedLabel, None, int]:
        """Yield the finds that start before `stop`, and return the frame from which to search on."""
        fits = fits.copy()
        fits[:, ANY] = np.maximum(fits[:, PAUSE], -_OTHER_FRAME_COST)
        path = self._graph.best_path(fits)
        on_path, phones = fits[np.arange(len(path)), self._graph.columns[path]], np.take(self._phones, path)
        phrases, cut = np.take(self._phrases, path), stop
        for start, end in np.flatnonzero(np.diff(phrases >= 0, prepend=False, append=False)).reshape(-1, 2).tolist():
            if start < stop:
                cut = max(cut, end)
                start += _loose_frames(on_path[start:end], phones[start:end])
                end -= _loose_frames(on_path[start:end][::-1], phones[start:end][::-1])
                own = phones[start:end]
                means = np.array([on_path[start:end][own == phone].mean() for phone in np.unique(own[own >= 0])])
                if (confidence := _confidence(means, on_path[start:end])) >= min_confidence:
                    times = frame_starts(origin + np.array([start, end])).round(4).tolist()
                    yield TimedLabel("", times[0], times[1], self._labels[phrases[start]], confidence=confidence)
        return cut


def _loose_frames(fits: np.ndarray, phones: np.ndarray) -> int:
    """How many frames the first phone took from the sound before it, which the lenient search lets it do."""
    spare = fits[phones == phones[0]][:-STATES_PER_PHONE]
    return int(np.append(0, np.cumsum(spare - _LOOSE_FIT)).argmin())


def _confidence(phone_fits: np.ndarray, path_fits: np.ndarray) -> float:
    """A short word matches by chance more often, so it must fit better."""
    count, weight = len(phone_fits), _FRAME_WEIGHT * len(path_fits)
    perfect_gain = -(_OTHER_PHONE_FIT * count + _OTHER_FRAME_FIT * weight)
    even = min((_EVEN_GAIN - perfect_gain) / (count + weight), _STRICTEST_FIT)
    return float(confidence_of((phone_fits.sum() + _FRAME_WEIGHT * path_fits.sum()) / (count + weight), even))


def _count_phones(words: list[Word]) -> int:
    return sum(len(word.pronunciations[0]) for word in words)


def _words_of(phrase: str, pronouncer: Pronouncer) -> list[Word]:
    words = pronouncer.words(phrase)
    if not words or not all(word.pronunciations for word in words):
        raise SparsekitError(f"'{phrase}' has no pronunciation; spell it as it is said, or add it to --lexicon")
    if _count_phones(words) > MAX_PHRASE_PHONES:
        raise SparsekitError(f"'{phrase[:40]}...' has over {MAX_PHRASE_PHONES} phones; put each phrase on its own line")
    return words
