"""Made-up and real voices for the speaker tests."""

import numpy as np
from scipy.signal import butter, sosfilt

from sparsekit.data.recordings import read_utterances
from sparsekit.features.resample import join_blocks
from sparsekit.io.audio import write_wave

RATE = 16000


def voice(pitch, seed, seconds=2.0):
    """A made-up talker: syllables of a gliding buzz through two resonances, with a hiss and pauses."""
    rng, times = np.random.default_rng(seed), np.arange(int(seconds * RATE)) / RATE
    cycles = np.cumsum(pitch * (1 + 0.12 * np.sin(2 * np.pi * (1.3 * times + rng.random())))) / RATE
    source = (cycles % 1 - 0.5 + 0.02 * rng.standard_normal(len(times))) * (times % 0.25 < 0.19)
    syllables = []
    for part in np.array_split(source, int(4 * seconds)):
        centres = pitch**0.3 * rng.uniform([80, 250], [170, 450])
        resonances = (
            sosfilt(butter(1, [0.9 * at, 1.1 * at], "bandpass", fs=RATE, output="sos"), part) for at in centres
        )
        syllables.append(0.15 * part + sum(resonances))
    return (8000 * np.concatenate(syllables) + rng.normal(0, 3, len(times))).astype(np.float32)


def save(path, samples, rate=RATE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as stream:
        write_wave(stream, samples, rate)


def by_speaker(data):
    return {
        speaker: [join_blocks(blocks) / 32768 for _, blocks in read_utterances(data.subset(keys), RATE)]
        for speaker, keys in data.spk2utt.items()
    }


def without_speech():
    rng, times = np.random.default_rng(0), np.arange(3 * RATE) / RATE
    white, hum = (
        rng.normal(0, 1000, len(times)),
        sum(2000 / k * np.sin(2 * np.pi * 50 * k * times) for k in range(1, 12)),
    )
    gate = times % 0.4 < 0.25
    sounds = [
        0 * white,
        white,
        white * gate,
        hum,
        hum + white / 100,
        np.cumsum(white) / 50,
        voice(120, 0)[:3000],
        white[:0],
    ]
    return [sound.astype(np.float32) for sound in sounds]


def in_band(samples, low, high):
    spectrum, hertz = np.fft.rfft(samples), np.fft.rfftfreq(len(samples), 1 / RATE)
    return np.fft.irfft(spectrum * (hertz >= low) * (hertz <= high), len(samples))


def with_noise(samples, snr):
    return samples + np.random.default_rng(len(samples)).normal(0, samples.std() / 10 ** (snr / 20), len(samples))
