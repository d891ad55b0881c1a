"""Print the figures of docs/words.md for typed words: LibriSpeech's 50 commonest words of seven letters or more.

A find is right if its utterance holds the word. pocketsphinx's keyword search is slow, so for the comparison both
also search every fourth utterance.

e.g.: python benchmarks/typed_words.py LibriSpeech/dev-clean
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pocketsphinx
import soundfile

from sparsekit import WordFinder
from sparsekit.io.text import read_map

Found = list[tuple[float, str, str]]  # a score, an utterance and a word
_LENIENT_THRESHOLD = "1e-30"


def f1(found: Found, truth: set[tuple[str, str]], threshold: float) -> tuple[float, float, float]:
    """F1, precision and recall, over the pairs of an utterance and a word."""
    kept = {(key, word) for score, key, word in found if score >= threshold}
    right = len(kept & truth)
    return 2 * right / (len(kept) + len(truth)), right / max(len(kept), 1), right / len(truth)


def shown(found: Found, truth: set[tuple[str, str]], threshold: float | None = None) -> str:
    thresholds = (
        np.quantile([score for score, _, _ in found], np.linspace(0, 1, 400)) if threshold is None else [threshold]
    )
    return "F1 {:.3f}, precision {:.3f}, recall {:.3f}".format(*max(f1(found, truth, each) for each in thresholds))


def by_pocketsphinx(words: list[str], files: list[Path]) -> Found:
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.write("".join(f"{word.lower()} /{_LENIENT_THRESHOLD}/\n" for word in words))
        listing.flush()
        decoder = pocketsphinx.Decoder(samprate=16000, loglevel="FATAL", kws=listing.name)
    found = []
    for file in files:
        decoder.start_utt()
        decoder.process_raw(soundfile.read(file, dtype="int16")[0].tobytes(), full_utt=True)
        decoder.end_utt()
        found += [(each.prob, file.stem, each.word.strip().upper()) for each in decoder.seg() or ()]
    return found


if __name__ == "__main__":
    root = Path(sys.argv[1])
    texts = {key: text.split() for file in sorted(root.rglob("*.trans.txt")) for key, text in read_map(file).items()}
    words = [word for word, _ in Counter(w for text in texts.values() for w in text if len(w) >= 7).most_common(50)]
    files, finder = sorted(root.rglob("*.flac")), WordFinder(words)
    truth = {(key, word) for key, text in texts.items() for word in text if word in words}
    ours = [(u.confidence, file.stem, u.label) for file in files for u in finder.find(soundfile.read(file)[0], 0.05)]
    print(f"Ours, at the default threshold: {shown(ours, truth, 0.5)}; at the best: {shown(ours, truth)}", flush=True)
    some = {file.stem for file in files[::4]}
    truth = {pair for pair in truth if pair[0] in some}
    print(
        f"Every fourth utterance, ours at the default: {shown([each for each in ours if each[1] in some], truth, 0.5)}"
    )
    print(f"The same, pocketsphinx at its best threshold: {shown(by_pocketsphinx(words, files[::4]), truth)}")
