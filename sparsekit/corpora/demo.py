"""Small synthetic corpora, spoken by espeak-ng's voices through a varied channel. They are for trying things out."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sparsekit.corpora.corpus import SYNTHETIC, Corpus, Utterance, data_from
from sparsekit.corpora.espeak import espeak, espeak_lexicon
from sparsekit.corpora.units import E_SET
from sparsekit.features.resample import resample
from sparsekit.io.audio import write_wave
from sparsekit.io.labels import TimedLabel
from sparsekit.io.streams import atomic_file

RATE = 16000
_MARGIN = 0.15  # seconds of noise alone on each side
_WORDS = "one two three four five six seven eight nine zero yes no start stop enter help repeat".split()  # noqa: SIM905
_HINDI_WORDS = "काका नाना मामा पानी नानी काली माली नीला पीला केला मेला ताला माता सीता सेना लेना कोना सोना लोटा मोती".split()  # noqa: SIM905
_ACCENTS = ("en-us", "en", "en-gb-scotland", "en-029", "en-gb-x-rp", "en-us-nyc")
# Voices that are effects rather than people.
_NOT_HUMAN = re.compile(r"robo|whisper|demonic|ricishay|tweaky|announcer|fast|\s", re.IGNORECASE)


class Kind(NamedTuple):
    """`script` gives what one speaker says."""

    script: Callable[[np.random.Generator], list[str]]
    speakers: int
    snr: tuple[float, float]
    languages: tuple[str, ...] = ("en-us",)


def _sentences(words: list[str], count: int, length: int) -> Callable[[np.random.Generator], list[str]]:
    return lambda rng: [" ".join(rng.choice(words, length)) for _ in range(count)]


KINDS = {
    # The first result that a newcomer sees, so its noise is near that of AN4's letters, whose SNR is about 35 dB.
    "letters": Kind(lambda rng: list(E_SET), 48, (20, 35), _ACCENTS),
    "sentences": Kind(_sentences(_WORDS, 12, 5), 48, (20, 35)),
    "phones": Kind(_sentences(_WORDS, 3, 4), 16, (5, 20)),
    "words": Kind(_sentences(_WORDS, 4, 4), 16, (5, 20)),
    "hindi": Kind(_sentences(_HINDI_WORDS, 5, 4), 24, (5, 20), ("hi",)),
}


def make_demo(kind: str, folder: Path, *, speakers: int = 0, seed: int = 0) -> Corpus:
    """Write the audio under `folder`, and return the corpus."""
    script, default_speakers, snr, languages = KINDS[kind]
    synthesiser, rng = espeak(), np.random.default_rng(seed)
    variants = rng.permutation([name for name in synthesiser.variants() if not _NOT_HUMAN.search(name)])
    utterances, labels = [], []
    for number in range(speakers or default_speakers):
        speaker, voice = f"synth{number:03d}", f"{rng.choice(languages)}+{variants[number % len(variants)]}"
        pitch, channel = rng.integers(30, 70), np.append(1, rng.normal(0, 0.25, 8) * 0.7 ** np.arange(8))
        for index, text in enumerate(script(rng)):
            speed, tone = int(rng.integers(130, 200)), int(pitch + rng.integers(-8, 9))
            speech = synthesiser.speak(text, voice, words_per_minute=speed, pitch=tone)
            key = f"{speaker}-{index:02d}"
            samples = _record(resample(speech.samples, synthesiser.rate, RATE), channel, rng.uniform(*snr), rng)
            with atomic_file(folder / f"{key}.wav") as stream:
                write_wave(stream, samples, RATE)
            utterances.append(Utterance(key, key, folder / f"{key}.wav", speaker, text))
            for (start, phone), (end, _) in itertools.pairwise(speech.phones if kind == "phones" else ()):
                if phone and end > start:
                    labels.append(TimedLabel(key, start + _MARGIN, end + _MARGIN, phone.strip("\u02c8\u02cc")))
    lexicon = espeak_lexicon(_WORDS, "en-us") if kind in ("sentences", "words") else {}
    return Corpus(data_from(SYNTHETIC, folder, utterances), labels, lexicon)


def _record(speech: np.ndarray, channel: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Pass speech through a speaker's filter, and add noise of a random colour."""
    speech = np.convolve(speech, channel)
    speech *= 2000 / speech.std()
    speech = np.pad(speech, round(_MARGIN * RATE))
    noise = np.convolve(rng.standard_normal(len(speech)), rng.uniform(0.3, 0.9) ** np.arange(30), "same")
    return speech + noise * (2000 / noise.std() / 10 ** (snr / 20))
