"""What pretraining reads: the speech of several data directories, dealt into shards, and noises and rooms."""

from collections.abc import Iterator, Sequence

import numpy as np

from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import mono_samples, read_utterances, read_waves
from sparsekit.encoder.inputs import RATE
from sparsekit.encoder.shards import Transcript
from sparsekit.encoder.teacher import without_quiet_ends
from sparsekit.errors import SparsekitError, located
from sparsekit.features.resample import join_blocks

SHARD_UTTERANCES = 250


class PretrainingCorpus:
    """Each shard is a random sample of all the directories, so any few shards make a smaller experiment."""

    def __init__(self, directories: Sequence[DataDir]) -> None:
        self._directories = directories
        utterances = [(number, key) for number, data in enumerate(directories) for key in sorted(data.utt2spk)]
        self._utterances = [utterances[at] for at in np.random.default_rng(0).permutation(len(utterances))]
        self.num_shards = max(1, len(utterances) // SHARD_UTTERANCES)

    def utterances(self, shard: int) -> Iterator[tuple[np.ndarray, Transcript]]:
        """The speech of a shard, counted from 1, without its quiet ends."""
        chosen = self._utterances[shard - 1 :: self.num_shards]
        for number, data in enumerate(self._directories):
            texts, languages = data.tables.get("text", {}), data.tables.get("utt2lang", {})
            for key, blocks in read_utterances(data.subset(key for source, key in chosen if source == number), RATE):
                if len(speech := without_quiet_ends(join_blocks(blocks))):
                    yield speech, Transcript(texts.get(key, ""), languages.get(key, ""))


def read_sounds(rspecifier: str) -> list[np.ndarray]:
    """The noises or impulse responses of a table, which may be left empty, at the encoder's rate."""
    sounds = []
    for key, audio in read_waves(rspecifier) if rspecifier else ():
        with located(f"{rspecifier}: {key}"):
            sounds.append(mono_samples(audio, RATE, 0)[:])
            if not sounds[-1].any():
                raise SparsekitError("is silent; remove its entry")
    return sounds
