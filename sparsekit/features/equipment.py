"""Faults of equipment for the augmenter, each over a range from mild to severe. They keep the length."""

import io

import numpy as np
from scipy import fft
lazy import soundfile
lazy from scipy.ndimage import uniform_filter1d
lazy from scipy.signal import istft, stft  # slow to import

from sparsekit.features.noise import add_noise
from sparsekit.features.resample import resample


def hum(length: int, rate: int, harmonics: int, rng: np.random.Generator) -> np.ndarray:
    phase = np.arange(length, dtype=np.float32) * np.float32(2 * np.pi * rng.choice([50, 60]) / rate)
    return np.sum([rng.random() * np.sin(harmonic * phase) for harmonic in range(1, harmonics + 1)], axis=0)


def _filtered(samples: np.ndarray, rate: int, hertz: np.ndarray, decibels: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(len(samples) + rate // 50, real=True)
    gains = np.interp(fft.rfftfreq(size, 1 / rate), hertz, 10 ** (decibels / 20)).astype(np.float32)
    return fft.irfft(fft.rfft(samples, size) * gains, size)[: len(samples)]


def _spectrogram(samples: np.ndarray, rate: int) -> np.ndarray:
    return stft(np.pad(samples, (0, rate // 32)), nperseg=rate // 32)[2]


def _sound(spectra: np.ndarray, rate: int, length: int) -> np.ndarray:
    return istft(spectra, nperseg=rate // 32)[1][:length]


def with_hum(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    return add_noise(samples, hum(len(samples), rate, int(rng.integers(1, 10)), rng), rng.uniform(3, 25))[:]


def clipped(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    limit = rng.uniform(0.7, 3) * samples.std()
    return samples.clip(-limit, limit)


def cut(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Lose the low frequencies, as a small loudspeaker does, or the high ones."""
    size = fft.next_fast_len(len(samples) + rate // 50, real=True)
    hertz = np.maximum(fft.rfftfreq(size, 1 / rate), 1)
    beyond = rng.uniform(100, 700) / hertz if rng.random() < 0.6 else (hertz / rng.uniform(2200, rate / 2)) ** 4
    return fft.irfft(fft.rfft(samples, size) / np.sqrt(1 + beyond ** rng.uniform(4, 12)), size)[: len(samples)]


def in_a_band(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Edges from gentle to sheer, mostly near a telephone's."""
    hertz = np.arange(1, rate / 2, 10)
    low = rng.choice([1, rng.uniform(200, 450), rng.uniform(100, 1000)], p=[0.2, 0.45, 0.35])
    high = rng.choice([rate, rng.uniform(2900, 3900), rng.uniform(1600, 5000)], p=[0.15, 0.55, 0.3])
    octaves_beyond = np.log2(np.maximum(1, np.maximum(low / hertz, hertz / high)))
    return _filtered(samples, rate, hertz, -octaves_beyond * 24 * 40 ** rng.random())


def with_resonances(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The peaks and notches of a cheap microphone or loudspeaker."""
    hertz = rate / 2 * np.linspace(0, 1, rng.integers(8, 60)) ** 1.5
    return _filtered(samples, rate, hertz, rng.normal(0, rng.uniform(3, 11), len(hertz)))


def with_reflections(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """A few strong ones, from a desk's to a far wall's."""
    delays = (rate * 0.0005 * 300 ** rng.random(rng.integers(1, 4))).astype(int)
    return samples + sum(rng.uniform(-0.9, 0.9) * np.pad(samples, (delay, 0))[: len(samples)] for delay in delays)


def with_buzz(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """A steady sound of any pitch and timbre, as from a motor."""
    period = rng.standard_normal(int(rate / (45 * 20 ** rng.random() ** 2)))
    shape = fft.rfft(period) * np.arange(1.0, len(period) // 2 + 2) ** -rng.uniform(0, 2)
    shape[0] = 0
    return add_noise(samples, np.resize(fft.irfft(shape, len(period)), len(samples)), rng.uniform(0, 25))[:]


def saturated(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    driven = samples / (samples.std() * 0.1 * 25 ** rng.random() or 1) + rng.uniform(0, 0.5)
    return samples.std() * (np.tanh(driven) if rng.random() < 0.5 else driven.clip(-1, 1))


def coarsely_rounded(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    step = samples.std() * 0.03 * 30 ** rng.random() or 1
    return np.rint(samples / step) * step


def fluttering(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The gain wavers, from twice to 80 times a second, as on a bad line or behind a fan."""
    half_periods = rng.normal(1, 0.3 * rng.random(), 400).clip(min=0.2) * rate / (4 * 40 ** rng.random())
    knots = np.cumsum(np.resize(half_periods, 2 + int(5 * len(samples) / half_periods.mean())))
    gains = 1 - rng.uniform(0.3, 1) * (np.arange(len(knots)) % 2)
    return samples * np.interp(np.arange(len(samples)), knots, gains)


def levelled(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Quiet moments are raised towards loud ones, as by a compressor or an automatic gain."""
    power = uniform_filter1d(np.square(samples, dtype=float), int(rate * 0.005 * 50 ** rng.random())).clip(min=0)
    return samples * (power / (power.mean() or 1) + 10 ** rng.uniform(-4, -2)) ** -rng.uniform(0.15, 0.45)


def gated(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The weak parts of the spectrogram are lost, as in a noise suppressor."""
    spectra = _spectrogram(samples, rate)
    is_kept = np.abs(spectra) > np.abs(spectra).mean(axis=1, keepdims=True) * rng.uniform(0.1, 1.2)
    return _sound(np.where(is_kept, spectra, spectra * rng.uniform(0, 0.2)), rate, len(samples))


def roughened(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Noise that follows the sound's own smoothed spectrum, as a coder of speech leaves."""
    spectra = _spectrogram(samples, rate)
    power = uniform_filter1d(np.square(np.abs(spectra)), int(4 * 30 ** rng.random()), axis=0).clip(min=0)
    noise = np.sqrt(power) * np.exp(2j * np.pi * rng.random(spectra.shape))
    return add_noise(samples, _sound(noise, rate, len(samples)).astype(np.float32), rng.uniform(0, 18))[:]


def _coded(samples: np.ndarray, rate: int, own_rate: int, **settings: object) -> np.ndarray:
    file, scale = io.BytesIO(), 2 * np.abs(samples).max() or 1
    soundfile.write(file, resample(samples, rate, own_rate) / scale, own_rate, **settings)
    file.seek(0)
    return np.resize(resample(soundfile.read(file)[0], own_rate, rate), len(samples)) * scale


def through_mp3(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """At 8 to about 32 kb/s. It delays the sound by up to 0.15 s."""
    own_rate, level = int(rng.choice([8000, 16000])), rng.uniform(0.85, 0.999)
    return _coded(samples, rate, own_rate, format="MP3", bitrate_mode="CONSTANT", compression_level=level)


def through_a_line(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    """GSM, or ADPCM at 16 kb/s."""
    return _coded(samples, rate, 8000, format="WAV", subtype=str(rng.choice(["GSM610", "NMS_ADPCM_16"])))


FAULTS = (
    *[in_a_band] * 6,
    *[cut, roughened, through_a_line, fluttering, levelled] * 2,
    *(through_mp3, with_resonances, with_reflections, with_hum, with_buzz, clipped, saturated, coarsely_rounded, gated),
)
