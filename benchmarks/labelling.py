"""Labelling new audio with a trained `fused` model, as a whole process and from Python."""

import subprocess
from collections.abc import Iterator

import soundfile
from harness import Bench, Row, time_call, time_commands

from sparsekit import UnitClassifier


def measure(bench: Bench) -> Iterator[Row]:
    if bench.threads > 1:
        return
    an4, scp = bench.corpora / "an4", bench.an4_scp()
    words = [line.split() for line in (an4 / "words.ctm").read_text().splitlines()]
    segments = (
        f"w{n} 0-{name} {start} {float(start) + float(length)}\n" for n, (name, _, start, length, _) in enumerate(words)
    )
    (bench.folder / "segments").write_text("".join(segments))
    training = (
        f"sparsekit prepare-data '{an4}' utterances && sparsekit prepare-units --classes=eset '--ctm={an4}/words.ctm' "
        "utterances units && sparsekit train-unit-model units model.npz"
    )
    subprocess.run(training, shell=True, check=True, cwd=bench.folder, capture_output=True)
    waves = [soundfile.read(line.split(maxsplit=1)[1])[0] for line in scp.read_text().splitlines()]
    seconds = sum(map(len, waves)) / 16000
    timing = time_commands(f"sparsekit classify-units --segments=segments model.npz scp:{scp} labels", cwd=bench.folder)
    yield Row(
        f"classify-units, AN4's {len(words)} words", timing, agreement=f"{seconds / timing.seconds:.0f} times real time"
    )
    model, clips = (
        UnitClassifier.load(bench.folder / "model.npz"),
        [wave[8000:16000] for wave in waves if len(wave) >= 16000],
    )
    timing = time_call(lambda: model.predict(clips))
    yield Row(
        f"predict, {len(clips)} clips of 0.5 s",
        timing,
        agreement=f"{len(clips) / 2 / timing.seconds:.0f} times real time",
    )
