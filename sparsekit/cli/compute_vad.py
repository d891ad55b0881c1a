"""Mark voiced frames with 1 and the rest with 0, from the log energy in column 0.

e.g.: sparsekit compute-vad scp:data/train/feats.scp ark:vad.ark
"""

import logging

import numpy as np

from sparsekit.cli._options import Args, Parser, settings_from
from sparsekit.cli._streaming import map_features
from sparsekit.features.transforms import EnergyVad
from sparsekit.io.long_arrays import Rows

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.options_of(EnergyVad)
    parser.option("--omit-unvoiced-utts", False, "Write nothing for an utterance with no voiced frame")
    parser.positional("feats-rspecifier", "Features whose first column is log energy")
    parser.positional("vad-wspecifier", "Where the vectors go")


def run(args: Args) -> None:
    detector = settings_from(args, EnergyVad)

    def decide(key: str, features: Rows) -> np.ndarray | None:
        voiced = detector.voiced(features)
        if not voiced.any():
            log.warning("%s: no frame is voiced%s", key, "; omitted" if args.omit_unvoiced_utts else "")
        return voiced.astype(np.float32) if voiced.any() or not args.omit_unvoiced_utts else None

    map_features(args.feats_rspecifier, args.vad_wspecifier, decide)
