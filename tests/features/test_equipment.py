"""The augmenter's faults of equipment."""

import numpy as np
import pytest
from scipy.signal import correlate

from sparsekit.features.equipment import FAULTS, through_mp3
from tests.speaker.voices import RATE, voice


@pytest.mark.parametrize("fault", dict.fromkeys(FAULTS), ids=lambda fault: fault.__name__)
def test_each_fault_changes_the_sound_and_keeps_its_timing(fault):
    spoken = voice(150, 0)
    most_delay = int(0.15 * RATE) if fault is through_mp3 else 0

    for seed in range(5):
        copy = fault(spoken, RATE, np.random.default_rng(seed))

        products = correlate(copy - copy.mean(), spoken)[len(spoken) - 1 :][: 1 + most_delay]
        assert copy.shape == spoken.shape
        assert 0.2 < products.max() / (len(spoken) * copy.std() * spoken.std()) < 1
