"""Copy a data directory's utterances as another channel would give them. The copy is stored losslessly.

telephone: 300 to 3,400 Hz, at 8 kHz. room: 0.5 s of reverberation. noise: white, at 15 dB.
phone: 0.25 s of reverberation, then that band, then white noise at 30 dB. Each utterance has its own made-up room.

e.g.: sparsekit degrade-data-dir --condition=phone data/test data/test_phone
"""

import zlib
from collections.abc import Iterator

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import progress
from sparsekit.codec.registry import LOSSLESS
from sparsekit.codec.stream import encode_blocks
from sparsekit.data.compressed_dir import write_compressed_dir
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.decode_pipe import installed_command
from sparsekit.data.recordings import read_utterances
from sparsekit.io.audio import FULL_SCALE, to_pcm16
from sparsekit.io.compressed_audio import CompressedAudio
from sparsekit.speaker.conditions import MISMATCHES
from sparsekit.speaker.speech import SAMPLE_RATE


def add_arguments(parser: Parser) -> None:
    parser.option("--condition", "phone", "The channel", choices=list(MISMATCHES))
    parser.option("--seed", 0, "Seed of the rooms and the noise, together with each utterance's key", minimum=0)
    parser.positional("source-dir", "The data directory")
    parser.positional("target-dir", "The new directory, with one recording an utterance")


def _unclipped(samples: np.ndarray) -> np.ndarray:
    return to_pcm16(samples / max(1, np.abs(samples).max(initial=0) / (FULL_SCALE - 1)))[:, None]


def run(args: Args) -> None:
    data, mismatch = load_data_dir(args.source_dir).without_features(), MISMATCHES[args.condition]

    def degraded() -> Iterator[tuple[str, CompressedAudio]]:
        for key, blocks in progress(read_utterances(data, SAMPLE_RATE), len(data.utt2spk)):
            pieces = mismatch.apply(blocks, np.random.default_rng([args.seed, zlib.crc32(key.encode())]))
            yield key, encode_blocks(map(_unclipped, pieces), mismatch.rate, 1, LOSSLESS)

    tables = {name: table for name, table in data.tables.items() if name.startswith(("utt2", "spk2", "text"))}
    tables["wav.scp"] = {key: data.table("wav.scp")[segment.recording] for key, segment in data.segments.items()}
    copy = DataDir(tables, data.notes | {"sample_rate": str(mismatch.rate)}, data.path)
    write_compressed_dir(copy, degraded(), args.target_dir, installed_command())
