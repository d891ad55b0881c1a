"""Adapt the encoder's features to a data directory with Kaldi alignments or a CTM, by a linear discriminant.

The labels are an alignment directory (ali.*.gz and final.mdl; Kaldi must be on PATH), a table with a class number
for each frame, or a CTM, whose gaps are one more class. The front-end options are those of compute-mfcc-feats, so
your conf/mfcc.conf gives your frames.

e.g.: sparsekit train-sparse-extractor --config=conf/mfcc.conf data/train exp/tri1_ali exp/extractor.npz
"""

import logging
from collections.abc import Iterator

import numpy as np

from sparsekit.align.frame_labels import FrameLabels, read_frame_labels
from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import progress
from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.frames import first_rate
from sparsekit.data.recordings import read_utterances
from sparsekit.encoder.extractor import FrameExtractor
from sparsekit.encoder.extractor_file import read_encoder, write_extractor
from sparsekit.encoder.model import DEFAULT
from sparsekit.encoder.projection import Adaptation, adapt
from sparsekit.errors import SparsekitError
from sparsekit.features.frontends import Mfcc
from sparsekit.io.long_arrays import Rows
from sparsekit.io.spool import gather

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.options_of(Adaptation)
    parser.option("--encoder", DEFAULT, "The encoder to adapt, if it is one of your own")
    parser.option("--states-per-label", 3, "Equal parts of a CTM's label, each a class; try 8 for words", minimum=1)
    parser.option(
        "--max-frames", 3_600_000, "Add speakers, in random order, until this many frames are used", minimum=1
    )
    parser.option("--sample-frequency", 0.0, "Rate to work at, in Hz; 0 takes the first recording's", minimum=0)
    parser.options_of(Mfcc, skip=["sample_frequency"])
    parser.tolerate_wave_options()
    parser.positional("data-dir", "The training data")
    parser.positional("labels", "An alignment directory, an rspecifier or a CTM")
    parser.positional("model-file", "The extractor to write")


def _labelled_audio(
    data: DataDir, front_end: Mfcc, labels_of: FrameLabels, args: Args
) -> Iterator[tuple[Rows, np.ndarray]]:
    unlabelled, used, speakers = [], 0, list(data.spk2utt.values())
    order = np.random.default_rng(args.seed).permutation(len(speakers))
    for position, number in enumerate(progress(order, unit="spk")):
        if used >= args.max_frames:
            log.info("Reached --max-frames with %d of %d speakers", position, len(speakers))
            break
        for key, blocks in read_utterances(data.subset(speakers[number]), front_end.sample_frequency):
            samples = gather(blocks)
            count = front_end.num_frames(len(samples))
            if not count or (labels := labels_of(key, count)) is None:
                unlabelled.append(key)
                continue
            used += count
            yield samples, labels
    if not used:
        raise SparsekitError(
            f"{args.labels}: labels no utterance of {data.path}, such as {unlabelled[0]}; check its keys"
        )
    if unlabelled:
        shown = " ".join(sorted(unlabelled)[:10])
        log.warning(
            "%d utterances have no labels or no frames, and are left out; the first: %s", len(unlabelled), shown
        )


def run(args: Args) -> None:
    dim = args.num_ceps if "dim" not in args.given and args.num_ceps > args.dim else args.dim  # as for mfcc_hires.conf
    settings, encoder = settings_from(args, Adaptation, dim=dim), read_encoder(args.encoder)
    data = load_data_dir(args.data_dir)
    front_end = settings_from(args, Mfcc, sample_frequency=args.sample_frequency or float(first_rate(data)))
    labels_of = read_frame_labels(args.labels, data, front_end, args.states_per_label)
    adapted = adapt(
        FrameExtractor.unadapted(front_end, encoder),
        lambda: _labelled_audio(data, front_end, labels_of, args),
        settings,
    )
    write_extractor(args.model_file, adapted)
    log.info("Wrote an extractor of %d values", len(adapted.encoder.arrays["offset"]))
