"""Print the figures of docs/words.md for one clip or three. The words' times are model-labelled.

e.g.: python benchmarks/few_clips.py LibriSpeech/dev-clean ../shared/corpora/an4
"""

import contextlib
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from encoder import DIGITS

from sparsekit import ForcedAligner, SparsekitError, TimedLabel, UnitClassifier
from sparsekit.io.labels import read_ctm
from sparsekit.io.text import read_map

RATE, MARGIN = 16000, 0.02
NUM_WORDS, NUM_OTHER_SPEAKERS = 20, 5


def cut(wave: np.ndarray, unit: TimedLabel) -> np.ndarray:
    return wave[max(int((unit.start - MARGIN) * RATE), 0) : int((unit.end + MARGIN) * RATE)]


def running_speech_rows(root: Path) -> Iterator[str]:
    """The commonest words of seven letters or more. Their clips are from the first third; the second is searched."""
    texts = {key: text for file in sorted(root.rglob("*.trans.txt")) for key, text in read_map(file).items()}
    counts = Counter(word for text in texts.values() for word in text.split() if len(word) >= 7)
    clips = {word: [] for word, _ in counts.most_common(NUM_WORDS)}
    files = sorted(root.rglob("*.flac"))
    for file in files[: len(files) // 3]:
        if any(len(clips.get(word, "...")) < 3 for word in texts[file.stem].split()):
            wave = soundfile.read(file)[0]
            with contextlib.suppress(SparsekitError):
                for unit in ForcedAligner().predict([wave], [texts[file.stem]])[0]:
                    clips.get(unit.label, []).append(cut(wave, unit))
    clips = {word: own for word, own in clips.items() if len(own) >= 3}
    searched = files[len(files) // 3 : 2 * len(files) // 3]
    hours = sum(soundfile.info(file).duration for file in searched) / 3600
    truth = Counter((file.stem, word) for file in searched for word in texts[file.stem].split() if word in clips)
    for count in (1, 2, 3):
        model = UnitClassifier().fit(
            [clip for own in clips.values() for clip in own[:count]], np.repeat([*clips], count)
        )
        found = Counter((file.stem, unit.label) for file in searched for unit in model.find(soundfile.read(file)[0]))
        recall, alarms = (found & truth).total() / truth.total(), (found - truth).total() / hours / len(clips)
        about = f"{count} clips of each of {len(clips)} words"
        yield f"{about}: {recall:.1%} of {truth.total()} found, {alarms:.1f} false alarms a word an hour"


def digits_row(root: Path) -> str:
    """Each speaker who says every digit trains, on up to three clips of each; the next five speakers test."""
    files, said = {file.stem: file for file in (root / "wav").rglob("*.wav")}, dict[str, list[TimedLabel]]()
    for unit in read_ctm(root / "words.ctm"):
        if unit.label in DIGITS:
            said.setdefault(unit.recording.split("-")[1], []).append(unit)
    speakers, right, forced = sorted(said), [], []

    def clips(units: list[TimedLabel]) -> tuple[list[np.ndarray], list[str]]:
        return [cut(soundfile.read(files[unit.recording])[0], unit) for unit in units], [unit.label for unit in units]

    for at, speaker in enumerate(speakers):
        own = [[unit for unit in said[speaker] if unit.label == digit][:3] for digit in DIGITS]
        if all(own):
            model = UnitClassifier().fit(*clips([unit for units in own for unit in units]))
            others = (speakers[at + 1 :] + speakers)[:NUM_OTHER_SPEAKERS]
            waves, labels = clips([unit for other in others for unit in said[other]])
            right.append(np.mean(np.array(model.label(waves)) == labels))
            forced.append(np.mean(model.predict(waves) == labels))
    return f"Digits for five others ({len(right)} runs): {np.mean(right):.1%}; forced, {np.mean(forced):.1%}"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(digits_row(Path(sys.argv[2])), flush=True)
    for row in running_speech_rows(Path(sys.argv[1])):
        print(row, flush=True)
