"""Finding the speech in a clip, so that the quiet around a word changes nothing."""

import numpy as np

from sparsekit.data.datadir import DataDir, format_segment
from sparsekit.data.recordings import read_utterances
from sparsekit.data.timing import TIMING, TRIMMED, UNTIMED, timing_of
from sparsekit.encoder.model import Encoder
from sparsekit.encoder.speech import speech_span
from sparsekit.errors import SparsekitError
from sparsekit.features.resample import join_blocks

MAX_UNIT_SECONDS = 300  # a unit is scored whole


def check_unit_length(seconds: float, place: str) -> None:
    if seconds > MAX_UNIT_SECONDS:
        raise SparsekitError(
            f"{place} lasts {seconds:.0f} s, and the limit for one unit is {MAX_UNIT_SECONDS}; "
            "cut it into units with --segments, or search it with find-units"
        )


def trimmed(samples: np.ndarray, rate: int, encoder: Encoder) -> np.ndarray:
    return samples[slice(*speech_span(samples, rate, encoder))]


def trim_units(units: DataDir, encoder: Encoder) -> DataDir:
    """Give each unit that is a whole clip the times of its speech. Units with given times are left as they are."""
    rate, places = int(units.notes["sample_rate"]), units.segments
    clips = [key for key in places if timing_of(units, key) == UNTIMED]
    for key in clips:
        check_unit_length(places[key].end, f"{units.path}: {key}")
    result = units.subset(places)
    for key, blocks in read_utterances(units.subset(clips), rate):
        start, end = speech_span(join_blocks(blocks), rate, encoder)
        result.tables["segments"][key] = format_segment(
            places[key]._replace(start=start / rate, end=max(end, 1) / rate)
        )
        result.tables[TIMING][key] = TRIMMED
    return result
