"""Who is background, who enrols on what, and which trials are scored."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparsekit.corpora.librispeech import CHAPTERS
from sparsekit.data.datadir import DataDir, format_segment
from sparsekit.errors import SparsekitError
from sparsekit.io.trials import Pair

log = logging.getLogger(__name__)

ENROLMENT_UTTERANCES = 8
PAPER_TARGETS, PAPER_TARGETS_PER_GROUP = 160, 10
ENROLMENT_SECONDS, TEST_SECONDS = 5.0, 4.0
SAME_SESSION_TESTS, CROSS_SESSION_TESTS = 10, 12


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


def make_session_protocols(data: DataDir, num_enrol: int = ENROLMENT_UTTERANCES) -> tuple[Protocol, Protocol]:
    """The protocols across and within sessions, which differ only in their tests.

    Speakers with several chapters are targets, and enrol on the first 5 s of utterances of their largest chapter.
    Tests are the first 4 s of utterances spread over the other chapters, or of the next in that one.
    Shorter utterances are passed over.
    """
    chapter_of, durations = data.table(CHAPTERS), data.table("utt2dur")
    if missing := data.utt2spk.keys() - (chapter_of.keys() & durations.keys()):
        raise SparsekitError(f"{data.path}: {CHAPTERS} or utt2dur lacks {min(missing)}; give every utterance a line")

    def lasting(keys: list[str], seconds: float) -> list[str]:
        return [key for key in keys if float(durations[key]) >= seconds]

    background, enrol, same, cross = (list[str]() for _ in range(4))
    for keys in data.spk2utt.values():
        largest = Counter(chapter_of[key] for key in keys).most_common(1)[0][0]
        own = [key for key in keys if chapter_of[key] == largest]
        chosen = lasting(own, ENROLMENT_SECONDS)[:num_enrol]
        others = lasting([key for key in keys if chapter_of[key] != largest], TEST_SECONDS)
        if chosen and others:
            enrol += chosen
            same += [key for key in lasting(own, TEST_SECONDS) if key not in chosen][:SAME_SESSION_TESTS]
            cross += evenly_spread(others, CROSS_SESSION_TESTS)
        else:
            background += keys
    if len({data.utt2spk[key] for key in enrol}) < 2 or not same or not background:
        raise SparsekitError(
            f"{data.path}: the protocol across sessions needs two speakers with several chapters and over {num_enrol} "
            "utterances of 5 s, and a background speaker with one chapter; add some, or lower --num-enrol"
        )
    shared = data.subset(background), _beginnings(data, enrol, ENROLMENT_SECONDS)
    across, within = (Protocol(*shared, _beginnings(data, keys, TEST_SECONDS)) for keys in (cross, same))
    return across, within


def evenly_spread(keys: Sequence[str], most: int) -> list[str]:
    """Keys at even steps from the first to the last, which reaches each of a speaker's sessions."""
    return [keys[at] for at in np.linspace(0, len(keys) - 1, min(most, len(keys))).round().astype(int)]


def _beginnings(data: DataDir, keys: list[str], seconds: float) -> DataDir:
    chosen = data.subset(keys).without_features()
    segments = {key: format_segment(part._replace(end=part.start + seconds)) for key, part in chosen.segments.items()}
    tables = chosen.tables | {"segments": segments, "utt2dur": dict.fromkeys(segments, f"{seconds:g}")}
    tables.pop("text", None)  # of the whole utterances
    return replace(chosen, tables=tables, annotations=None)
