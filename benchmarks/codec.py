"""The adaptive codec as whole processes: on AN4, on one 2-hour recording, and as a decode pipe."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from harness import Bench, Row, Timing, time_commands

RATE = 16000
LONG_SECONDS = 2 * 3600


def _pace(seconds: float, timing: Timing) -> str:
    return f"{seconds / timing.seconds:,.0f} times real time"


def _join(files: list[str], target: Path) -> None:
    """AN4 end to end, repeated to two hours."""
    samples = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])
    soundfile.write(target, np.resize(samples, LONG_SECONDS * RATE), RATE)


def measure(bench: Bench) -> Iterator[Row]:
    scp, folder = bench.an4_scp(), bench.folder
    files = [line.split(maxsplit=1)[1] for line in scp.read_text().splitlines()]
    seconds = sum(soundfile.info(file).duration for file in files)
    for codec in ("adaptive4", "adaptive8", "lossless"):
        encode = bench.time_split(f"sparsekit compress-audio --codec={codec} scp:{{scp}} ark:coded{{job}}.ark", scp)
        size = sum((folder / f"coded{job}.ark").stat().st_size for job in range(bench.threads))
        ratio = 2 * RATE * seconds / size
        yield Row(f"Encode AN4, {codec}", encode, agreement=f"{_pace(seconds, encode)}; ratio {ratio:.2f}")
        decode = bench.time_split("sparsekit decompress-audio ark:coded{job}.ark ark:/dev/null", scp)
        yield Row(f"Decode AN4, {codec}", decode, agreement=_pace(seconds, decode))
    if bench.threads > 1:
        return

    typical = min(files, key=lambda file: abs(soundfile.info(file).duration - seconds / len(files)))
    time_commands(f"sparsekit compress-audio '{typical}' one.drt", cwd=folder)
    yield Row(
        "Decode pipe, one 2.7 s utterance", time_commands("sparsekit decompress-audio one.drt - >one.wav", cwd=folder)
    )

    _join(files, folder / "long.wav")
    for job, command in (
        ("Encode", "compress-audio long.wav long.drt"),
        ("Decode", "decompress-audio long.drt /dev/null"),
    ):
        timing = time_commands(f"sparsekit {command}", cwd=folder)
        yield Row(f"{job} one 2-hour recording, adaptive4", timing, agreement=_pace(LONG_SECONDS, timing))
    (folder / "long.wav").unlink()
