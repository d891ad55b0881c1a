"""The labels of a data directory's frames, from Kaldi's alignments or a CTM."""

import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sparsekit.corpora.layouts import measure_audio
from sparsekit.corpora.units import cut_units
from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.features.frame_labels import label_frames
from sparsekit.features.framing import Framing
from sparsekit.io.labels import read_ctm
from sparsekit.io.objects import read_vector
from sparsekit.io.specifiers import is_table
from sparsekit.io.tables import read_table

_CHAIN_FRAMES = 3  # a chain model labels every third frame

# From an utterance and its number of frames to a label for each; None where it has no labels.
FrameLabels = Callable[[str, int], np.ndarray | None]


def read_frame_labels(source: str, data: DataDir, framing: Framing, states: int) -> FrameLabels:
    """`source` is a table of integer vectors, a Kaldi alignment directory, or a CTM."""
    if is_table(source):
        return _aligned_labels(source, source)
    if Path(source).is_dir():
        return _aligned_labels(_pdf_rspecifier(Path(source)), source)
    return _timed_labels(source, data, framing, states)


def _pdf_rspecifier(folder: Path) -> str:
    alignments = sorted(folder.absolute().glob("ali.*.gz"))
    if not alignments or not (folder / "final.mdl").is_file():
        raise SparsekitError(f"{folder}: lacks ali.*.gz or final.mdl; name a folder that steps/align_si.sh made")
    if not shutil.which("ali-to-pdf"):
        raise SparsekitError(f"{folder}: reading it needs Kaldi's ali-to-pdf; put Kaldi on PATH, or give a CTM")
    # As an argument, not through a shell pipe: Kaldi then fails if gzip does.
    unpacked = f"ark:{shlex.join(['gzip', '-dc', *map(str, alignments)])} |"
    command = ["ali-to-pdf", "--print-args=false", str(folder.absolute() / "final.mdl"), unpacked, "ark:-"]
    return f"ark:{shlex.join(command)} |"


def _aligned_labels(rspecifier: str, name: str) -> FrameLabels:
    alignments = dict(read_table(rspecifier, read_vector))

    def labels(key: str, count: int) -> np.ndarray | None:
        found = alignments.get(key)
        if found is not None and len(found) != count and abs(len(found) - count / _CHAIN_FRAMES) < 1 and len(found):
            found = found.take((np.arange(count) + 1) // _CHAIN_FRAMES, mode="clip")
        if found is not None and len(found) != count:
            raise SparsekitError(
                f"{name}: {key} has {len(found)} labels, but its audio has {count} frames; "
                "pass the --config of the features that were aligned"
            )
        if found is not None and not (found == np.round(found)).all():
            raise SparsekitError(f"{name}: {key} does not hold whole numbers; give a class number for each frame")
        return found

    return labels


def _timed_labels(path: str, data: DataDir, framing: Framing, states: int) -> FrameLabels:
    units = cut_units(measure_audio(data, round(framing.sample_frequency))[0], read_ctm(path), "all", 0)
    names, utterances = units.tables["text"], data.segments
    numbers = {name: number for number, name in enumerate(sorted(set(names.values())))}
    spans: dict[str, list[tuple[float, float, int]]] = {}
    for unit, place in units.segments.items():
        key = unit.rpartition("-")[0]
        origin = utterances[key].start
        spans.setdefault(key, []).append((place.start - origin, place.end - origin, numbers[names[unit]]))
    return lambda key, count: label_frames(spans[key], count, framing, states) if key in spans else None
