"""Adding noise to speech."""

from collections.abc import Sequence

import numpy as np

from sparsekit.io.long_arrays import Rows, lazily, map_rows, row_blocks


def _power(samples: Rows) -> float:
    energy = sum(float(np.einsum("n,n->", block, block, dtype=np.float64)) for block in row_blocks(samples))
    return energy / max(len(samples), 1)


def at_unit_power(samples: Rows) -> Rows:
    deviation = np.float32(np.sqrt(_power(samples)) or 1)
    return map_rows(lambda block: block / deviation, samples)


def excerpt(noise: Rows, length: int, rng: np.random.Generator) -> Rows:
    """A stretch from a random offset, going round to the start as often as needed."""
    offset = int(rng.integers(len(noise)))

    def read(start: int, stop: int) -> np.ndarray:
        first = (offset + start) % len(noise)
        head = noise[first : first + stop - start]
        rest = stop - start - len(head)
        return np.concatenate([head, np.resize(noise[:rest], rest)])

    return lazily(length, read)


def babble(talkers: Sequence[Rows], length: int, rng: np.random.Generator) -> Rows:
    """The sum of these recordings, each from a random offset."""
    return map_rows(lambda *parts: sum(parts[1:], parts[0]), *(excerpt(talker, length, rng) for talker in talkers))


def add_noise(speech: Rows, noise: Rows, snr: float) -> Rows:
    """Mix at `snr` dB, both powers taken over the whole recording. Nothing is clipped."""
    gain = np.float32(np.sqrt(_power(speech) / ((_power(noise) or 1) * 10 ** (snr / 10))))
    return map_rows(lambda clean, added: clean + added * gain, speech, noise)
