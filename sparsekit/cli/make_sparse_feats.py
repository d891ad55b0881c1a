"""Copy a data directory, giving it sparse features: feats.scp, cmvn.scp, utt2num_frames and frame_shift.

Needs no labels. The frames are those of compute-mfcc-feats under the options that the extractor was trained with.
Bands are normalised over each speaker's utterances, so keep speakers whole when you split the work.

e.g.: sparsekit make-sparse-feats exp/extractor.npz data/test data/test_sparse
"""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.corpora.frames import first_rate, read_frames, speaker_stats
from sparsekit.features.extractor import OUTPUTS, FrameExtractor
from sparsekit.features.transforms import cmvn_stats
from sparsekit.io.datadir import DataDir, replace_data_dir
from sparsekit.io.datadir_checks import load_data_dir
from sparsekit.io.spool import gather
from sparsekit.io.text import read_map
from sparsekit.io.writer import TableWriter
from sparsekit.units.extractor_file import read_extractor

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    outputs = "MFCC and the projected code side by side, the projected code alone, or the raw sparse code"
    parser.option("--output", OUTPUTS[0], outputs, choices=OUTPUTS)
    parser.positional("model-file", "The extractor, from train-sparse-extractor")
    parser.positional("source-dir", "The data directory, which is not changed")
    parser.positional("target-dir", "The new directory, which also holds the archives")


def _summed(blocks: Iterable[np.ndarray], stats: np.ndarray) -> Iterator[np.ndarray]:
    for block in blocks:
        stats += cmvn_stats(block)
        yield block


def _write_archives(
    data: DataDir, extractor: FrameExtractor, output: str, folder: Path, target: Path
) -> dict[str, str]:
    """Returns the number of frames of each utterance that has any."""
    band_stats = speaker_stats(data, extractor.front_end.fbank)
    tally, counts = Tally(), {}
    sums: dict[str, np.ndarray] = {}
    with TableWriter.indexed(folder / "feats.ark", folder / "feats.scp", final_folder=target) as writer:
        for key, frames in progress(read_frames(data, extractor.front_end), len(data.utt2spk)):
            if not len(frames):
                tally.skip(key, "is shorter than a frame")
                continue
            speaker = data.utt2spk[key]
            stats = sums.setdefault(speaker, np.zeros((2, extractor.dim(output) + 1)))
            writer[key] = gather(_summed(extractor.blocks(frames, band_stats[speaker], output), stats))
            counts[key] = str(len(frames))
            tally.written += 1
        tally.check(str(data.path))
    with TableWriter.indexed(folder / "cmvn.ark", folder / "cmvn.scp", final_folder=target) as writer:
        for speaker in sorted(sums):
            writer[speaker] = sums[speaker]
    return counts


def run(args: Args) -> None:
    extractor, data = read_extractor(args.model_file), load_data_dir(args.source_dir)
    rate = extractor.front_end.sample_frequency
    if (found := first_rate(data)) != rate:
        log.warning("The audio is at %d Hz, and is resampled to the extractor's %g Hz", found, rate)
    sources = [args.source_dir, args.model_file, *data.files()]
    with replace_data_dir(args.target_dir, sources=sources) as folder:
        counts = _write_archives(data, extractor, args.output, folder, Path(args.target_dir).resolve())
        made = data.subset(counts).without_features()
        made.tables["utt2num_frames"] = counts
        made.notes["frame_shift"] = f"{extractor.front_end.shift / rate:g}"
        made.tables |= {name: read_map(folder / name) for name in ("feats.scp", "cmvn.scp")}
        made.write(folder)
