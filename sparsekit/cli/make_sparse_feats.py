"""Copy a data directory, giving it sparse features: feats.scp, cmvn.scp, utt2num_frames and frame_shift.

Needs no labels. The frames are those of compute-mfcc-feats: for `default`, under the options given here; for an
extractor, under those that it was trained with.

e.g.: sparsekit make-sparse-feats --config=conf/mfcc.conf default data/test data/test_sparse
"""

import dataclasses
import logging
from pathlib import Path

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import Tally, progress
from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.frames import first_rate
from sparsekit.data.recordings import read_utterances
from sparsekit.encoder.extractor import OUTPUTS, OUTPUTS_HELP, FrameExtractor
from sparsekit.encoder.extractor_file import Extractor, read_extractor
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.features.transforms import cmvn_stats
from sparsekit.io.text import read_map
from sparsekit.io.writer import TableWriter

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--output", "", f"{OUTPUTS_HELP}; left out: projected, or pasted for version 1", choices=OUTPUTS)
    parser.options_of(Mfcc)
    parser.tolerate_wave_options()
    parser.positional("model-file", "default, an extractor from train-sparse-extractor, or an encoder of your own")
    parser.positional("source-dir", "The data directory, which is not changed")
    parser.positional("target-dir", "The new directory, which also holds the archives")


def _extractor(args: Args) -> Extractor:
    model, asked = read_extractor(args.model_file), settings_from(args, Mfcc)
    if isinstance(model, Encoder):
        return FrameExtractor(asked, model)
    for field in dataclasses.fields(Mfcc):
        if getattr(asked, field.name) not in (field.default, trained := getattr(model.front_end, field.name)):
            option = f"--{field.name.replace('_', '-')}"
            raise SparsekitError(f"{args.model_file}: was trained with {option}={trained}; leave that option out")
    return model


def _write_archives(data: DataDir, extractor: Extractor, output: str, folder: Path, target: Path) -> dict[str, str]:
    """Returns the number of frames of each utterance that has any."""
    rate = extractor.front_end.sample_frequency
    utterances = extractor.extract(lambda: read_utterances(data, rate), data.utt2spk, output)
    tally, counts = Tally(), {}
    sums: dict[str, np.ndarray] = {}
    with TableWriter.indexed(folder / "feats.ark", folder / "feats.scp", final_folder=target) as writer:
        for key, features in progress(utterances, len(data.utt2spk)):
            if not len(features):
                tally.skip(key, "is shorter than a frame")
                continue
            writer[key], counts[key] = features, str(len(features))
            sums[data.utt2spk[key]] = sums.get(data.utt2spk[key], 0) + cmvn_stats(features)
            tally.written += 1
        tally.check(str(data.path))
    with TableWriter.indexed(folder / "cmvn.ark", folder / "cmvn.scp", final_folder=target) as writer:
        for speaker in sorted(sums):
            writer[speaker] = sums[speaker]
    return counts


def run(args: Args) -> None:
    extractor, data = _extractor(args), load_data_dir(args.source_dir)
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
