# ruff: noqa: RUF001 (IPA's letters look like others)
"""How well each frame fits each phone state: the measure under both the aligner and the search for typed words.

A fit is the state's log posterior less the best state's. So it is at most 0, and needs no model of other speech.
"""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from sparsekit.encoder.inputs import BANDS, RATE, WINDOW_SAMPLES
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.phones import NUM_STATES, PHONES
from sparsekit.hmm.topology import STATES_PER_PHONE

FRAME_SECONDS = BANDS.shift / RATE
# Columns after the phones' states: any sound at all, whose fit is 0, and a pause.
ANY, PAUSE = NUM_STATES, 0

# Accents and languages trade these for each other, so each phone gets some of the others' posteriors.
_KIN = """i,ɪ ɪ,ɨ ɪ,ə ɪ,e e,ɛ e,eɪ ɛ,æ æ,a a,ɑ a,ʌ ɑ,ʌ ɑ,ɔ ʌ,ə a,ə ə,ɚ ə,ɨ ɔ,o o,oʊ ʊ,u u,y ø,ɚ p,pʰ t,tʰ,ʈ k,kʰ,q d,ɖ
    tʃ,tʃʰ ʃ,ɕ dʒ,ʒ θ,t ð,d s,z v,w h,x ɣ,ɡ x,ʁ n,ɲ n,ŋ l,ɭ r,ɾ,ɹ ɹ,ʁ ɹ,ɚ ɾ,t ɾ,d ʔ,t"""
_KIN_SHARE, _NEXT_STATE_SHARE = 0.15, 0.05
_PRIOR_WEIGHT = 0.3
_WORST_FIT = -8.0
_EVEN_FIT, _FIT_SCALE = -2.0, 0.5  # the fit whose confidence is a half, and the change that multiplies the odds by e


@functools.cache
def _sharing() -> np.ndarray:
    kin = np.eye(len(PHONES))
    for group in _KIN.split():
        numbers = [PHONES.index(phone) for phone in group.split(",")]
        kin[np.ix_(numbers, numbers)] = np.maximum(kin[np.ix_(numbers, numbers)], _KIN_SHARE)
    states = np.arange(STATES_PER_PHONE)
    sharing = np.kron(kin, _NEXT_STATE_SHARE ** abs(states - states[:, None]))
    sharing[:STATES_PER_PHONE, :STATES_PER_PHONE] = 1  # a pause has no parts
    return sharing.astype(np.float32)


def frame_fits(encoder: Encoder, blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    """Stream the fits of one recording, as blocks of shape (frames, 193)."""
    for posteriors in encoder.posteriors(blocks, rate):
        fits = np.zeros((len(posteriors), NUM_STATES + 1), np.float32)
        scores = np.log(posteriors @ _sharing()) - _PRIOR_WEIGHT * encoder.arrays["phone_log_priors"]
        fits[:, :NUM_STATES] = np.maximum(scores - scores.max(axis=1, keepdims=True), _WORST_FIT)
        yield fits


def frame_starts(frames: np.ndarray) -> np.ndarray:
    """In seconds: halfway between the centre of each frame and that of the one before."""
    return frames * FRAME_SECONDS + (WINDOW_SAMPLES - BANDS.shift) / 2 / RATE


def confidence_of(fits: np.ndarray, even: float = _EVEN_FIT) -> np.ndarray:
    """From 0 to 1. It ranks, and is no probability."""
    return 1 / (1 + np.exp((even - fits) / _FIT_SCALE))
