"""Copy a data directory, giving it sparse features: feats.scp, cmvn.scp, utt2num_frames and frame_shift.

Needs no labels. The frames are those of compute-mfcc-feats: for `default`, under the options given here; for an
extractor, under those that it was trained with.

e.g.: sparsekit make-sparse-feats --config=conf/mfcc.conf default data/test data/test_sparse
"""

import logging
from collections.abc import Iterator

from sparsekit.cli._extractors import extractor_of
from sparsekit.cli._options import Args, Parser
from sparsekit.cli._streaming import Tally, progress
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.feature_dir import write_feature_dir
from sparsekit.data.frames import first_rate
from sparsekit.data.recordings import read_utterances
from sparsekit.encoder.extractor import OUTPUTS, OUTPUTS_HELP
from sparsekit.encoder.extractor_file import Extractor, default_output, read_extractor
from sparsekit.features.frontends import Mfcc
from sparsekit.io.long_arrays import Rows

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--output", "", f"{OUTPUTS_HELP}; by default projected, or for an extractor pasted", choices=OUTPUTS)
    parser.option("--nj", 1, "Utterances to compute side by side; the features are the same", minimum=1)
    parser.options_of(Mfcc)
    parser.tolerate_wave_options()
    parser.positional("model-file", "default, an extractor from train-sparse-extractor, or an encoder of your own")
    parser.positional("source-dir", "The data directory, which is not changed")
    parser.positional("target-dir", "The new directory, which also holds the archives")


def _features(data: DataDir, extractor: Extractor, output: str, num_threads: int) -> Iterator[tuple[str, Rows]]:
    rate, tally = extractor.front_end.sample_frequency, Tally()
    utterances = extractor.extract(lambda: read_utterances(data, rate), data.utt2spk, output, num_threads)
    for key, features in progress(utterances, len(data.utt2spk)):
        if len(features):
            tally.written, tally.dim = tally.written + 1, features.shape[1]
            yield key, features
        else:
            tally.skip(key, "is shorter than a frame")
    tally.check(str(data.path))


def run(args: Args) -> None:
    model, data = read_extractor(args.model_file), load_data_dir(args.source_dir)
    output = args.output or default_output(model)
    extractor = extractor_of(model, args.model_file, args, output, args.vtln_warp)
    rate = extractor.front_end.sample_frequency
    if (found := first_rate(data)) != rate:
        log.warning("The audio is at %d Hz, and is resampled to the extractor's %g Hz", found, rate)
    features = _features(data, extractor, output, args.nj)
    write_feature_dir(data, features, args.target_dir, frame_shift=extractor.front_end.shift / rate)
