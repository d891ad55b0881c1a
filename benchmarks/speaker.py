"""The shipped speaker model: error rates across sessions beside Resemblyzer, and decisions under shared faults.

    python benchmarks/speaker.py sessions /path/to/LibriSpeech/dev-clean [--rooms DIR] [--loudspeakers DIR]
    python benchmarks/speaker.py faults CORPUS [--only NAME ...] [--targets] [--model MODEL]

`sessions` follows the protocol of docs/speaker.md. `--rooms` and `--loudspeakers` add conditions in which the `cross`
clips pass through the measured impulse responses under that folder. The peer is left out unless it is installed:
pip install resemblyzer==0.1.4.

In `faults`, every speaker enrols on their first 8 utterances and tests on the next 5, or with `--targets` those of the
usual protocol do. It needs sox and ffmpeg. Run both with OMP_NUM_THREADS=1.
"""

import argparse
import importlib.util
import logging
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sparsekit import SpeakerRecogniser
from sparsekit.corpora.layouts import measure_audio, read_corpus
from sparsekit.data.datadir import DataDir
from sparsekit.data.recordings import channel_blocks, open_recording, read_utterances
from sparsekit.features.augment import reverberate
from sparsekit.features.noise import add_noise
from sparsekit.features.resample import join_blocks, resample
from sparsekit.io.audio import FULL_SCALE, to_pcm16
from sparsekit.report.detection import DetectionCost, RankedTrials
from sparsekit.report.results import format_table
from sparsekit.sparse.spherical import unit_rows
from sparsekit.speaker.conditions import MISMATCHES
from sparsekit.speaker.enrolment import is_identified
from sparsekit.speaker.protocol import ENROLMENT_UTTERANCES, choose_targets, make_session_protocols
from sparsekit.speaker.storage import load_model

RATE, THRESHOLD, FAULT_TESTS = 16000, 2.5, 5
type Clips = list[tuple[str, np.ndarray]]  # (speaker, samples on the 16-bit scale)
type Change = Callable[[np.ndarray], np.ndarray]


def piped(*commands: str) -> Change:
    def change(samples: np.ndarray) -> np.ndarray:
        stream = to_pcm16(samples).tobytes()
        for command in commands:
            stream = subprocess.run(command.split(), input=stream, capture_output=True, check=True).stdout
        return np.frombuffer(stream, np.int16).astype(np.float32)

    return change


def sox(effects: str) -> Change:
    return piped(f"sox -R -t s16 -r {RATE} -c 1 - -t s16 -r {RATE} - {effects}")


def codec(options: str, container: str) -> Change:
    return piped(
        f"ffmpeg -f s16le -ar {RATE} -i - {options} -f {container} -",
        f"ffmpeg -f {container.replace('adts', 'aac')} -i - -ar {RATE} -f s16le -",
    )


def added(sound: Callable[[np.ndarray], np.ndarray], snr: float) -> Change:
    return lambda samples: add_noise(samples, sound(np.arange(len(samples)) / RATE).astype(np.float32), snr)[:]


def white(times: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(len(times))


FAULTS: dict[str, Change] = {
    "none": lambda samples: samples,
    "300-3400": sox("sinc 300-3400 rate 8k"),
    "400-3400": sox("sinc 400-3400 rate 8k"),
    "300-3200": sox("sinc 300-3200 rate 8k"),
    "300-3000": sox("sinc 300-3000 rate 8k"),
    "above-600": sox("sinc 600"),
    "below-2000": sox("sinc -2000"),
    "white-15dB": added(white, 15),
    "white-5dB": added(white, 5),
    "hum-5dB": added(lambda times: np.sum([np.sin(2 * np.pi * 50 * k * times) / k for k in range(1, 12)], 0), 5),
    "clipped": sox("gain 30"),
    "overdrive": sox("overdrive 30"),
    "sox-reverb": sox("reverb 90"),
    "echo": sox("echo 0.8 0.7 8 0.8"),
    "mp3-8k": codec("-ar 8000 -b:a 8k", "mp3"),
    "g726-16k": codec("-ar 8000 -c:a g726 -b:a 16k", "wav"),
    "opus-6k": codec("-c:a libopus -b:a 6k", "ogg"),
    "speex-4k": codec("-ar 8000 -c:a libspeex -b:a 4k", "ogg"),
    "flanger": sox("flanger"),
    "whistle-0dB": added(lambda times: np.sin(2 * np.pi * 1000 * times + 40 * np.sin(3 * times)), 0),
    "aliased": sox("downsample 3 upsample 3"),
    "g723.1": codec("-ar 8000 -c:a g723_1 -b:a 6300", "g723_1"),
    "codec2": codec("-ar 8000 -c:a libcodec2 -mode 3200", "codec2"),
    "aac-12k": codec("-c:a aac -b:a 12k", "adts"),
    "vorbis": codec("-c:a libvorbis -q:a -1", "ogg"),
    "phaser": sox("phaser 0.8 0.74 3 0.4 0.5 -t"),
    "tremolo": sox("tremolo 30 80"),
    "ring-modulated": lambda samples: samples * np.sin(2 * np.pi * 170 * np.arange(len(samples)) / RATE),
    "companded": sox("compand 0.002,0.05 -70,-30,-40,-15,0,-10"),
    "chorus": sox("chorus 0.7 0.9 55 0.4 0.25 2 -t"),
    "pitch-shifted": sox("pitch 200"),
    "lost-packets": lambda samples: (
        samples * (np.random.default_rng(0).random(len(samples)) > 0.15)[np.arange(len(samples)) // 320]
    ),
}


def read_clips(data: DataDir) -> Clips:
    return [(data.utt2spk[key], join_blocks(blocks)) for key, blocks in read_utterances(data, RATE)]


def changed(clips: Clips, change: Change) -> Clips:
    return [(speaker, change(samples)) for speaker, samples in clips]


def changed_together(clips: Clips, change: Change) -> Clips:
    """All the clips at one peak level and a moment apart, through one run of the change."""
    padded = [np.pad(samples * (FULL_SCALE / 3 / np.abs(samples).max()), RATE // 8, "reflect") for _, samples in clips]
    parts = np.split(change(np.concatenate(padded)), np.cumsum(list(map(len, padded)))[:-1])
    return [(speaker, part[RATE // 8 :][: len(clip)]) for (speaker, clip), part in zip(clips, parts, strict=True)]


def mismatched(clips: Clips, name: str) -> Clips:
    rng, mismatch = np.random.default_rng(0), MISMATCHES[name]
    return changed(clips, lambda samples: resample(join_blocks(mismatch.apply([samples], rng)), mismatch.rate, RATE))


def through_responses(clips: Clips, folder: Path) -> Clips:
    """Each clip meets one of the folder's responses, of which a second is kept. Residential rooms trained the model."""
    files = sorted(file for file in folder.rglob("*.wav") if "Residential" not in file.parts)
    responses = [join_blocks(channel_blocks(open_recording(str(file)), RATE, 0))[:RATE] for file in files]
    rng = np.random.default_rng(0)
    return changed(clips, lambda samples: reverberate(samples, responses[rng.integers(len(responses))]))


def waveforms(clips: Clips) -> list[np.ndarray]:
    return [samples / max(FULL_SCALE, np.abs(samples).max()) for _, samples in clips]


def speakers(clips: Clips) -> np.ndarray:
    return np.array([speaker for speaker, _ in clips])


def ours(enrolment: Clips, model: str) -> Callable[[Clips], np.ndarray]:
    recogniser = SpeakerRecogniser(model).fit(waveforms(enrolment), list(speakers(enrolment)))
    return lambda clips: recogniser.score(waveforms(clips))


def resemblyzer(enrolment: Clips) -> Callable[[Clips], np.ndarray]:
    from resemblyzer import VoiceEncoder, preprocess_wav

    encoder, names = VoiceEncoder("cpu", verbose=False), np.unique(speakers(enrolment))
    by_speaker = (waveforms([clip for clip in enrolment if clip[0] == name]) for name in names)
    models = np.array([encoder.embed_speaker(list(map(preprocess_wav, own))) for own in by_speaker])
    return lambda clips: (
        unit_rows(np.array([encoder.embed_utterance(preprocess_wav(each)) for each in waveforms(clips)])) @ models.T
    )


def is_target(enrolment: Clips, tests: Clips) -> np.ndarray:
    return speakers(tests)[:, None] == np.unique(speakers(enrolment))


def percent(chosen: np.ndarray) -> str:
    return f"{100 * np.mean(chosen):.1f}"


def accepted(scores: np.ndarray, targets: np.ndarray) -> list[str]:
    return [percent(scores[chosen] >= THRESHOLD) for chosen in (targets, ~targets)]


def identified(scores: np.ndarray, targets: np.ndarray, model: str) -> list[str]:
    """Right, unknown and wrong; and how often a name is given when the test's own speaker is not enrolled."""
    loaded = load_model(model)
    is_named, is_stranger_named = (
        np.array([is_identified(loaded, row, None) for row in rows])
        for rows in (scores, scores[~targets].reshape(len(scores), -1))
    )
    is_best = scores.argmax(axis=1) == targets.argmax(axis=1)
    return list(map(percent, (is_named & is_best, ~is_named, is_named & ~is_best, is_stranger_named)))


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
            decisions = [f"{curve.cllr():.3f}", *accepted(scores, targets), *identified(scores, targets, args.model)]
            rows.append([*row, *(decisions if name == args.model else [""] * len(decisions))])
    header = ["system", "condition", "tests", "x real time", "eer", "min_dcf", "cllr", "own %", "others %"]
    print(format_table([*header, "right %", "unknown %", "wrong %", "strangers named %"], rows))


def faults(data: DataDir, args: argparse.Namespace) -> None:
    chosen = [data.spk2utt[name] for name in (choose_targets(data) if args.targets else data.spk2utt)]
    enrolment, tests = (
        read_clips(data.subset(key for keys in chosen for key in keys[part]))
        for part in (slice(ENROLMENT_UTTERANCES), slice(ENROLMENT_UTTERANCES, ENROLMENT_UTTERANCES + FAULT_TESTS))
    )
    targets, rows = is_target(enrolment, tests), []

    def measure(name: str, enrolled: Clips, tested: Clips) -> None:
        scores = ours(enrolled, args.model)(tested)
        curve = RankedTrials(scores.ravel(), targets.ravel()).curve()
        rows.append(
            [name, *accepted(scores, targets), identified(scores, targets, args.model)[-1], f"{100 * curve.eer():.1f}"]
        )

    for name in args.only:
        both = changed_together(enrolment + tests, FAULTS[name])
        measure(name, both[: len(enrolment)], both[len(enrolment) :])
    measure("the test by telephone", enrolment, mismatched(tests, "telephone"))
    print(f"{targets.shape[1]} speakers, {len(tests)} tests, threshold {THRESHOLD}")
    print(format_table(["fault on both sides", "own %", "others %", "strangers named %", "eer"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=["sessions", "faults"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rooms", type=Path)
    parser.add_argument("--loudspeakers", type=Path)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--only", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--targets", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # refused clips and abstentions count as rejections
    {"sessions": sessions, "faults": faults}[args.table](measure_audio(read_corpus(args.corpus).data)[0], args)


if __name__ == "__main__":
    main()
