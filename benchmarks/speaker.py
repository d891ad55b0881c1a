"""The shipped speaker model beside Resemblyzer: error rates across sessions, decisions at a fixed threshold, speed.

    python benchmarks/speaker.py sessions /path/to/LibriSpeech/dev-clean [--rooms DIR] [--loudspeakers DIR]
    python benchmarks/speaker.py threshold DATA_DIR [--model MODEL]

`sessions` follows the protocol of docs/speaker.md. `--rooms` and `--loudspeakers` add conditions in which the `cross`
clips pass through the measured impulse responses under that folder. `threshold` takes the targets of the usual
protocol. The peer is left out unless it is installed: pip install resemblyzer==0.1.4. Run with OMP_NUM_THREADS=1.
"""

import argparse
import importlib.util
import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
lazy from resemblyzer import VoiceEncoder, preprocess_wav

from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import channel_blocks, open_recording, read_utterances
from sparsekit.features.augment import reverberate
from sparsekit.features.resample import join_blocks, resample
from sparsekit.io.audio import FULL_SCALE, to_pcm16
from sparsekit.report.detection import DetectionCost, RankedTrials
from sparsekit.report.results import format_table
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.conditions import MISMATCHES
from sparsekit.speaker.protocol import make_protocol, make_session_protocols
from sparsekit.speaker.recogniser import SpeakerRecogniser

RATE, THRESHOLD = 16000, 2.5
Clips = list[tuple[str, np.ndarray]]  # (speaker, samples on the 16-bit scale)


def read_clips(data: DataDir) -> Clips:
    return [(data.utt2spk[key], join_blocks(blocks)) for key, blocks in read_utterances(data, RATE)]


def changed(clips: Clips, change: Callable[[np.ndarray], np.ndarray]) -> Clips:
    return [(speaker, change(samples)) for speaker, samples in clips]


def mismatched(clips: Clips, name: str) -> Clips:
    rng = np.random.default_rng(0)
    return changed(clips, lambda samples: join_blocks(MISMATCHES[name].apply([samples], rng)))


def through_responses(clips: Clips, folder: Path) -> Clips:
    """Each clip meets one of the folder's responses, of which a second is kept. Residential rooms trained the model."""
    files = sorted(file for file in folder.rglob("*.wav") if "Residential" not in file.parts)
    responses = [join_blocks(channel_blocks(open_recording(str(file)), RATE, 0))[:RATE] for file in files]
    rng = np.random.default_rng(0)
    return changed(clips, lambda samples: reverberate(samples, responses[rng.integers(len(responses))]))


def by_speaker(clips: Clips) -> dict[str, list[np.ndarray]]:
    names = dict.fromkeys(speaker for speaker, _ in clips)
    return {name: [samples / FULL_SCALE for speaker, samples in clips if speaker == name] for name in names}


def ours(enrolment: Clips, model: str = "default", rate: int = RATE) -> Callable[..., np.ndarray]:
    recogniser = SpeakerRecogniser(model, sample_rate=rate)
    for speaker, waveforms in by_speaker(enrolment).items():
        recogniser.enrol(speaker, waveforms)
    return lambda clips, rate=RATE: recogniser.score([samples / FULL_SCALE for _, samples in clips], sample_rate=rate)


def resemblyzer(enrolment: Clips) -> Callable[[Clips], np.ndarray]:
    encoder = VoiceEncoder("cpu", verbose=False)
    models = np.array([encoder.embed_speaker(list(map(preprocess_wav, own))) for own in by_speaker(enrolment).values()])
    return lambda clips: (
        unit_rows(np.array([encoder.embed_utterance(preprocess_wav(samples / FULL_SCALE)) for _, samples in clips]))
        @ models.T
    )


def is_target(enrolment: Clips, tests: Clips) -> np.ndarray:
    return np.array([speaker for speaker, _ in tests])[:, None] == list(by_speaker(enrolment))


def accepted(scores: np.ndarray, targets: np.ndarray) -> list[str]:
    return [f"{100 * np.mean(scores[chosen] >= THRESHOLD):.2f}" for chosen in (targets, ~targets)]


def sessions(data: DataDir, args: argparse.Namespace) -> None:
    across, within = make_session_protocols(data)
    enrolment, cross = read_clips(across.enrol), read_clips(across.test)
    tests = {"same": read_clips(within.test), "cross": cross, "phone": mismatched(cross, "phone")}
    for name in ("rooms", "loudspeakers"):
        if folder := getattr(args, name):
            tests[name] = through_responses(cross, folder)
    systems = {args.model: ours(enrolment, args.model)}
    if args.peer and importlib.util.find_spec("resemblyzer"):
        systems["resemblyzer"] = resemblyzer(enrolment)
    rows, cost = [], DetectionCost()
    for condition, clips in tests.items():
        for name, score in systems.items():
            start, targets = time.process_time(), is_target(enrolment, clips)
            scores = score(clips)
            speed = sum(len(samples) for _, samples in clips) / RATE / (time.process_time() - start)
            curve = RankedTrials(scores.ravel(), targets.ravel()).curve()
            row = [
                name,
                condition,
                len(clips),
                f"{speed:.0f}",
                f"{100 * curve.eer():.2f}",
                f"{curve.min_dcf(cost):.3f}",
            ]
            calibrated = [f"{curve.actual_dcf(cost):.3f}", f"{curve.cllr():.3f}", *accepted(scores, targets)]
            rows.append(row + (calibrated if name == args.model else [""] * 4))
    header = ["system", "condition", "tests", "x real time", "eer", "min_dcf", "act_dcf", "cllr", "own %", "others %"]
    print(format_table(header, rows))


def threshold(data: DataDir, args: argparse.Namespace) -> None:
    protocol = make_protocol(data)
    enrolment, tests = read_clips(protocol.enrol), read_clips(protocol.test)
    sides = (enrolment, tests)
    high = [changed(clips, lambda samples: to_pcm16(resample(samples, RATE, 48000))) for clips in sides]
    narrow = [changed(mismatched(clips, "telephone"), to_pcm16) for clips in sides]
    score, targets = ours(enrolment, args.model), is_target(enrolment, tests)
    cases = {
        "as recorded": lambda: score(tests),
        "the test 18 dB quieter": lambda: score(changed(tests, lambda samples: to_pcm16(samples / 8))),
        "both sides at 48 kHz": lambda: ours(high[0], args.model, 48000)(high[1], 48000),
        "both sides by telephone": lambda: ours(narrow[0], args.model, 8000)(narrow[1], 8000),
        "the test by telephone": lambda: score(narrow[1], 8000),
    }
    rows = []
    for name, case in cases.items():
        scores = case()
        curve = RankedTrials(scores.ravel(), targets.ravel()).curve()
        rows.append([name, *accepted(scores, targets), f"{100 * curve.eer():.2f}", f"{curve.cllr():.3f}"])
    print(f"{targets.shape[1]} speakers, {len(tests)} tests, threshold {THRESHOLD}")
    print(format_table(["audio", "own %", "others %", "eer", "cllr"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=["sessions", "threshold"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rooms", type=Path)
    parser.add_argument("--loudspeakers", type=Path)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # refused clips count as rejections
    {"sessions": sessions, "threshold": threshold}[args.table](measure_audio(read_corpus(args.corpus).data)[0], args)


if __name__ == "__main__":
    main()
