"""Copy a data directory with white noise added to each recording. The copy is stored losslessly.

e.g.: sparsekit add-white-noise --snr=10 data/test data/test_noisy
"""

import zlib
from collections.abc import Iterator

import numpy as np

from sparsekit.cli._compression import open_recordings
from sparsekit.cli._options import Args, Parser
from sparsekit.codec.registry import LOSSLESS
from sparsekit.codec.stream import encode_blocks
from sparsekit.data.compressed_dir import write_compressed_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.decode_pipe import installed_command
from sparsekit.errors import SparsekitError, located
from sparsekit.io.audio import fit_for_pcm16, to_pcm16
from sparsekit.io.compressed_audio import CompressedAudio

_MAX_DECIBELS = 100


def add_arguments(parser: Parser) -> None:
    parser.option("--snr", 10.0, "The recording's power over the noise's, in dB")
    parser.option("--seed", 0, "Seed of the noise, together with each recording's key", minimum=0)
    parser.positional("source-dir", "The data directory")
    parser.positional("target-dir", "The new directory")


def run(args: Args) -> None:
    if abs(args.snr) > _MAX_DECIBELS:
        raise SparsekitError(f"--snr={args.snr:g} is beyond 16-bit audio; stay within +-{_MAX_DECIBELS} dB")
    data = load_data_dir(args.source_dir)

    def noisy_recordings() -> Iterator[tuple[str, CompressedAudio]]:
        for key, audio in open_recordings(data):
            with located(f"{data.path}/wav.scp: {key}"):
                fit_for_pcm16(audio)
            energy = sum(np.square(block, dtype=np.float64).sum() for block in audio.blocks())
            deviation = np.sqrt(energy / max(audio.length * audio.channels, 1) / 10 ** (args.snr / 10))
            rng = np.random.default_rng([args.seed, zlib.crc32(key.encode())])
            blocks = (to_pcm16(block + rng.normal(0, deviation, block.shape)) for block in audio.blocks())
            yield key, encode_blocks(blocks, audio.rate, audio.channels, LOSSLESS)

    write_compressed_dir(data, noisy_recordings(), args.target_dir, installed_command())
