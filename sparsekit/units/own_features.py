"""A user's own features, laid on each recording's time axis so that units can be cut from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsekit.data.datadir import Segment, parse_segment
from sparsekit.errors import SparsekitError
from sparsekit.io.long_arrays import Rows
from sparsekit.io.objects import read_features
from sparsekit.io.tables import RandomAccessTable
from sparsekit.units.dataset import Dataset

_SLACK_SECONDS, _SLACK_SHARE = 0.06, 0.05


class OwnFeatures(NamedTuple):
    """An scp file, and the seconds between its frames."""

    script: str
    shift: float


def own_feature_reader(dataset: Dataset, script: str, shift: float) -> Callable[[int, int], Rows]:
    """A function from a recording and its number of samples to its features.

    The scp may be keyed by recording, or by the utterances that the units were cut from.
    """
    table, dims = RandomAccessTable(f"scp:{script}", read_features), set()
    utterances: dict[tuple[str, int | None], dict[str, Segment]] = {}
    for unit, value in dataset.data.tables.get("utt2source", {}).items():
        key, _, place = value.partition(" ")
        segment = parse_segment(place, f"{dataset.data.path}/utt2source: {unit}")
        utterances.setdefault((segment.recording, segment.channel), {})[key] = segment

    def checked(key: str, features: Rows, seconds: float) -> Rows:
        if not len(features) or abs(len(features) * shift - seconds) > _SLACK_SECONDS + _SLACK_SHARE * seconds + shift:
            raise SparsekitError(
                f"{script}: {key} has {len(features)} frames for {seconds:.2f} s, which is not one every {shift:g} s; "
                f"give the shift, as in --feats NAME={script}:0.02"
            )
        dims.add(features.shape[1])
        if len(dims) > 1:
            raise SparsekitError(
                f"{script}: has entries of {min(dims)} and {max(dims)} values ({key}); make them alike"
            )
        return features

    def read(recording: int, num_samples: int) -> Rows:
        name, start, end, channel = dataset.sources[recording]
        parts = utterances.get((name, channel), {})
        if end == -1:
            return of_recording(name, parts, num_samples / dataset.rate)
        whole = of_recording(name, parts, max((part.end for part in parts.values()), default=end))  # a trimmed clip's
        return whole[min(round(start / shift), len(whole) - 1) : round(end / shift) + 1]

    def of_recording(name: str, parts: dict[str, Segment], seconds: float) -> Rows:
        if name not in parts and (whole := table.get(name)) is not None:
            return checked(name, whole, seconds)
        pieces = [
            (round(segment.start / shift), checked(key, table[key], segment.end - segment.start)[:])
            for key, segment in sorted(parts.items(), key=lambda entry: entry[1].start)
        ]
        return _laid_out(pieces or [(0, table[name][:])])

    return read


def _laid_out(pieces: list[tuple[int, np.ndarray]]) -> np.ndarray:
    """Put each piece at its first frame. A gap repeats the frame before it."""
    result = np.tile(pieces[0][1][0], (max(first + len(frames) for first, frames in pieces), 1))
    for (first, frames), following in zip(pieces, [*(first for first, _ in pieces[1:]), len(result)], strict=True):
        result[first + len(frames) : following] = frames[-1]
        result[first : first + len(frames)] = frames
    return result
