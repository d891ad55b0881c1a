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


def originals(data: DataDir) -> dict[str, str]:
    """Each utterance's original, by Kaldi's `utt2uniq`. A perturbed copy has a key and a speaker of its own."""
    return {key: data.tables.get("utt2uniq", {}).get(key, key) for key in data.utt2spk}


def voices(data: DataDir) -> dict[str, str]:
    """For each speaker, the shortest name among those that copies of the same utterances go by."""
    groups, firsts = {speaker: {speaker} for speaker in data.utt2spk.values()}, dict[str, str]()
    for key, original in originals(data).items():
        group, other = groups[data.utt2spk[key]], groups[firsts.setdefault(original, data.utt2spk[key])]
        if group is not other:
            groups |= dict.fromkeys(group | other, group | other)
    return {speaker: min(group, key=lambda name: (len(name), name)) for speaker, group in groups.items()}


def speaker_folds(data: DataDir) -> dict[str, int]:
    """Each utterance's fold, from 1: the sorted speakers are dealt out in turn. TIMIT's sort by region first."""
    regions, voice = data.tables.get("spk2region", {}), voices(data)
    speakers = sorted(set(voice.values()), key=lambda speaker: (regions.get(speaker, ""), speaker))
    folds = {speaker: position % SPEAKER_FOLDS + 1 for position, speaker in enumerate(speakers)}
    return {key: folds[voice[speaker]] for key, speaker in data.utt2spk.items()}


def stratified_folds(data: DataDir, seed: int) -> dict[str, int]:
    """Each class's tokens are shuffled and dealt out in turn, so speakers are on both sides. Copies stay together."""
    keys, original = sorted(data.utt2spk), originals(data)
    shuffled = (keys[index] for index in np.random.default_rng(seed).permutation(len(keys)))
    dealt = dict.fromkeys(original[key] for key in sorted(shuffled, key=data.tables["text"].__getitem__))
    folds = {key: position % STRATIFIED_FOLDS + 1 for position, key in enumerate(dealt)}
    return {key: folds[original[key]] for key in keys}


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


def _keeping_copies_together(data: DataDir, folds: dict[str, int]) -> dict[str, int]:
    firsts: dict[str, str] = {}
    for key, original in originals(data).items():
        if folds[first := firsts.setdefault(original, key)] != folds[key]:
            raise SparsekitError(
                f"{data.path}: {first} and {key} are copies of one utterance by utt2uniq, but the split parts them, "
                "so a test would hear what was trained on; put them on one side"
            )
    return folds


def assign_folds(data: DataDir, split: str, seed: int) -> dict[str, int]:
    """`auto` is the data's own split or `utt2fold` where it has one, and speaker folds otherwise."""
    count = len(set(originals(data).values()))
    if count < 2:
        raise SparsekitError(f"{data.path}: one unit cannot be split into training and test; add data")
    if split == "auto" and has_official_split(data):
        sides = {key: 1 if part == "test" else NEVER_TESTED for key, part in data.tables["utt2part"].items()}
        return _keeping_copies_together(data, sides)
    if split == "auto" and "utt2fold" in data.tables:
        return _keeping_copies_together(data, _given_folds(data))
    is_unnamed, speakers = names_no_speakers(data), len(set(voices(data).values()))
    if split == "stratified" or speakers == 1:
        log.warning("The folds share speakers%s", "" if split == "stratified" else ", as there is only one")
        return stratified_folds(data, seed)
    if is_unnamed:
        log.warning("No speakers are named, so the folds may share voices; name them in a CSV or in utt2spk")
    return stratified_folds(data, seed) if is_unnamed and speakers == count else speaker_folds(data)
