"""Which utterances test in which fold."""

import logging
from collections import Counter

import numpy as np

from sparsekit.data.datadir import DataDir
from sparsekit.data.datadir_checks import speaker_id
from sparsekit.errors import SparsekitError

log = logging.getLogger(__name__)

NEVER_TESTED = 0
SPEAKER_FOLDS, STRATIFIED_FOLDS = 4, 5
MOST_FOLDS = 999


def speaker_folds(data: DataDir) -> dict[str, int]:
    """Each utterance's fold, from 1: the sorted speakers are dealt out in turn. TIMIT's sort by region first."""
    regions = data.tables.get("spk2region", {})
    speakers = sorted(data.spk2utt, key=lambda speaker: (regions.get(speaker, ""), speaker))
    folds = {speaker: position % SPEAKER_FOLDS + 1 for position, speaker in enumerate(speakers)}
    return {key: folds[speaker] for key, speaker in data.utt2spk.items()}


def stratified_folds(data: DataDir, seed: int) -> dict[str, int]:
    """Each class's tokens are shuffled and dealt out in turn, so speakers are on both sides."""
    keys = sorted(data.utt2spk)
    dealt = sorted(
        (keys[index] for index in np.random.default_rng(seed).permutation(len(keys))),
        key=data.tables["text"].__getitem__,
    )
    return {key: position % STRATIFIED_FOLDS + 1 for position, key in enumerate(dealt)}


def has_official_split(data: DataDir) -> bool:
    return {"train", "test"} <= set(data.tables.get("utt2part", {}).values())


def names_no_speakers(data: DataDir) -> bool:
    """Whether each utterance or recording is its own speaker, which is Kaldi's way of not knowing them."""
    return all(
        data.utt2spk[key] in (key, place.recording, speaker_id(place.recording)) for key, place in data.segments.items()
    )


def read_folds(data: DataDir) -> dict[str, int]:
    """The fold that `utt2fold` gives each utterance."""
    for key, fold in data.table("utt2fold").items():
        if not (fold.isdecimal() and int(fold) <= MOST_FOLDS):
            raise SparsekitError(f"{data.path}: the fold of {key} is '{fold}'; number the folds from 1 to {MOST_FOLDS}")
    return {key: int(fold) for key, fold in data.tables["utt2fold"].items()}


def _given_folds(data: DataDir) -> dict[str, int]:
    folds = read_folds(data)
    counts = Counter(folds.values())
    if len(counts) < 2:
        raise SparsekitError(f"{data.path}: all units are in fold {min(counts)}; give two folds or more in utt2fold")
    log.info("Using the folds of utt2fold")
    if counts[NEVER_TESTED]:
        log.warning(
            "The %d units of fold 0 only train; to test them too, number the folds from 1", counts[NEVER_TESTED]
        )
    return folds


def assign_folds(data: DataDir, split: str, seed: int) -> dict[str, int]:
    """`auto` is the data's own split or `utt2fold` where it has one, and speaker folds otherwise."""
    if len(data.utt2spk) < 2:
        raise SparsekitError(f"{data.path}: one unit cannot be split into training and test; add data")
    if split == "auto" and has_official_split(data):
        return {key: 1 if part == "test" else NEVER_TESTED for key, part in data.tables["utt2part"].items()}
    if split == "auto" and "utt2fold" in data.tables:
        return _given_folds(data)
    is_unnamed, speakers = names_no_speakers(data), len(data.spk2utt)
    if split == "stratified" or speakers == 1:
        log.warning("The folds share speakers%s", "" if split == "stratified" else ", as there is only one")
        return stratified_folds(data, seed)
    if is_unnamed:
        log.warning("No speakers are named, so the folds may share voices; name them in a CSV or in utt2spk")
    return stratified_folds(data, seed) if is_unnamed and speakers == len(data.utt2spk) else speaker_folds(data)
