"""A copy of a data directory with features of its own."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.features.transforms import cmvn_stats
from sparsekit.io.long_arrays import Rows
from sparsekit.io.streams import PathLike
from sparsekit.io.text import read_map
from sparsekit.io.writer import TableWriter


def write_feature_dir(
    data: DataDir, features: Iterable[tuple[str, Rows]], target: PathLike, *, frame_shift: float
) -> None:
    """Copy a data directory, giving it `feats.scp`, `cmvn.scp`, `utt2num_frames`, `frame_shift` and the archives.

    Parameters
    ----------
    data : DataDir
    features : iterable of (utterance, matrix of shape (frames, values))
        They are streamed. An utterance that is not among them is left out of the copy.
    target : path
        A directory that is new, empty or made by sparsekit. It appears only when it is complete.
    frame_shift : float
        In seconds.

    Examples
    --------
    >>> write_feature_dir(DataDir.read("data/train"), read_table("ark:feats.ark"), "data/new", frame_shift=0.01)
    """
    counts, sums = dict[str, str](), dict[str, np.ndarray]()
    final = Path(target).resolve()
    with replace_data_dir(target, sources=[data.path]) as folder:
        with TableWriter.indexed(folder / "feats.ark", folder / "feats.scp", final_folder=final) as writer:
            for key, frames in features:
                writer[key], counts[key] = frames, str(len(frames))
                sums[data.utt2spk[key]] = sums.get(data.utt2spk[key], 0) + cmvn_stats(frames)
        with TableWriter.indexed(folder / "cmvn.ark", folder / "cmvn.scp", final_folder=final) as writer:
            for speaker in sorted(sums):
                writer[speaker] = sums[speaker]
        made = data.subset(counts).without_features()
        made.tables |= {name: read_map(folder / name) for name in ("feats.scp", "cmvn.scp")}
        made.tables["utt2num_frames"], made.notes["frame_shift"] = counts, f"{frame_shift:g}"
        made.write(folder)
