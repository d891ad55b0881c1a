"""Reading one recording of a corpus whole."""

import numpy as np

from sparsekit.data.recordings import mono_blocks, open_recording
from sparsekit.features.resample import join_blocks


def read_mono(rxfilename: str, rate: float) -> np.ndarray:
    """Read a recording's first channel, resampled if need be.

    Parameters
    ----------
    rxfilename : str
        An audio file, a `.drt` file, or any other value of a `wav.scp`, such as a command that ends in `|`.
    rate : float
        The sample rate to return, in hertz.

    Returns
    -------
    ndarray of shape (samples,)
        float32 on Kaldi's 16-bit scale, where full scale is 32768.

    Examples
    --------
    >>> samples = read_mono("speech.flac", 16000)
    """
    return join_blocks(mono_blocks(open_recording(rxfilename), rate))
