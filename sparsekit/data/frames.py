"""A data directory's frames, streamed."""

from collections.abc import Iterator

from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import open_recording, read_utterances
from sparsekit.errors import located
from sparsekit.features.frontends import FrontEnd
from sparsekit.io.long_arrays import Rows


def read_frames(data: DataDir, front_end: FrontEnd) -> Iterator[tuple[str, Rows]]:
    """Stream each utterance's features in byte order. No long recording is held in memory."""
    return front_end.compute_many(read_utterances(data, front_end.sample_frequency))


def first_rate(data: DataDir) -> int:
    """The sample rate of the first utterance's recording."""
    recording = data.segments[min(data.utt2spk)].recording
    with located(f"{data.path}/wav.scp: {recording}"):
        return open_recording(data.table("wav.scp")[recording]).rate
