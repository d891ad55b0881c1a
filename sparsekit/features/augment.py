"""Degrading speech as real recordings are degraded: rooms, babble, noise, narrow bands and low gain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft
lazy from scipy.signal import butter, sosfilt  # slow to import

from sparsekit.features.equipment import FAULTS, hum
from sparsekit.features.noise import add_noise, excerpt
from sparsekit.io.audio import FULL_SCALE

_MAX_ROOM_SECONDS = 0.5
_MAX_TALKERS = 10
_TELEPHONE_BAND = (300.0, 3400.0)
_LINE_SNR = (18.0, 42.0)


@dataclass(frozen=True)
class Augmenter:
    """Draws a recording condition at random for each clip. Timing is kept, so labels and targets still fit.

    Parameters
    ----------
    rate : int
        The sample rate of the speech and of the three lists.
    talkers, noises, rooms : sequences of ndarray
        Speech to mix babble from, recorded noise, and measured impulse responses. Noise and rooms are also made up,
        so those two may be empty; with no talkers there is no babble.
    room_chance, babble_chance, noise_chance, narrow_chance, colour_chance, quiet_chance : float
        How often a clip meets a room; babble; other noise; a telephone band or 8 kHz sampling; an uneven microphone;
        and a gain so low that rounding to 16 bits is heard.
    babble_snr, noise_snr : (float, float)
        Ranges of the ratio of speech to noise, in dB.
    direct_db : (float, float)
        Range of the ratio of direct to reverberant energy in a made-up room, in dB.
    fault_chance, line_noise_chance : float
        How often a clip then meets one of `equipment.FAULTS`, which may delay it; and faint noise that no band limits.

    Examples
    --------
    >>> degraded = Augmenter(16000, talkers=other_clips).apply(clip, np.random.default_rng(0))
    """

    rate: int
    talkers: Sequence[np.ndarray] = ()
    noises: Sequence[np.ndarray] = ()
    rooms: Sequence[np.ndarray] = ()
    room_chance: float = 0.15
    babble_chance: float = 0.2
    noise_chance: float = 0.2
    narrow_chance: float = 0.2
    colour_chance: float = 0.5
    quiet_chance: float = 0.1
    babble_snr: tuple[float, float] = (-2.0, 12.0)
    noise_snr: tuple[float, float] = (3.0, 35.0)
    direct_db: tuple[float, float] = (-2.0, 12.0)
    fault_chance: float = 0.0
    line_noise_chance: float = 0.0

    def apply(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A degraded float32 copy of one channel on the 16-bit scale, of the same length."""
        samples, length = samples.astype(np.float32), len(samples)
        if rng.random() < self.room_chance:
            samples = reverberate(samples, self._room(rng))
        if rng.random() < self.babble_chance and self.talkers:
            chosen = rng.integers(len(self.talkers), size=rng.integers(3, _MAX_TALKERS + 1))
            voices = (excerpt(self.talkers[talker], length, rng)[:].astype(np.float32) for talker in chosen)
            babble = sum((voice / (np.linalg.norm(voice) or 1) for voice in voices), np.zeros(length, np.float32))
            samples = add_noise(samples, babble, rng.uniform(*self.babble_snr))[:]
        if rng.random() < self.noise_chance:
            samples = add_noise(samples, self._noise(length, rng), rng.uniform(*self.noise_snr))[:]
        is_narrow, is_coloured = rng.random() < self.narrow_chance, rng.random() < self.colour_chance
        if is_narrow or is_coloured:
            size = fft.next_fast_len(length + self.rate // 50, real=True)
            hertz = fft.rfftfreq(size, 1 / self.rate).astype(np.float32)
            gains = (_narrow_band(hertz, rng) if is_narrow else 1) * (_colour(hertz, 4, rng) if is_coloured else 1)
            samples = fft.irfft(fft.rfft(samples, size) * gains, size)[:length]
        if self.fault_chance and rng.random() < self.fault_chance:
            samples = FAULTS[int(rng.integers(len(FAULTS)))](samples, self.rate, rng).astype(np.float32)
        if self.line_noise_chance and rng.random() < self.line_noise_chance:
            samples = add_noise(samples, self._noise(length, rng), rng.uniform(*_LINE_SNR))[:]
        if rng.random() < self.quiet_chance:
            peak = FULL_SCALE * 10 ** (rng.uniform(-45, -15) / 20)
            samples = np.rint(samples * np.float32(peak / (np.abs(samples).max() or 1)))
        return samples

    def _room(self, rng: np.random.Generator) -> np.ndarray:
        if self.rooms and rng.random() < 0.5:
            return self.rooms[int(rng.integers(len(self.rooms)))][: int(_MAX_ROOM_SECONDS * self.rate)]
        return made_up_room(self.rate, rng.uniform(0.1, 0.7), rng.uniform(*self.direct_db), rng)

    def _noise(self, length: int, rng: np.random.Generator) -> np.ndarray:
        if self.noises and rng.random() < 0.5:
            return excerpt(self.noises[int(rng.integers(len(self.noises)))], length, rng)[:]
        size = fft.next_fast_len(length, real=True)
        hertz = fft.rfftfreq(size, 1 / self.rate).astype(np.float32)
        slope = (1 + hertz / 100) ** np.float32(-rng.uniform(0, 1))  # from white to brown
        white = rng.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
        noise = fft.irfft(white * slope * _colour(hertz, 6, rng), size)[:length]
        if rng.random() < 0.2:  # mains hum, with its harmonics
            noise += 3 * noise.std() * hum(length, self.rate, 3, rng)
        return noise


def made_up_room(rate: int, reverb_seconds: float, direct_db: float, rng: np.random.Generator) -> np.ndarray:
    """An impulse, then noise that falls by 60 dB in `reverb_seconds` and holds `direct_db` less energy."""
    times = np.arange(int(min(reverb_seconds, _MAX_ROOM_SECONDS) * rate), dtype=np.float32) / rate
    tail = rng.standard_normal(len(times), np.float32) * 10 ** (-3 * times / np.float32(reverb_seconds))
    response = tail * np.float32(10 ** (-direct_db / 20) / np.linalg.norm(tail))
    response[0] = 1
    return response


def reverberate(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Convolve with an impulse response of unit energy, less the delay of its direct sound."""
    delay = int(np.argmax(np.abs(response) >= 0.5 * np.abs(response).max()))
    size = fft.next_fast_len(len(samples) + len(response), real=True)
    spectrum = fft.rfft(samples, size) * fft.rfft(response / (np.linalg.norm(response) or 1), size)
    return fft.irfft(spectrum, size)[delay : delay + len(samples)]


def telephone_band(samples: np.ndarray, rate: int) -> np.ndarray:
    """Keep 300 to 3,400 Hz, with a Butterworth filter that falls by 36 dB an octave on each side."""
    if not len(samples):
        return samples
    return sosfilt(butter(6, _TELEPHONE_BAND, "bandpass", fs=rate, output="sos"), samples).astype(np.float32)


def _narrow_band(hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The gains of a telephone line, of sampling at 8 kHz, or of some other lower rate."""
    low, high = [_TELEPHONE_BAND, (1.0, 3900.0), (1.0, 3900.0), (1.0, rng.uniform(4000, 7500))][rng.integers(4)]
    squared = np.square(np.square(hertz / np.float32(low)))
    return squared / (1 + squared) * np.clip((np.float32(high) - hertz) / np.float32(rng.uniform(100, 400)) + 0.5, 0, 1)


def _colour(hertz: np.ndarray, deviation_db: float, rng: np.random.Generator) -> np.ndarray:
    """The gains of a smooth random filter, whose knots lie closer at low frequencies."""
    knots = hertz[-1] * np.linspace(0, 1, 8) ** 2
    return np.interp(hertz, knots, 10 ** (rng.normal(0, deviation_db, len(knots)) / 20)).astype(np.float32)
