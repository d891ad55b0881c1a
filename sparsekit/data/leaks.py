"""The same audio under two speakers, which speaker folds would put on both sides."""

import hashlib
import os
from collections import Counter
from collections.abc import Hashable

from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import file_and_channel
from sparsekit.errors import SparsekitError
from sparsekit.io.streams import open_file

_HEAD_BYTES = 1 << 16


def _sources(values: set[str]) -> dict[str, Hashable]:
    """For each `wav.scp` value, what it shares with the values of the same audio: a file's content, or a command."""
    sizes = {value: os.path.getsize(value) for value in values if os.path.isfile(value)}
    sources: dict[str, Hashable] = {value: sizes.get(value, " ".join(value.split())) for value in values}
    for whole in (False, True):  # read only the files that still look alike, and at first only their start
        counts = Counter(sources.values())
        for path in (path for path in sizes if counts[sources[path]] > 1):
            with open_file(path) as stream:
                digest = hashlib.file_digest(stream, "sha256") if whole else hashlib.sha256(stream.read(_HEAD_BYTES))
            sources[path] = sizes[path], digest.digest()
    return sources


def check_speakers_share_no_audio(data: DataDir) -> None:
    """Speakers may share a recording, as in a meeting, but not the same stretch of one channel."""
    waves = data.tables.get("wav.scp")
    if not waves:
        return
    sources, owners = _sources(set(waves.values())), dict[Hashable, str]()
    for key, (recording, start, end, channel) in data.segments.items():
        side = file_and_channel(data, recording)[1] if channel is None else channel
        first = owners.setdefault((sources[waves[recording]], side or 0, start, end), key)
        if data.utt2spk[first] != data.utt2spk[key]:
            raise SparsekitError(
                f"{data.path}/wav.scp: {first} of {data.utt2spk[first]} and {key} of {data.utt2spk[key]} are the same "
                f"audio ({waves[recording]}), so a test would hear what was trained on; keep only one of them"
            )
