"""Prepare continuous speech for phone recognition in stock Kaldi, from a data directory with transcripts.

Sorted speakers at positions 0, 2, ... give 45 minutes to train on, and the others 15 to test, each in turn.
Writes train.utterances, test.utterances, lexicon.txt (espeak-ng's), test.phones, and the phone bigram G.txt.
"""

import itertools
import math
import sys
from collections import Counter
from pathlib import Path

from sparsekit.corpora.espeak import espeak_lexicon
from sparsekit.data.datadir import DataDir
from sparsekit.encoder.phones import nearest_phones
from sparsekit.io.text import write_lines, write_map

MINUTES = {"train": 45, "test": 15}


def chosen(data: DataDir, side: int, minutes: float) -> list[str]:
    turns = itertools.zip_longest(*list(data.spk2utt.values())[side::2])
    keys = [key for turn in turns for key in turn if key]
    elapsed = itertools.accumulate(float(data.table("utt2dur")[key]) for key in keys)
    return sorted(key for key, seconds in zip(keys, elapsed, strict=True) if seconds <= 60 * minutes)


def bigram_lines(sentences: list[list[str]], phones: list[str]) -> list[str]:
    """An acceptor in OpenFst's text form, with a state for each history, and half a count added to every pair."""
    pairs = Counter(pair for sentence in sentences for pair in itertools.pairwise(["", *sentence, ""]))
    lines, symbols = [], ["", *phones]
    for state, before in enumerate(symbols):
        total = sum(pairs[before, after] + 0.5 for after in symbols)
        for target, after in enumerate(symbols):
            cost = -math.log((pairs[before, after] + 0.5) / total)
            lines.append(f"{state} {target} {after} {after} {cost}" if after else f"{state} {cost}")
    return lines


def main(source: str, language: str, target: str) -> None:
    data, out = DataDir.read(source), Path(target)
    parts = {part: chosen(data, side, minutes) for side, (part, minutes) in enumerate(MINUTES.items())}
    words = {key: data.table("text")[key].split() for keys in parts.values() for key in keys}
    spoken = espeak_lexicon({word for own in words.values() for word in own}, language)
    # Numbers keep the names in ASCII, and join espeak-ng's rare variants to their common phones.
    lexicon = {word: [f"p{n}" for phone in entry[0] for n in nearest_phones(phone)] for word, entry in spoken.items()}
    phones = {key: [phone for word in own for phone in lexicon.get(word, [])] for key, own in words.items()}
    for part, keys in parts.items():
        write_lines(out / f"{part}.utterances", keys)
    write_map(out / "lexicon.txt", {word: " ".join(own) for word, own in lexicon.items() if own})
    write_map(out / "test.phones", {key: " ".join(phones[key]) for key in parts["test"]})
    inventory = sorted({phone for own in lexicon.values() for phone in own})
    write_lines(out / "G.txt", bigram_lines([phones[key] for key in parts["train"]], inventory))


if __name__ == "__main__":
    main(*sys.argv[1:])
