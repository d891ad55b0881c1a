"""Print the figures of docs/aligner.md. The speed is against pocketsphinx's aligner, on one thread; run it alone.

e.g.: python benchmarks/alignment.py ../shared/corpora/timit_sample LibriSpeech/dev-clean
"""

import logging
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pocketsphinx
import soundfile

from sparsekit import ForcedAligner, SparsekitError, TimedLabel
from sparsekit.encoder.phones import PHONES, from_arpabet, nearest_phones
from sparsekit.features.resample import resample
from sparsekit.io.labels import read_timit_labels
from sparsekit.io.text import read_map
from sparsekit.report.boundaries import boundary_errors

RATE = 16000
BROAD_CLASSES = {"stop": "p b t d k ɡ ɾ ʔ", "affricate": "tʃ dʒ", "fricative": "f v θ ð s z ʃ ʒ h", "nasal": "m n ŋ"}  # noqa: RUF001
BROAD_CLASSES |= {"glide": "l ɹ j w"}
RELEASES = {"bcl": "b", "dcl": "d jh", "gcl": "g", "pcl": "p", "tcl": "t ch", "kcl": "k"}


def broad(ipa: str) -> str:
    first = PHONES[nearest_phones(ipa)[0]]
    return next((name for name, phones in BROAD_CLASSES.items() if first in phones.split()), "vowel")


def true_phones(path: Path) -> list[TimedLabel]:
    """Each closure is joined to its release, and pauses and glottal stops are left out."""
    joined, closure = list[TimedLabel](), ""
    for unit in read_timit_labels(path, ""):
        if unit.label in RELEASES.get(closure, "").split():
            joined[-1] = joined[-1]._replace(end=unit.end, label=from_arpabet(unit.label))
        elif unit.label not in ("h#", "pau", "epi", "q"):
            joined.append(unit._replace(label=from_arpabet(unit.label.removesuffix("cl").removesuffix("-h"))))
        closure = unit.label
    return joined


def phone_errors(true: list[TimedLabel], found: list[TimedLabel]) -> list[tuple[float, float]]:
    """Pairs by the least edit distance over broad classes; only those of one class count."""
    first, second = ([broad(unit.label) for unit in units] for units in (true, found))
    costs = np.add.outer(np.arange(len(first) + 1), np.arange(len(second) + 1))
    for i, j in np.ndindex(len(first), len(second)):
        costs[i + 1, j + 1] = min(costs[i, j] + (first[i] != second[j]), costs[i, j + 1] + 1, costs[i + 1, j] + 1)
    errors, i, j = [], len(first), len(second)
    while i and j:
        if costs[i, j] == costs[i - 1, j - 1] + (first[i - 1] != second[j - 1]):
            i, j = i - 1, j - 1
            if first[i] == second[j]:
                errors.append((found[j].start - true[i].start, found[j].end - true[i].end))
        else:
            i, j = (i - 1, j) if costs[i, j] == costs[i - 1, j] + 1 else (i, j - 1)
    return errors


def aligned(wave: np.ndarray, text: str, level: str = "word") -> list[TimedLabel]:
    try:
        return [unit._replace(recording="") for unit in ForcedAligner(level=level).predict([wave], [text])[0]]
    except SparsekitError:
        return []


def by_pocketsphinx(decoder: pocketsphinx.Decoder, wave: np.ndarray, text: str) -> tuple[list[TimedLabel], ...]:
    """Its words and phones: a pass for the words, and one for their phones, as its manual has it."""

    def decode() -> None:
        decoder.start_utt()
        decoder.process_raw(wave.tobytes(), full_utt=True)
        decoder.end_utt()

    try:
        decoder.set_align_text(text)
        decode()
        decoder.set_alignment()
        decode()
    except RuntimeError:  # a word that its dictionary lacks, or no path
        return [], []
    words, phones = [], []
    for word in decoder.get_alignment():
        if not word.name.startswith("<"):
            words.append(TimedLabel("", word.start / 100, (word.start + word.duration) / 100, word.name.split("(")[0]))
            phones += [TimedLabel("", p.start / 100, (p.start + p.duration) / 100, from_arpabet(p.name)) for p in word]
    return words, phones


def shown(errors: list[np.ndarray]) -> str:
    milliseconds = 1000 * np.concatenate([np.ravel(each) for each in errors])
    within = np.mean(np.abs(milliseconds) <= 25)
    return f"{np.abs(milliseconds).mean():.1f} ms, {within:.1%} within 25 ms, {milliseconds.mean():+.1f} ms late"


def sentence_rows(timit: Path) -> Iterator[str]:
    files = sorted(timit.rglob("*.wrd"))
    waves = [soundfile.read(file.with_suffix(".wav"), dtype="int16")[0] for file in files]
    words = [read_timit_labels(file, "") for file in files]
    phones = [true_phones(file.with_suffix(".phn")) for file in files]
    texts = [" ".join(word.label for word in own) for own in words]
    decoder = pocketsphinx.Decoder(samprate=RATE, loglevel="FATAL", lm=None)
    aligned(waves[0], texts[0])
    times = [time.process_time()]
    our_phones = [aligned(*pair, "phone") for pair in zip(waves, texts, strict=True)]
    times.append(time.process_time())
    theirs = [by_pocketsphinx(decoder, *pair) for pair in zip(waves, texts, strict=True)]
    our_seconds, their_seconds = np.diff([*times, time.process_time()])
    ours = list(zip(map(aligned, waves, texts, strict=True), our_phones, strict=True))
    for name, found in (("Ours", ours), ("pocketsphinx", theirs)):
        yield f"{name}: {sum(not own for own, _ in found)} of {len(files)} sentences refused"
        yield f"  words: {shown([boundary_errors(true, own) for true, (own, _) in zip(words, found, strict=True)])}"
        yield f"  phones: {shown([phone_errors(true, own) for true, (_, own) in zip(phones, found, strict=True)])}"
    audio = sum(map(len, waves)) / RATE
    pace = f"{audio / our_seconds:.0f} against {audio / their_seconds:.0f} times real time"
    yield f"Speed: {their_seconds / our_seconds:.1f} times pocketsphinx's ({pace})"
    others = [next(text for text in texts[at + 13 :] + texts if text != own) for at, own in enumerate(texts)]
    yield f"Wrong transcripts caught: {np.mean([not aligned(*pair) for pair in zip(waves, others, strict=True)]):.1%}"


def long_rows(librispeech: Path) -> Iterator[str]:
    """Half an hour of shuffled sentences. Of every 30, one lacks its text and one its audio."""
    texts = {key: text for file in librispeech.rglob("*.trans.txt") for key, text in read_map(file).items()}
    files = np.random.default_rng(0).permutation(sorted(librispeech.rglob("*.flac")))
    waves, spans, words, elapsed = [], [], [], 0.0
    for number, file in enumerate(files):
        if elapsed >= 1800:
            break
        wave = soundfile.read(file)[0] if number % 30 != 20 else np.zeros(0)
        own = texts[file.stem].split() if number % 30 != 10 else []
        waves.append(wave)
        words += own
        spans += [(elapsed, elapsed + len(wave) / RATE)] * len(own)
        elapsed += len(wave) / RATE
    for name, speed in (("as read", 1.0), ("played 1.3 times as fast and high", 1.3)):
        started = time.process_time()
        found = aligned(resample(np.concatenate(waves), RATE * speed, RATE), " ".join(words))
        seconds, inside, at = time.process_time() - started, 0, 0
        for unit in found:
            middle = speed * (unit.start + unit.end) / 2
            near = (n for n in range(at, len(words)) if words[n] == unit.label and spans[n][0] <= middle <= spans[n][1])
            if (number := next(near, None)) is not None:
                inside, at = inside + 1, number + 1
        spoken = sum(end > start for start, end in spans)
        share = f"{inside / spoken:.2%} of {spoken} spoken words lie in their sentence"
        yield f"Half an hour, {name}: {share}; {len(found) - inside} others have times; {seconds:.0f} s"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for rows, path in zip((sentence_rows, long_rows), sys.argv[1:], strict=False):
        for row in rows(Path(path)):
            print(row, flush=True)
