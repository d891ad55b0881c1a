"""Phone states for the encoder to learn, by forced alignment of the pretraining speech. They are model-labelled."""

from collections.abc import Callable, Sequence

import numpy as np

from sparsekit.align.edges import refined_edges
from sparsekit.align.weak_forms import with_weak_forms
from sparsekit.corpora.espeak import espeak, espeak_lexicon
from sparsekit.corpora.transcripts import words_of
from sparsekit.encoder.inputs import BANDS, RATE, WINDOW_SAMPLES
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.phones import PHONES, nearest_phones
from sparsekit.encoder.shards import UNLABELLED, Clip, Transcript
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import add_deltas, subtract_mean
from sparsekit.hmm.aligner import Graph, train_monophones
from sparsekit.hmm.topology import STATES_PER_PHONE
from sparsekit.io.long_arrays import interpolate_rows

# From a clip to log-likelihoods of shape (states, frames).
Scorer = Callable[[Clip], np.ndarray]

_VOICES = {"en": "en-us", "fr": "fr-fr", "zh-cn": "cmn", "zh-tw": "cmn", "zh-hk": "yue", "ga-ie": "ga", "pa-in": "pa"}
_VOICES |= {"sv-se": "sv", "ja": "", "th": ""}  # espeak-ng cannot read kanji, or find the words of Thai
_TEACHER_VALUES = 24
_PRIOR_WEIGHT = 0.5
# The transcript, or espeak-ng's reading of it, is sometimes wrong. What fits worst is left unlabelled.
_WORST_CLIPS, _WORST_FRAMES, _FIT_FRAMES = 0.03, 0.04, 31


class Labeller:
    """`unread` collects the languages that espeak-ng lacks. Speech in them learns from the teacher alone."""

    def __init__(self, language: str) -> None:
        espeak().pronounce([], _VOICES.get(language.lower(), language))  # an unknown language fails here
        self._language = language
        self.unread: set[str] = set()

    def _graph(self, transcript: Transcript) -> Graph | None:
        words, language = words_of(transcript.text), transcript.language or self._language
        voice = _VOICES.get(language.lower(), language)
        if not words or not voice or language in self.unread:
            return None
        try:
            lexicon = with_weak_forms(espeak_lexicon(words, voice), voice)
        except SparsekitError:
            self.unread.add(language)
            return None
        entries = [
            [[number for phone in phones for number in nearest_phones(phone)] for phones in lexicon.get(word, [()])]
            for word in words
        ]
        return Graph(entries) if all(map(all, entries)) else None

    def flat_start(self, clips: Sequence[Clip], rng: np.random.Generator) -> Scorer:
        """Train monophones on these clips, for want of a network that knows phones."""
        graphs = {number: graph for number, clip in enumerate(clips) if (graph := self._graph(clip.transcript))}
        if not graphs:
            raise SparsekitError("none of the speech has a transcript that espeak-ng can read; add transcribed speech")
        features = [_gaussian_features(clips[number]) for number in graphs]
        model = train_monophones(features, list(graphs.values()), len(PHONES), rng)
        return lambda clip: model.evaluate(_gaussian_features(clip)).log_likelihoods

    def labels(self, clips: Sequence[Clip], score: Scorer) -> list[np.ndarray]:
        """Each clip's states, two for each step."""
        labels, fits = [np.full(2 * len(clip.targets), UNLABELLED) for clip in clips], {}
        for number, clip in enumerate(clips):
            if (graph := self._graph(clip.transcript)) and len(path := graph.best_path(scores := score(clip))):
                fit = scores[graph.states[path], np.arange(len(path))] - scores.max(axis=0)
                fits[number] = np.convolve(fit, np.ones(_FIT_FRAMES) / _FIT_FRAMES, "same")[: len(fit)]
                labels[number] = graph.states[_with_refined_edges(path, clip.samples)]
        if fits:
            least_mean = np.quantile([fit.mean() for fit in fits.values()], _WORST_CLIPS, method="lower")
            kept = [fit for fit in fits.values() if fit.mean() >= least_mean]
            least = np.quantile(np.concatenate(kept), _WORST_FRAMES)
            for number, fit in fits.items():
                labels[number][(fit < least) | (fit.mean() < least_mean)] = UNLABELLED
        return labels


def network_scorer(encoder: Encoder, sample: Sequence[Clip]) -> Scorer:
    """Posteriors, less some of their mean over the `sample`, or common states would grow at each round."""

    def posteriors(clip: Clip) -> np.ndarray:
        return np.concatenate(list(encoder.posteriors([_whole_frames(clip)], RATE)))

    priors = np.concatenate([posteriors(clip) for clip in sample]).mean(axis=0)
    return lambda clip: (np.log(posteriors(clip)) - _PRIOR_WEIGHT * np.log(priors + 1e-4)).T


def _whole_frames(clip: Clip) -> np.ndarray:
    """The samples, padded so that each step has two frames."""
    return np.pad(clip.samples.astype(np.float32), (0, WINDOW_SAMPLES - BANDS.shift), "reflect")


_MFCC = Mfcc(sample_frequency=RATE)


def _gaussian_features(clip: Clip) -> np.ndarray:
    """MFCC, which keep time, and the teacher's first components, which ignore the voice and the channel."""
    cepstra = add_deltas(subtract_mean(_MFCC.compute(_whole_frames(clip))))[:, : 2 * _MFCC.num_ceps]
    taught = interpolate_rows(clip.targets[:, :_TEACHER_VALUES].astype(np.float32), np.arange(len(cepstra)) / 2)
    return np.hstack([cepstra, taught])


def _with_refined_edges(path: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Stretch each phone of a path between its new edges."""
    frames, offset = np.arange(len(path)), (WINDOW_SAMPLES - BANDS.shift) / 2
    edges = np.flatnonzero(np.diff(path // STATES_PER_PHONE)) + 1
    moved = (refined_edges(samples, (edges * BANDS.shift + offset) / RATE) * RATE - offset) / BANDS.shift
    return path[np.interp(frames + 0.5, [0, *moved, len(path)], [0, *edges, len(path)]).astype(int)]
