"""Who is background, who enrols on what, and which trials are scored."""

import logging
from collections import defaultdict
from typing import NamedTuple

from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError
from sparsekit.io.trials import Pair

log = logging.getLogger(__name__)

ENROLMENT_UTTERANCES = 8
PAPER_TARGETS, PAPER_TARGETS_PER_GROUP = 160, 10


class Protocol(NamedTuple):
    background: DataDir
    enrol: DataDir
    test: DataDir

    def trials(self) -> dict[Pair, bool]:
        """Every enrolled speaker against every test utterance."""
        speakers = list(self.enrol.spk2utt)
        tests = sorted(self.test.utt2spk.items())
        return {(speaker, key): speaker == owner for key, owner in tests for speaker in speakers}


def choose_targets(data: DataDir) -> list[str]:
    """Paper 2's first ten men and ten women of each dialect region; in a smaller corpus, every second speaker."""
    speakers = list(data.spk2utt)
    if all(data.tables.get(name, {}).keys() >= set(speakers) for name in ("spk2region", "spk2gender")):
        groups = defaultdict(list)
        for speaker in speakers:
            groups[data.tables["spk2region"][speaker], data.tables["spk2gender"][speaker]].append(speaker)
        chosen = sorted(speaker for group in groups.values() for speaker in group[:PAPER_TARGETS_PER_GROUP])
        if len(chosen) == PAPER_TARGETS < len(speakers) or len(speakers) >= 2 * max(PAPER_TARGETS, len(chosen)):
            log.info("The targets are the first ten men and women of each region: %d (paper 2 has 160)", len(chosen))
            return chosen
    return speakers[1::2]


def make_protocol(data: DataDir, num_enrol: int = ENROLMENT_UTTERANCES) -> Protocol:
    """Targets enrol on their first utterances in byte order and test on the rest; all others are background."""
    spk2utt = data.spk2utt
    targets = {speaker: spk2utt.pop(speaker) for speaker in choose_targets(data)}
    if len(targets) < 2:
        found = len(spk2utt) + len(targets)
        raise SparsekitError(f"{data.path}: has {found} speakers; two targets and their background need 4 or more")
    untested = [speaker for speaker, keys in targets.items() if len(keys) <= num_enrol]
    if len(untested) == len(targets):
        most = max(map(len, targets.values()))
        raise SparsekitError(
            f"{data.path}: no target speaker has over {most} utterances, so enrolling on {num_enrol} leaves none "
            "to test; lower --num-enrol or add utterances"
        )
    if untested:
        log.warning("%d speakers enrol on all they said, and are not tested: %s", len(untested), " ".join(untested))
    return Protocol(
        data.subset(key for keys in spk2utt.values() for key in keys),
        data.subset(key for keys in targets.values() for key in keys[:num_enrol]),
        data.subset(key for keys in targets.values() for key in keys[num_enrol:]),
    )
