"""Split a data directory into background, enrol and test directories, and write the trials.

On full TIMIT the targets are paper 2's 160: the first ten men and ten women of each dialect region. Otherwise they
are every second speaker in byte order. Each enrols on their first utterances and is tried on everyone's others.

Where there is a utt2chapter, as in LibriSpeech, the targets are the speakers with several chapters. They enrol on one;
test/ and trials hold clips of the others, and test_same/ and trials_same hold further clips of that one.

e.g.: sparsekit make-speaker-trials data/all data/speaker
"""

import logging
from contextlib import ExitStack
from pathlib import Path

from sparsekit.cli._options import Args, Parser
from sparsekit.corpora.librispeech import CHAPTERS
from sparsekit.data.datadir import DataDir, replace_data_dir
from sparsekit.data.datadir_checks import load_data_dir
from sparsekit.data.leaks import check_speakers_share_no_audio
from sparsekit.data.splits import originals, voices
from sparsekit.io.trials import write_trials
from sparsekit.speaker.protocol import ENROLMENT_UTTERANCES, make_protocol, make_session_protocols

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    parser.option("--num-enrol", ENROLMENT_UTTERANCES, "Utterances that each target speaker enrols on", minimum=1)
    parser.positional("data-dir", "All the utterances")
    parser.positional("out-dir", "Gets background/, enrol/, test/ and trials")


def _without_copies(data: DataDir) -> DataDir:
    """A perturbed copy of a target would count as a background speaker, or as a stranger."""
    original, voice = originals(data), voices(data)
    keys = sorted((key for key, speaker in data.utt2spk.items() if voice[speaker] == speaker), key=len, reverse=True)
    kept = {original[key]: key for key in keys}.values()
    if len(kept) == len(original):
        return data
    log.info("Left out %d utterances that utt2uniq marks as copies", len(original) - len(kept))
    return data.subset(kept)


def run(args: Args) -> None:
    data, folder = load_data_dir(args.data_dir), Path(args.out_dir)
    data = _without_copies(data)
    check_speakers_share_no_audio(data)
    if CHAPTERS in data.tables:
        protocols = dict(zip(("", "_same"), make_session_protocols(data, args.num_enrol), strict=True))
    else:
        protocols = {"": make_protocol(data, args.num_enrol)}
    parts = protocols[""]._asdict() | {f"test{suffix}": protocol.test for suffix, protocol in protocols.items()}
    with ExitStack() as directories:  # all are checked before any is replaced
        for name, part in parts.items():
            part.write(directories.enter_context(replace_data_dir(folder / name, sources=[args.data_dir])))
            log.info("%s: %d utterances by %d speakers", name, len(part.utt2spk), len(part.spk2utt))
    for suffix, protocol in protocols.items():
        write_trials(str(folder.absolute() / f"trials{suffix}"), protocol.trials())
