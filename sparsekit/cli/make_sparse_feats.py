"""Copy a data directory, giving it sparse features: feats.scp, cmvn.scp, utt2num_frames and frame_shift.

Needs no labels. The frames are those of compute-mfcc-feats: for `default`, under the options given here; for an
extractor, under those that it was trained with.

e.g.: sparsekit make-sparse-feats --config=conf/mfcc.conf default data/test data/test_sparse
"""

import dataclasses
import logging
from collections.abc import Iterator

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import Tally, progress
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.feature_dir import write_feature_dir
from sparsekit.data.frames import first_rate
from sparsekit.data.recordings import read_utterances
from sparsekit.encoder.extractor import OUTPUTS, OUTPUTS_HELP, FrameExtractor
from sparsekit.encoder.extractor_file import Extractor, default_output, read_extractor
from sparsekit.encoder.model import Encoder
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.io.long_arrays import Rows

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--output", "", f"{OUTPUTS_HELP}; by default projected, or for an extractor pasted", choices=OUTPUTS)
    parser.options_of(Mfcc)
    parser.tolerate_wave_options()
    parser.positional("model-file", "default, an extractor from train-sparse-extractor, or an encoder of your own")
    parser.positional("source-dir", "The data directory, which is not changed")
    parser.positional("target-dir", "The new directory, which also holds the archives")


def _with_options(model: Extractor | Encoder, args: Args) -> Extractor:
    asked = settings_from(args, Mfcc)
    if isinstance(model, Encoder):
        return FrameExtractor(asked, model)
    for field in dataclasses.fields(Mfcc):
        if getattr(asked, field.name) not in (field.default, trained := getattr(model.front_end, field.name)):
            option = f"--{field.name.replace('_', '-')}"
            raise SparsekitError(f"{args.model_file}: was trained with {option}={trained}; leave that option out")
    return model


def _features(data: DataDir, extractor: Extractor, output: str) -> Iterator[tuple[str, Rows]]:
    rate, tally = extractor.front_end.sample_frequency, Tally()
    utterances = extractor.extract(lambda: read_utterances(data, rate), data.utt2spk, output)
    for key, features in progress(utterances, len(data.utt2spk)):
        if len(features):
            tally.written += 1
            yield key, features
        else:
            tally.skip(key, "is shorter than a frame")
    tally.check(str(data.path))


def run(args: Args) -> None:
    model, data = read_extractor(args.model_file), load_data_dir(args.source_dir)
    extractor = _with_options(model, args)
    rate = extractor.front_end.sample_frequency
    if (found := first_rate(data)) != rate:
        log.warning("The audio is at %d Hz, and is resampled to the extractor's %g Hz", found, rate)
    features = _features(data, extractor, args.output or default_output(model))
    write_feature_dir(data, features, args.target_dir, frame_shift=extractor.front_end.shift / rate)
