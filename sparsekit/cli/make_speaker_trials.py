"""Split a data directory into background, enrol and test directories, and write the trials.

On full TIMIT the targets are paper 2's 160: the first ten men and ten women of each dialect region. Otherwise they
are every second speaker in byte order. Each enrols on their first utterances and is tried on everyone's others.

e.g.: sparsekit make-speaker-trials data/all data/speaker
"""

import logging
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.io.datadir import replace_data_dir
from sparsekit.io.datadir_checks import load_data_dir
from sparsekit.io.trials import write_trials
from sparsekit.speaker.protocol import ENROLMENT_UTTERANCES, make_protocol

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--num-enrol", ENROLMENT_UTTERANCES, "Utterances that each target speaker enrols on", minimum=1)
    parser.positional("data-dir", "All the utterances")
    parser.positional("out-dir", "Gets background/, enrol/, test/ and trials")


def run(args: Args) -> None:
    protocol = make_protocol(load_data_dir(args.data_dir), args.num_enrol)
    for name, part in protocol._asdict().items():
        with replace_data_dir(Path(args.out_dir, name), sources=[args.data_dir]) as folder:
            part.write(folder)
        log.info("%s: %d utterances by %d speakers", name, len(part.utt2spk), len(part.spk2utt))
    write_trials(str(Path(args.out_dir, "trials").absolute()), protocol.trials())
