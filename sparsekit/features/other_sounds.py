"""Made-up sounds that are not speech, for a model to learn as such."""

from collections.abc import Sequence

import numpy as np

from sparsekit.features.noise import excerpt


def other_sound(noises: Sequence[np.ndarray], rate: int, rng: np.random.Generator, *, kind: int) -> np.ndarray:
    """Recorded noise, made-up noise, tones or hum, for `kind` 0 to 3: steady, or as a burst."""
    times = np.arange(int(rate * rng.uniform(0.3, 1.5))) / rate
    if kind == 0 and noises:
        sound = excerpt(noises[int(rng.integers(len(noises)))], len(times), rng)[:]
    elif kind <= 1:
        spectrum = np.fft.rfft(rng.standard_normal(len(times)))
        sound = np.fft.irfft(spectrum * (1 + np.arange(len(spectrum)) / 50) ** -rng.uniform(0, 1), len(times))
    else:
        pitch = np.exp(rng.uniform(np.log(50), np.log(4000 if kind == 2 else 250)))
        glide = rng.uniform(-0.6, 1.5) * (kind == 2 and rng.random() < 0.3)
        ratios = rng.uniform(1, 2, rng.integers(1, 3)) if kind == 2 else np.arange(1, rng.integers(2, 16))
        phases = 2 * np.pi * pitch * (times + glide * times**2 / 2)
        sound = (rng.uniform(0.3, 1, len(ratios)) / ratios) @ np.sin(np.outer(ratios, phases))
    if rng.random() < 0.4:
        start, end = np.sort(rng.uniform(0, times[-1], 2))
        sound = sound * (times >= start) * (times < end + 0.02) * np.exp(-rng.choice([0, 10, 40]) * abs(times - start))
    return np.rint(sound * 10 ** rng.uniform(0.5, 4.3) / (np.abs(sound).max() or 1)).astype(np.float32)


def click(rate: int, rng: np.random.Generator) -> np.ndarray:
    """A tap, a knock or a bump of the microphone, with a peak of 1."""
    times = np.arange(int(rate * 10 ** rng.uniform(-3.3, -0.8)) + 1)
    smoothing = np.hanning(2 + int(10 ** rng.uniform(0, 2)))
    sound = np.convolve(rng.standard_normal(len(times)) * np.exp(-4 * times / len(times)), smoothing)
    return (sound / np.abs(sound).max()).astype(np.float32)
