"""Train the frame-level sparse extractor from a data directory, and Kaldi alignments or a CTM.

The labels are an alignment directory (ali.*.gz and final.mdl; Kaldi must be on PATH), a table with a class number
for each frame, or a CTM, whose gaps are one more class. The front-end options are those of compute-mfcc-feats, so
your conf/mfcc.conf gives your frames and your MFCC.

e.g.: sparsekit train-sparse-extractor --config=conf/mfcc.conf data/train exp/tri1_ali exp/extractor.npz
"""

import functools
import logging

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import progress
from sparsekit.corpora.frame_labels import FrameLabels, read_frame_labels
from sparsekit.corpora.frames import first_rate, read_frames
from sparsekit.errors import SparsekitError
from sparsekit.features.extractor import MfccAndBands, normalise_bands
from sparsekit.features.extractor_training import ExtractorTraining, train_extractor
from sparsekit.features.transforms import cmvn_stats
from sparsekit.io.datadir import DataDir
from sparsekit.io.datadir_checks import load_data_dir
from sparsekit.io.long_arrays import map_rows
from sparsekit.units.extractor_file import write_extractor

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.options_of(ExtractorTraining)
    parser.option("--states-per-label", 3, "Equal parts of a CTM's label, each a class; try 8 for words", minimum=1)
    parser.option(
        "--max-frames", 3_600_000, "Add speakers, in random order, until this many frames are held", minimum=1
    )
    parser.option("--sample-frequency", 0.0, "Rate to work at, in Hz; 0 takes the first recording's", minimum=0)
    parser.options_of(MfccAndBands, skip=["sample_frequency"])
    parser.tolerate_wave_options()
    parser.positional("data-dir", "The training data")
    parser.positional("labels", "An alignment directory, an rspecifier or a CTM")
    parser.positional("model-file", "The extractor to write")


def _labelled_bands(
    data: DataDir, front_end: MfccAndBands, labels_of: FrameLabels, args: Args
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    bands, labels, unlabelled, held = [], [], [], 0
    speakers = list(data.spk2utt.values())
    for position, number in enumerate(
        progress(np.random.default_rng(args.seed).permutation(len(speakers)), unit="spk")
    ):
        if held >= args.max_frames:
            log.info("Reached --max-frames with %d of %d speakers", position, len(speakers))
            break
        utterances = dict(read_frames(data.subset(speakers[number]), front_end.fbank))
        stats = np.sum([cmvn_stats(frames) for frames in utterances.values()], axis=0)
        for key, frames in utterances.items():
            found = labels_of(key, len(frames)) if len(frames) else None
            if found is None:
                unlabelled.append(key)
                continue
            bands.append(map_rows(functools.partial(normalise_bands, stats=stats), frames)[:])
            labels.append(found)
            held += len(frames)
    if not bands:
        raise SparsekitError(
            f"{args.labels}: labels no utterance of {data.path}, such as {unlabelled[0]}; check its keys"
        )
    if unlabelled:
        shown = " ".join(sorted(unlabelled)[:10])
        log.warning(
            "%d utterances have no labels or no frames, and are left out; the first: %s", len(unlabelled), shown
        )
    return bands, labels


def run(args: Args) -> None:
    settings = settings_from(args, ExtractorTraining)
    data = load_data_dir(args.data_dir)
    front_end = settings_from(args, MfccAndBands, sample_frequency=args.sample_frequency or float(first_rate(data)))
    labels_of = read_frame_labels(args.labels, data, front_end, args.states_per_label)
    extractor = train_extractor(front_end, *_labelled_bands(data, front_end, labels_of, args), settings)
    write_extractor(args.model_file, extractor)
    log.info("Wrote an extractor of %d MFCC and %d sparse values", front_end.num_ceps, extractor.dim("projected"))
