"""Print the figures of docs/words.md. Sorted speakers at positions 0, 2, ... train, and the others test.

e.g.: python benchmarks/word_accuracy.py arabic/dataset LibriSpeech/dev-clean ../shared/corpora/an4
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from encoder import CLIPS_A_CLASS, DIGITS
from scipy.signal import lfilter

from sparsekit import UnitClassifier
from sparsekit.io.labels import UNKNOWN, TimedLabel, read_ctm
from sparsekit.report.spotting import score_found

RATE = 16000
Clips = tuple[list[np.ndarray], list[str]]


def arabic_clips(folders: list[Path], side: int) -> Clips:
    """Two takes of each word by each of the side's 15 speakers."""
    files = [file for folder in folders for file in sorted(folder.glob("*_NO_0[12].wav"))]
    files = [file for file in files if (int(file.name.split("_")[0]) - 1) % 2 == side]
    return [soundfile.read(file)[0] for file in files], [file.parent.name for file in files]


def noise_like(clip: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """0.25 to 0.75 s of noise that falls towards the high frequencies, as a room's does."""
    noise = lfilter([1], [1, -0.95], rng.standard_normal(rng.integers(RATE // 4, 3 * RATE // 4)))
    return noise * clip.std() / noise.std() * 10 ** (-snr / 20)


def other_sounds(rng: np.random.Generator) -> list[np.ndarray]:
    phases = 2 * np.pi * np.arange(RATE) / RATE
    tones = [np.sin(pitch * phases) for pitch in (50, 60, 120, 220, 440, 1000, 3000)]
    hums = [sum(np.sin(n * pitch * phases) / n for n in range(1, 9)) / 2 for pitch in (50, 60, 120)]
    noises = [lfilter([1 - pole], [1, -pole], rng.standard_normal(RATE)) / 4 for pole in (0, 0.9, 0.99)]
    return [0 * phases, *(level * sound for sound in tones + hums + noises for level in (0.003, 0.3))]


def arabic_rows(root: Path, librispeech: Path, rng: np.random.Generator) -> Iterator[str]:
    folders = sorted(root.iterdir())
    model = UnitClassifier().fit(*arabic_clips(folders[::2], 0))
    (clips, labels), (others, _) = arabic_clips(folders[::2], 1), arabic_clips(folders[1::2], 1)
    yield f"Known words right: {np.mean(np.array(model.label(clips)) == labels):.1%}"
    for snr in (60, 20):
        padded = [np.concatenate([noise_like(clip, snr, rng), clip, noise_like(clip, snr, rng)]) for clip in clips]
        yield f"With noise {snr} dB down on each side: {np.mean(np.array(model.label(padded)) == labels):.1%}"
    yield f"Untrained words called unknown: {model.label(others).count(UNKNOWN) / len(others):.1%}"
    yield f"Other sounds called unknown: {model.label(sounds := other_sounds(rng)).count(UNKNOWN)} of {len(sounds)}"

    model, (clips, labels) = UnitClassifier().fit(*arabic_clips(folders, 0)), arabic_clips(folders, 1)
    order = rng.permutation(len(clips))
    parts = [part for at in order for part in (noise_like(clips[at], 40, rng), clips[at])]
    times = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    reference = [TimedLabel("", start, end, labels[at]) for (start, end), at in zip(times, order, strict=True)]
    yield f"All 40 words between pauses: {shown(reference, model.find(np.concatenate(parts)))}"
    files = sorted(librispeech.rglob("*.flac"))
    hours = sum(soundfile.info(file).duration for file in files) / 3600
    alarms = sum(len(model.find(soundfile.read(file)[0])) for file in files)
    yield f"False alarms an hour in {hours:.1f} hours of LibriSpeech: {alarms / hours:.1f}"


def an4_row(root: Path, rng: np.random.Generator) -> str:
    waves = {file.stem: soundfile.read(file)[0] for file in sorted((root / "wav").rglob("*.wav"))}
    trainers = sorted({name.split("-")[1] for name in waves})[::2]
    digits = [unit for unit in read_ctm(root / "words.ctm") if unit.label in DIGITS]
    drawn = [digits[at] for at in rng.permutation(len(digits)) if digits[at].recording.split("-")[1] in trainers]
    chosen = [unit for digit in DIGITS for unit in [each for each in drawn if each.label == digit][:CLIPS_A_CLASS]]
    clips = [waves[unit.recording][int(unit.start * RATE) : int(unit.end * RATE)] for unit in chosen]
    model = UnitClassifier().fit(clips, [unit.label for unit in chosen])
    tested = [name for name in waves if name.split("-")[1] not in trainers]
    found = [unit._replace(recording=name) for name in tested for unit in model.find(waves[name])]
    return f"AN4's digits among its other words: {shown([unit for unit in digits if unit.recording in tested], found)}"


def shown(reference: list[TimedLabel], found: list[TimedLabel]) -> str:
    score = score_found(reference, found)
    return f"F1 {score.f1:.3f}, precision {score.precision:.3f}, recall {score.recall:.3f}"


if __name__ == "__main__":
    arabic, dev_clean, an4 = map(Path, sys.argv[1:])
    print(an4_row(an4, np.random.default_rng(0)), flush=True)
    for row in arabic_rows(arabic, dev_clean, np.random.default_rng(0)):
        print(row, flush=True)
