"""Which utterances test in which fold."""

import logging

import numpy as np

from sparsekit.data.datadir import DataDir
from sparsekit.errors import SparsekitError

log = logging.getLogger(__name__)

NEVER_TESTED = 0
SPEAKER_FOLDS, STRATIFIED_FOLDS = 4, 5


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


def assign_folds(data: DataDir, split: str, seed: int) -> dict[str, int]:
    """`auto` is the corpus's own split where it has one, and speaker folds otherwise."""
    if len(data.utt2spk) < 2:
        raise SparsekitError(f"{data.path}: one unit cannot be split into training and test; add data")
    if split == "auto" and has_official_split(data):
        return {key: 1 if part == "test" else NEVER_TESTED for key, part in data.tables["utt2part"].items()}
    if split != "stratified" and len(data.spk2utt) > 1:
        return speaker_folds(data)
    log.warning("The folds share speakers%s", "" if split == "stratified" else ", as there is only one")
    return stratified_folds(data, seed)
