"""How close a degraded recording is to its reference: MSE, SNR, PESQ and STOI.

Recordings are compared in equal pieces of at most 15 s: the pesq library has room for 50 bursts of speech, and
beyond that gives wrong scores or crashes. Scores are means over pieces and channels; those with no speech are left out.
"""

import importlib.util
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, Self

import numpy as np
import soxr
lazy from pystoi import stoi

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import FULL_SCALE, Audio
from sparsekit.io.blocks import regroup
from sparsekit.report.pesq_process import PesqCrashed, PesqProcess

METRICS = ("mse", "snr", "pesq", "stoi")
INSTALL_HINT = "install the extra: python -m pip install 'pesq>=0.0.4' 'pystoi>=0.4.1' (pesq needs a C compiler)"
_LIBRARIES = {"pesq": "pesq", "stoi": "pystoi"}
_LEAST_SECONDS = {"pesq": 0.25, "stoi": 0.4}
_PIECE_SECONDS = 15
_WIDE_BAND, _NARROW_BAND, _STOI_RATE = 16000, 8000, 10000


class Quality(NamedTuple):
    """Each metric asked for is in one of the two: with its score, or with the reason that it has none."""

    scores: dict[str, float]
    unscored: dict[str, str]


def is_available(metric: str) -> bool:
    return metric not in _LIBRARIES or importlib.util.find_spec(_LIBRARIES[metric]) is not None


def finite_scores(scores: np.ndarray) -> np.ndarray:
    """Which scores count toward a mean. An exact copy's infinite SNR would hide the rest, unless all are exact."""
    finite = np.isfinite(scores)
    return finite if finite.any() else ~finite


class QualityMeter:
    """A context that scores pairs of recordings on the 16-bit scale.

    MSE is on the scale of +-1, as in the paper. SNR is in dB, and infinite for an exact copy. PESQ is wide-band for
    audio of 16 kHz or more and narrow-band below; like STOI, it does not notice a change of gain.
    """

    def __init__(self, metrics: Sequence[str] = METRICS) -> None:
        for metric in metrics:
            if metric not in METRICS:
                raise SparsekitError(f"there is no metric '{metric}'; choose from {' '.join(METRICS)}")
            if not is_available(metric):
                raise SparsekitError(f"{metric.upper()} needs the library {_LIBRARIES[metric]}; {INSTALL_HINT}")
        self.metrics = tuple(metrics)
        self._pesq = PesqProcess()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pesq.close()

    def score(self, reference: np.ndarray, degraded: np.ndarray, rate: int) -> Quality:
        """Score two arrays of one shape, (n,) or (n, channels)."""
        if reference.shape != degraded.shape:
            raise SparsekitError(f"the reference has the shape {reference.shape}, the other {degraded.shape}")
        return self.score_blocks([reference], [degraded], rate, len(reference))

    def score_audio(self, reference: Audio, degraded: Audio) -> Quality:
        """Score two open recordings, without holding either whole."""
        forms = [f"{audio.channels} channels at {audio.rate} Hz" for audio in (reference, degraded)]
        if forms[0] != forms[1]:
            raise SparsekitError(f"has {forms[1]}, but its reference has {forms[0]}; compare audio with its own copy")
        return self.score_blocks(reference.blocks(), degraded.blocks(), reference.rate, reference.length)

    def score_blocks(
        self, reference: Iterable[np.ndarray], degraded: Iterable[np.ndarray], rate: int, length: int
    ) -> Quality:
        """Score two streams of blocks, of about `length` samples each."""
        size = math.ceil(length / math.ceil(length / (_PIECE_SECONDS * rate))) if length else 1
        perceptual: dict[str, list[float]] = {metric: [] for metric in self.metrics if metric in _LIBRARIES}
        unscored = {
            metric: f"it is shorter than {seconds} s"
            for metric, seconds in _LEAST_SECONDS.items()
            if length < seconds * rate
        }
        signal = noise = 0.0
        count = 0
        for clean, other in _pairs(_pieces(reference, size), _pieces(degraded, size)):
            signal += np.square(clean, dtype=np.float64).sum()
            noise += np.square(clean - other, dtype=np.float64).sum()
            count += len(clean)
            for metric in perceptual.keys() - unscored.keys():
                try:
                    perceptual[metric] += self._score_piece(metric, clean, other, rate)
                except SparsekitError as error:
                    unscored[metric] = str(error)
        scores = {metric: float(np.mean(found)) for metric, found in perceptual.items() if found}
        if count:
            scores["mse"] = float(noise / count / FULL_SCALE**2)
        if signal:
            scores["snr"] = 10 * math.log10(signal / noise) if noise else math.inf
        reason = "it holds too little speech" if signal else "the reference is silent" if count else "it is empty"
        scores = {metric: scores[metric] for metric in self.metrics if metric in scores and metric not in unscored}
        return Quality(scores, {name: unscored.get(name, reason) for name in self.metrics if name not in scores})

    def _score_piece(self, metric: str, clean: np.ndarray, other: np.ndarray, rate: int) -> list[float]:
        """One score, or none if the reference holds no speech here."""
        if not clean.any():
            return []
        score = self._score_pesq(clean, other, rate) if metric == "pesq" else _score_stoi(clean, other, rate)
        return [score] if math.isfinite(score) else []

    def _score_pesq(self, clean: np.ndarray, other: np.ndarray, rate: int) -> float:
        if not other.any():  # leaving out just this piece would flatter the recording
            raise SparsekitError("the degraded audio is silent where the reference is not")
        new_rate = _WIDE_BAND if rate >= _WIDE_BAND else _NARROW_BAND
        try:
            return self._pesq.score(_resample(clean, rate, new_rate), _resample(other, rate, new_rate), new_rate)
        except PesqCrashed:
            raise SparsekitError("the pesq library crashed on it") from None


def _score_stoi(clean: np.ndarray, other: np.ndarray, rate: int) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)  # with too few frames of speech, pystoi warns and gives 1e-5
        try:
            signals = (_resample(signal, rate, _STOI_RATE).astype(np.float64) for signal in (clean, other))
            return float(stoi(*signals, _STOI_RATE))
        except RuntimeWarning, ValueError:
            return math.nan


def _resample(signal: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    return signal if rate == new_rate else soxr.resample(signal, rate, new_rate)


def _pieces(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Cut a stream into pieces of `size` samples, and give each piece channel by channel."""
    for piece in regroup(blocks, size):
        yield from np.ascontiguousarray(piece.reshape(len(piece), -1).T, np.float32)


def _pairs(first: Iterator[np.ndarray], second: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for one, other in zip_longest(first, second, fillvalue=np.empty(0)):
        if len(one) != len(other):
            raise SparsekitError("the two recordings differ in length or channels; compare audio with its own copy")
        yield one, other
