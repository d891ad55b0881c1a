"""Timing for the benchmarks. `run.py` calls each module's `measure(bench)` in a process with fixed threads."""

import itertools
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

lazy import soundfile

lazy from sparsekit.io.tables import read_table

EGS = Path(__file__).resolve().parent.parent / "egs"
REPEATS = 3
REPEAT_UNDER_SECONDS = 6.0
ONE_FILE, AN4, TENFOLD, LONG = SIZES = ("one", "an4", "tenfold", "long")


class Timing(NamedTuple):
    """The best wall time. `megabytes` is a whole process's peak; `result` is what a function returned."""

    seconds: float
    megabytes: float | None = None
    result: Any = None


class Row(NamedTuple):
    """One comparison. `flops` is given for a job bound by matrix products; `agreement` says what was checked."""

    job: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    agreement: str = ""
    flops: float | None = None


class Growth(NamedTuple):
    """One job at several sizes. If it `streams`, its memory must not depend on the input."""

    job: str
    timings: dict[str, Timing]
    streams: bool = False


def _best(once: Callable[[], Timing], repeats: int) -> Timing:
    timings = [once()]
    while len(timings) < repeats and sum(timing.seconds for timing in timings) < REPEAT_UNDER_SECONDS:
        timings.append(once())
    return min(timings, key=lambda timing: timing.seconds)


def time_call(function: Callable[[], Any], repeats: int = REPEATS) -> Timing:
    def once() -> Timing:
        start = time.perf_counter()
        result = function()
        return Timing(time.perf_counter() - start, None, result)

    return _best(once, repeats)


def time_commands(*commands: str, cwd: Path, repeats: int = REPEATS) -> Timing:
    """Time shell commands that run side by side, as whole processes. Memory is the largest one's."""

    def once() -> Timing:
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
            # A child starts with its parent's peak, so a small program in between takes the measure.
            timed = [["time", "-f%M", f"-o{folder}/{n}", "sh", "-c", command] for n, command in enumerate(commands)]
            start = time.perf_counter()
            processes = [subprocess.Popen(command, cwd=cwd, stdout=log, stderr=log) for command in timed]
            statuses = [process.wait() for process in processes]
            seconds = time.perf_counter() - start
            if any(statuses):
                raise RuntimeError(f"{commands} failed: {Path(log.name).read_text()[-2000:]}")
            return Timing(seconds, max(int(Path(folder, str(n)).read_text()) for n in range(len(commands))) / 1024)

    return _best(once, repeats)


@dataclass
class Bench:
    """What a benchmark module is given. Kaldi's binaries are on PATH."""

    corpora: Path
    folder: Path
    threads: int
    sizes: Sequence[str] = SIZES
    only: str = ""

    def wants(self, job: str) -> bool:
        return re.search(self.only, job) is not None

    def an4_scp(self, copies: int = 1) -> Path:
        """A wav.scp that lists AN4 this many times."""
        files = sorted((self.corpora / "an4" / "wav").rglob("*.wav"), key=lambda file: file.name)
        path = self.folder / f"an4x{copies}.scp"
        path.write_text("".join(f"{copy}-{file.stem} {file}\n" for copy in range(copies) for file in files))
        return path

    def time_split(self, template: str, scp: Path) -> Timing:
        """Time a binary as one single-threaded process a thread, each on its share of an scp, as Kaldi users do.

        `{scp}` in the template is the share, and `{job}` its number, from 0.
        """
        lines, commands = scp.read_text().splitlines(keepends=True), []
        for job in range(self.threads):
            share = self.folder / f"share{job}.scp"
            share.write_text("".join(lines[job * len(lines) // self.threads : (job + 1) * len(lines) // self.threads]))
            commands.append("OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 " + template.format(scp=share, job=job))
        os.sync()  # or the last run's writes slow this one
        return time_commands(*commands, cwd=self.folder)


def write_distinct_copy(source: Path | str, target: Path, number: int) -> None:
    """Copy a recording with `number` in its first sample, since recipes refuse the same audio under two speakers."""
    samples, rate = soundfile.read(source, dtype="int16")
    samples[0] = number
    soundfile.write(target, samples, rate, format="WAV")


def compare_archives(ours: Path, theirs: Path, tolerance: float, entries: int = 1100) -> str:
    """Check the first entries of two archives, and say how close they are."""
    pairs = itertools.islice(zip(read_table(f"ark:{ours}"), read_table(f"ark:{theirs}"), strict=True), entries)
    largest = max(float(abs(first - second).max()) for (_, first), (_, second) in pairs)
    if not largest <= tolerance:
        raise RuntimeError(f"{ours} and {theirs} differ by {largest}")
    return f"differ by at most {largest:.2g}"
